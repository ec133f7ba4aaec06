import { standing } from '../../common/events';
import { typedText } from '../../common/messages';
import type { Logged } from '../../protocol/events';
import type { ContentPart } from '../../protocol/messages';
import type { Editing } from '../../protocol/panel';
import type { Log } from '../../store/log';
import { followMessage } from '../../store/titles';
import { changesOf } from '../../undo/history';
import { rewind } from '../../undo/rewind';
import { undoSince } from '../changes/undo';
import type { Chat } from '../chat';
import type { Editor } from '../editor';
import { stopAsUser } from '../review/activate';

/** Edit and resend. The message box holds an earlier message, and nothing is taken back until it is sent. */
export class Resend {
  private target?: { log: Log; seq: number; turn: number; undo: boolean };

  constructor(
    private readonly editor: Editor,
    private readonly chat: Chat,
  ) {}

  /** `seq` is a message that began a turn. For the one that is being edited, only `undo` changes. */
  begin(seq: number, undo: boolean): void {
    if (this.target?.seq === seq) {
      this.target.undo = undo;
      return;
    }
    const log = this.chat.log();
    const events = standing(log?.events ?? []);
    const message = events.find((event) => event.seq === seq);
    const start = events.findLast((event) => event.type === 'turn_started' && event.seq < seq);
    if (!log || message?.type !== 'user_message' || start?.type !== 'turn_started') return;
    this.chat.choices.lend(message.parts);
    this.target = { log, seq, turn: start.turn, undo };
  }

  cancel(): void {
    if (this.target) this.chat.choices.fill([]);
    this.end();
  }

  /** What was typed stays, as a new message, once the one that it was to replace is no longer shown. */
  follow(event?: Logged): void {
    const { target } = this;
    if (!target) return;
    if (target.log !== this.chat.log() || (event?.type === 'rewound' && event.toSeq <= target.seq)) this.end();
  }

  /** What sending would take back. */
  status(): Editing | undefined {
    if (!this.target) return undefined;
    const { log, seq, turn, undo } = this.target;
    const later = standing(log.events).filter((event) => event.type === 'user_message' && event.seq > seq).length;
    const names = changesOf(log.events, { fromTurn: turn })
      .flatMap((call) => call.files.filter(({ path }) => call.standing.has(path)))
      .sort((a, b) => Number(a.ignored ?? false) - Number(b.ignored ?? false))
      .map(({ name }) => name);
    return { seq, later, files: [...new Set(names)], undo };
  }

  /**
   * Sends what `compose` makes, in place of the message that is being edited if there is one. Attachments are read after
   * the undo, and the conversation goes back last. False when the user backs out.
   */
  async send(compose: () => Promise<ContentPart[]>): Promise<boolean> {
    const { target, chat } = this;
    if (target) {
      if (!(await stopAsUser(chat, target.turn))) return false;
      const { conversation } = chat;
      if (conversation?.log !== target.log) return false;
      if (target.undo && !(await undoSince(conversation, target.turn))) return false;
    }
    const parts = await compose();
    if (target && this.target !== target) return false;
    const old = target && rewind(target.log, target.turn);
    chat.send(parts);
    if (target && old !== undefined) {
      const { text } = this.editor.host.redactor.redact(typedText(parts));
      // The message is sent whatever becomes of this, and the history says when a title cannot be read.
      await followMessage(target.log.folder, old, text).catch(() => undefined);
    }
    return true;
  }

  private end(): void {
    this.target = undefined;
    this.chat.choices.takeBack();
  }
}
