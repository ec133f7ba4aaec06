import { existsSync } from 'node:fs';
import * as vscode from 'vscode';
import { messageOf } from '../common/errors';
import { textOf, typedText } from '../common/messages';
import { Conversation } from '../conversation/conversation';
import { defaultMode, preferenceProblems, turnLimits } from '../conversation/preferences';
import type { Host } from '../host/host';
import type { Answer, ApprovalRequest } from '../protocol/approval';
import type { Mode } from '../protocol/decision';
import type { Live, Logged } from '../protocol/events';
import type { ContentPart, ImagePart } from '../protocol/messages';
import type { Model } from '../protocol/model';
import { createLog, openLog } from '../store/conversations';
import type { StateFile } from '../store/files';
import { workspaceHome } from '../store/home';
import { describeDamage, type Log } from '../store/log';
import { panelState, type PanelState } from '../store/panel-state';
import type { Chat } from './editor';

/** How often the draft is stored, and an idle conversation looks for what another window has logged. */
const SYNC_MS = 1000;

/** Which conversation the window shows, and the user's choices for it. */
export class WindowChat implements Chat, vscode.Disposable {
  conversation?: Conversation;
  /** Stands in for the user's model until they next send a message. */
  recording?: Model;
  /** The images that the message box holds. They are not stored. */
  images: ImagePart[] = [];
  private saved: PanelState = {};
  /** What the message box held before an earlier message was put in it. */
  private aside?: ContentPart[];
  private draftIsStored = true;
  private problem?: string;
  private readonly file: StateFile<PanelState>;
  private readonly timer = setInterval(() => this.sync(), SYNC_MS);

  private readonly changed = new vscode.EventEmitter<void>();
  private readonly logged = new vscode.EventEmitter<Logged>();
  private readonly streamed = new vscode.EventEmitter<Live>();
  private readonly drafted = new vscode.EventEmitter<{ text: string; how: 'add' | 'replace' }>();
  readonly onDidChange = this.changed.event;
  readonly onDidLog = this.logged.event;
  readonly onDidStream = this.streamed.event;
  readonly onDidDraft = this.drafted.event;

  constructor(
    private readonly host: Host,
    private readonly model: () => Promise<Model>,
  ) {
    this.file = panelState(workspaceHome(host));
  }

  /** Shows what the workspace's panel last showed. */
  restore(): void {
    try {
      this.saved = this.file.read() ?? {};
      if (this.saved.conversation) this.show(openLog(this.host, this.saved.conversation));
    } catch (error) {
      this.problem = messageOf(error);
    }
    this.changed.fire();
  }

  /** Shows the conversation with this id, or an empty one. A turn that is running is stopped first. */
  async open(id?: string): Promise<void> {
    const log = id === undefined ? undefined : openLog(this.host, id);
    await this.stop();
    this.recording = undefined;
    this.problem = undefined;
    this.save({ conversation: id, mode: undefined });
    this.show(log);
  }

  send(parts: ContentPart[]): void {
    if (!this.running()) this.recording = undefined;
    this.ensureConversation().send(parts);
  }

  /** Runs a new conversation on recorded replies. Every edit in it waits for the user. */
  async play(recording: Model, text: string): Promise<void> {
    await this.open();
    this.recording = recording;
    this.save({ mode: 'review' });
    this.ensureConversation().send([{ type: 'text', text }]);
  }

  log(): Log | undefined {
    return this.conversation?.log;
  }

  ensureLog(): Log {
    return this.ensureConversation().log;
  }

  running(): boolean {
    return this.conversation?.running ?? false;
  }

  async stop(): Promise<void> {
    await this.conversation?.stop();
  }

  rerun(commands: readonly string[]): boolean {
    return this.conversation?.rerun(commands) ?? false;
  }

  pending(): readonly ApprovalRequest[] {
    return this.conversation?.pending ?? [];
  }

  answer(requestId: string, answer: Answer): boolean {
    return this.conversation?.answer(requestId, answer) ?? false;
  }

  mode(): Mode {
    return this.host.trusted() ? (this.saved.mode ?? defaultMode(this.host.settings)) : 'read-only';
  }

