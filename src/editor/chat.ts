import { existsSync } from 'node:fs';
import * as vscode from 'vscode';
import { messageOf } from '../common/errors';
import { Choices, type Drafted } from '../conversation/choices';
import type { Conversation } from '../conversation/conversation';
import { Conversations } from '../conversation/conversations';
import { defaultMode, preferenceProblems } from '../conversation/preferences';
import type { Front } from '../conversation/runtime';
import type { Host } from '../host/host';
import type { Answer, ApprovalRequest } from '../protocol/approval';
import type { Mode } from '../protocol/decision';
import type { Live, Logged } from '../protocol/events';
import type { ContentPart } from '../protocol/messages';
import type { Model } from '../protocol/model';
import type { StateFile } from '../store/files';
import { workspaceHome } from '../store/home';
import { describeDamage, type Log } from '../store/log';
import { panelState, type PanelState } from '../store/panel-state';

/** How often the draft is stored, and an idle conversation looks for what another window has logged. */
const SYNC_MS = 1000;

/** The conversation that the panel shows. It lives in the extension host, whether or not the panel is open. */
export class Chat {
  /** `undefined` until the first message of a new conversation. */
  conversation?: Conversation;
  readonly conversations: Conversations;
  /** The mode and the draft for the next conversation, while none is shown. They are stored with the panel's state. */
  private readonly blank: Choices;
  private saved: PanelState = {};
  private problem?: string;
  private unsubscribe: (() => void)[] = [];
  private readonly file: StateFile<PanelState>;
  private readonly timer = setInterval(() => this.sync(), SYNC_MS);

  private readonly changed = new vscode.EventEmitter<void>();
  private readonly logged = new vscode.EventEmitter<Logged>();
  private readonly streamed = new vscode.EventEmitter<Live>();
  private readonly drafted = new vscode.EventEmitter<Drafted>();
  /** Fires when another conversation is shown, or `running`, `pending`, the mode or the profile changes. */
  readonly onDidChange = this.changed.event;
  readonly onDidLog = this.logged.event;
  readonly onDidStream = this.streamed.event;
  readonly onDidDraft = this.drafted.event;

  constructor(
    private readonly host: Host,
    models: Pick<Front, 'model' | 'sideModel' | 'namedModel'>,
  ) {
    this.file = panelState(workspaceHome(host));
    const live = (update: Live): void => this.streamed.fire(update);
    this.conversations = new Conversations(host, { ...models, live, profile: () => this.profile() });
    this.blank = new Choices({ read: () => this.saved, write: (choices) => this.save(choices) }, host.redactor);
    this.blank.onDrafted = (drafted) => this.drafted.fire(drafted);
  }

  /** The mode and the message box. */
  get choices(): Choices {
    return this.conversation?.choices ?? this.blank;
  }

  /** Shows what the workspace's panel last showed. */
  restore(): void {
    try {
      this.saved = this.file.read() ?? {};
      this.blank.load();
      if (this.saved.conversation) this.show(this.conversations.take(this.saved.conversation), this.blank.mode);
    } catch (error) {
      this.problem = messageOf(error);
    }
    this.changed.fire();
  }

  /** Shows the conversation with this id, or an empty one. A turn that is running is stopped first, but not the jobs. */
  async open(id?: string): Promise<void> {
    await this.conversation?.stopTurn();
    await this.conversations.settled();
    this.switchTo(id === undefined ? undefined : this.conversations.take(id));
  }

  /** Leaves the conversation that is being deleted. What the message box holds stays there. */
  leaveDeleted(): void {
    const typed = this.choices.empty();
    this.switchTo(undefined);
    this.blank.giveBack([typed]);
  }

  send(parts: ContentPart[]): void {
    const conversation = this.ensureConversation();
    if (!conversation.running) conversation.standIn = undefined;
    void conversation.send(parts);
  }

  /** Runs a new conversation on recorded replies. Every edit in it waits for the user. */
  async play(recording: Model, text: string): Promise<void> {
    await this.open();
    this.blank.mode = 'review';
    const conversation = this.ensureConversation();
    conversation.standIn = recording;
    void conversation.send([{ type: 'text', text }]);
  }

