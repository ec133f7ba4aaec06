import type * as vscode from 'vscode';
import type { SlashCommands } from '../conversation/slash-commands';
import type { Host } from '../host/host';
import type { Action } from '../protocol/actions';
import type { ComposerSource } from '../protocol/composer';
import type { StagedSummary } from '../protocol/panel';
import type { Chat } from './chat';

/** Called when the user follows a link to a file. Resolves to true if it has opened the file's staged version. */
export type OpenStaged = (file: string, line?: number) => Promise<boolean>;

/** What each part of the editor's interface is given when it is activated. */
export interface Editor {
  readonly extension: vscode.ExtensionContext;
  readonly host: Host;
  readonly chat: Chat;
  readonly slashCommands: SlashCommands;
  /** Handles a button of the panel. A thrown error is shown to the user. */
  onAction<Type extends Action['type']>(type: Type, handle: (action: Extract<Action, { type: Type }>) => unknown): void;
  addComposerSource(source: ComposerSource): void;
  showStaged(summary: StagedSummary | undefined, open?: OpenStaged): void;
}