  setMode(mode: Mode): void {
    this.save({ mode });
    this.changed.fire();
  }

  profile(): string | undefined {
    return this.saved.profile;
  }

  setProfile(profile: string | undefined): void {
    this.save({ profile });
    this.changed.fire();
  }

  draft(text: string): void {
    this.keepTyped([this.typed(), text].filter(Boolean).join('\n'));
    this.drafted.fire({ text, how: 'add' });
  }

  /** Returns messages that could not be sent to the message box. */
  giveBack(messages: ContentPart[][]): void {
    this.images = [...this.images, ...messages.flat().filter((part) => part.type === 'image')];
    this.draft(messages.map(typedText).join('\n'));
  }

  /** Replaces what the message box holds with a message's text and images. */
  fillBox(parts: readonly ContentPart[]): void {
    this.images = parts.filter((part) => part.type === 'image');
    this.keepTyped(typedText(parts));
    this.drafted.fire({ text: this.typed(), how: 'replace' });
  }

  /** Like `fillBox`, but `returnBox` or a reload brings back what it held. */
  lendBox(parts: readonly ContentPart[]): void {
    this.aside ??= [{ type: 'text', text: this.typed() }, ...this.images];
    this.fillBox(parts);
  }

  returnBox(): void {
    if (this.aside) this.giveBack([this.aside]);
    this.aside = undefined;
  }

  /** What the message box holds. */
  typed(): string {
    return this.saved.draft ?? '';
  }

  keepTyped(text: string): void {
    this.saved.draft = text;
    this.draftIsStored = false;
  }

  problems(): string[] {
    const log = this.log();
    const own = [this.problem, this.conversation?.problem, log && describeDamage(log)];
    return [...own.filter((problem) => problem !== undefined), ...preferenceProblems(this.host.settings)];
  }

  dispose(): void {
    clearInterval(this.timer);
    const unsent = this.conversation?.inbox.map(typedText) ?? [];
    this.conversation?.close();
    if (unsent.length || !this.draftIsStored)
      this.save({ draft: [...unsent, this.typed()].filter(Boolean).join('\n') });
  }

  private sync(): void {
    // Not left to `dispose`: a remote window's host can outlive a reload, and a crash runs nothing.
    if (!this.draftIsStored) this.save({});
    const log = this.log();
    if (!log || existsSync(log.file)) {
      this.conversation?.sync();
      return;
    }
    this.save({ conversation: undefined });
    this.problem = vscode.l10n.t(
      'The conversation that was shown here has been deleted. Send a message to begin another.',
    );
    this.show(undefined);
  }

  private ensureConversation(): Conversation {
    if (this.conversation) return this.conversation;
    const log = createLog(this.host);
    this.problem = undefined;
    this.save({ conversation: log.id });
    return this.show(log) as Conversation;
  }

  private show(log: Log | undefined): Conversation | undefined {
    this.conversation?.close();
    log?.subscribe((event) => this.logged.fire(event));
    this.conversation = log && this.converse(log);
    this.changed.fire();
    this.conversation?.sync();
    return this.conversation;
  }

  private converse(log: Log): Conversation {
    return new Conversation(
      this.host,
      log,
      {
        model: () => (this.recording ? Promise.resolve(this.recording) : this.model()),
        mode: () => this.mode(),
        profile: () => this.profile(),
        limits: () => turnLimits(this.host.settings),
        live: (update) => this.streamed.fire(update),
      },
      {
        changed: () => this.changed.fire(),
        unsent: (messages) => this.giveBack(messages),
      },
    );
  }

  /** A secret that was pasted into the message box is not written to the disk. */
  private save(change: PanelState): void {
    this.saved = { ...this.saved, ...change };
    this.draftIsStored = true;
    const draft = [this.typed(), textOf(this.aside ?? [])].filter(Boolean).join('\n');
    try {
      this.file.write({ ...this.saved, draft: this.host.redactor.redact(draft).text });
    } catch (error) {
      this.problem = messageOf(error);
    }
  }
}