  log(): Log | undefined {
    return this.conversation?.log;
  }

  /** The conversation's log, begun now if need be. */
  ensureLog(): Log {
    return this.ensureConversation().log;
  }

  running(): boolean {
    return this.conversation?.running ?? false;
  }

  /** Ends the turn and its jobs, or all jobs since `fromTurn`, and resolves once they have ended. */
  async stop(fromTurn?: number): Promise<void> {
    await this.conversation?.stop(fromTurn);
  }

  /** The requests that wait for the user. One that was waiting at a reload returns with the same id. */
  pending(): readonly ApprovalRequest[] {
    return this.conversation?.questions.pending ?? [];
  }

  /** False when that request is no longer waiting. */
  answer(requestId: string, answer: Answer): boolean {
    return this.conversation?.questions.answer(requestId, answer) ?? false;
  }

  mode(): Mode {
    return this.host.trusted() ? (this.choices.mode ?? defaultMode(this.host.settings)) : 'read-only';
  }

  setMode(mode: Mode): void {
    this.choices.setMode(mode);
    this.changed.fire();
  }

  profile(): string | undefined {
    return this.saved.profile;
  }

  setProfile(profile: string | undefined): void {
    this.save({ profile });
    this.changed.fire();
  }

  /** Puts text in the message box. */
  draft(text: string): void {
    this.choices.add(text);
  }

  problems(): string[] {
    const log = this.log();
    const own = [this.problem, this.choices.problem, this.conversation?.problem, log && describeDamage(log)];
    return [...own.filter((problem) => problem !== undefined), ...preferenceProblems(this.host.settings)];
  }

  close(): Promise<void> {
    clearInterval(this.timer);
    for (const unsubscribe of this.unsubscribe) unsubscribe();
    this.blank.store();
    return this.conversations.close();
  }

  private sync(): void {
    // Not left to `close`: a remote window's host can outlive a reload, and a crash runs nothing.
    this.choices.store();
    const { conversation } = this;
    if (!conversation || existsSync(conversation.log.file)) {
      conversation?.sync();
      return;
    }
    void conversation.close();
    this.leaveDeleted();
    this.problem = vscode.l10n.t(
      'The conversation that was shown here has been deleted. Send a message to begin another.',
    );
    this.changed.fire();
  }

  ensureConversation(): Conversation {
    const conversation = this.conversation ?? this.conversations.create();
    if (!this.conversation) this.show(conversation, this.blank.mode);
    return conversation;
  }

  /** Shows `next` with its own draft. */
  private switchTo(next: Conversation | undefined): void {
    const staysEmpty = !next && !this.conversation;
    this.show(next);
    if (!staysEmpty) this.drafted.fire({ text: this.choices.typed(), how: 'replace' });
  }

  /**
   * Leaves the message box alone, since the user may be typing in it.
   * What was typed while no conversation was shown goes along to `next`, and so does a `mode` that is given.
   */
  private show(next: Conversation | undefined, mode?: Mode): void {
    const old = this.conversation;
    for (const unsubscribe of this.unsubscribe.splice(0)) unsubscribe();
    if (old) {
      old.choices.onDrafted = undefined;
      old.choices.takeBack();
      this.conversations.release(old);
    }
    this.conversation = next;
    this.problem = undefined;
    if (next) {
      const { choices } = next;
      if (this.blank.typed() || this.blank.images.length) choices.giveBack([this.blank.empty()]);
      choices.setMode(mode ?? choices.mode);
      choices.onDrafted = this.blank.onDrafted;
      this.unsubscribe = [
        next.log.subscribe((event) => this.logged.fire(event)),
        next.onChange(() => this.changed.fire()),
      ];
    }
    this.saved.conversation = next?.log.id;
    this.blank.setMode(undefined);
    this.changed.fire();
    next?.sync();
  }

  private save(change: PanelState): void {
    this.saved = { ...this.saved, ...change };
    try {
      this.file.write(this.saved);
    } catch (error) {
      this.problem = messageOf(error);
    }
  }
}
