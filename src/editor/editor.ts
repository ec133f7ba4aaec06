import type * as vscode from 'vscode';
import type { Conversation } from '../conversation/conversation';
import type { Host } from '../host/host';
import type { Action } from '../protocol/actions';
import type { Answer, ApprovalRequest } from '../protocol/approval';
import type { ComposerSource } from '../protocol/composer';
import type { Mode } from '../protocol/decision';
import type { Logged } from '../protocol/events';
import type { StagedSummary } from '../protocol/panel';
import type { Log } from '../store/log';

/** Is offered each file that the user follows a link to, and says whether it has shown it. */
export type OpenStaged = (file: string, line?: number) => Promise<boolean>;

/** What each part of the editor's interface is given when it is activated. */
export interface Editor {
  readonly extension: vscode.ExtensionContext;
  readonly host: Host;
  readonly chat: Chat;
  /** Handles a button of the panel. A thrown error is shown to the user. */
  onAction<Type extends Action['type']>(type: Type, handle: (action: Extract<Action, { type: Type }>) => unknown): void;
  addComposerSource(source: ComposerSource): void;
  showStaged(summary: StagedSummary | undefined, open?: OpenStaged): void;
}

/** The conversation in the panel. It lives in the extension host, whether or not the panel is open. */
export interface Chat {
  /** `undefined` until the first message of a new conversation. */
  readonly conversation?: Conversation;
  /** That conversation's log. */
  log(): Log | undefined;
  /** The conversation's log, begun now if need be. */
  ensureLog(): Log;
  running(): boolean;
  /** Ends the turn and the background jobs, and resolves once they have ended. */
  stop(): Promise<void>;
  mode(): Mode;
  profile(): string | undefined;
  setProfile(name: string | undefined): void;
  /** Puts text in the message box. */
  draft(text: string): void;
  /** The requests that wait for the user. One that was waiting at a reload returns with the same id. */
  pending(): readonly ApprovalRequest[];
  /** False when that request is no longer waiting. */
  answer(requestId: string, answer: Answer): boolean;
  /** Fires when another conversation is shown, or `running`, `pending`, the mode or the profile changes. */
  readonly onDidChange: vscode.Event<void>;
  readonly onDidLog: vscode.Event<Logged>;
}
