// What the user has chosen and typed for one conversation, and has not sent. A reload brings it back.
import { existsSync } from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import { messageOf } from '../common/errors';
import { textOf, typedText } from '../common/messages';
import { Mode } from '../protocol/decision';
import type { ContentPart, ImagePart } from '../protocol/messages';
import type { Redactor } from '../protocol/policy';
import { stateFile, type StateFile } from '../store/files';

const Stored = z.object({ mode: Mode.optional(), draft: z.string().optional() });
export type StoredChoices = z.infer<typeof Stored>;

/** `how` says whether `text` goes after what the message box shows, or in its place. */
export interface Drafted {
  text: string;
  how: 'add' | 'replace';
}

/** Nothing is written once the conversation's `folder` has been deleted. */
export function choicesFile(folder: string): StateFile<StoredChoices> {
  const file = stateFile(path.join(folder, 'choices.json'), 1, Stored);
  return { read: () => file.read(), write: (data) => (existsSync(folder) ? file.write(data) : undefined) };
}

export class Choices {
  /** Absent, the default mode applies. */
  mode?: Mode;
  /** The images in the message box. They are not stored. */
  images: ImagePart[] = [];
  /** Why the choices could not be read or stored. */
  problem?: string;
  /** Set by whoever shows the message box. */
  onDrafted?: (drafted: Drafted) => void;
  private text = '';
  /** What the message box held before an earlier message was put in it. */
  private aside?: ContentPart[];
  private isStored = true;
  /** A file that cannot be read is never replaced. */
  private isUnreadable = false;

  constructor(
    private readonly file: StateFile<StoredChoices>,
    private readonly redactor: Pick<Redactor, 'redact'>,
  ) {}

  load(): void {
    try {
      const { mode, draft = '' } = this.file.read() ?? {};
      [this.mode, this.text] = [mode, draft];
    } catch (error) {
      this.isUnreadable = true;
      this.problem = messageOf(error);
    }
  }

  setMode(mode: Mode | undefined): void {
    this.mode = mode;
    this.isStored = false;
    this.store();
  }

  /** What the message box holds. */
  typed(): string {
    return this.text;
  }

  /** The user has typed, so the message box shows this already. */
  keepTyped(text: string): void {
    this.text = text;
    this.isStored = false;
  }

  add(text: string): void {
    this.keepTyped([this.text, text].filter(Boolean).join('\n'));
    this.onDrafted?.({ text, how: 'add' });
  }

  /** Returns messages that could not be sent to the message box. */
  giveBack(messages: ContentPart[][]): void {
    this.images = [...this.images, ...messages.flat().filter((part) => part.type === 'image')];
    this.add(messages.map(typedText).join('\n'));
  }

  /** Replaces what the message box holds with a message's text and images. */
  fill(parts: readonly ContentPart[]): void {
    this.images = parts.filter((part) => part.type === 'image');
    this.keepTyped(typedText(parts));
    this.onDrafted?.({ text: this.text, how: 'replace' });
  }

  /** Returns what the message box holds, and forgets it. The box is not redrawn. */
  empty(): ContentPart[] {
    const held: ContentPart[] = [{ type: 'text', text: this.text }, ...this.images.splice(0)];
    this.keepTyped('');
    return held;
  }

  /** Like `fill`, but `takeBack` or a reload brings back what the box held. */
  lend(parts: readonly ContentPart[]): void {
    this.aside ??= this.empty();
    this.fill(parts);
  }

  takeBack(): void {
    if (this.aside) this.giveBack([this.aside]);
    this.aside = undefined;
  }

  /** Writes what has changed. A secret that was pasted into the message box is not written to the disk. */
  store(): void {
    if (this.isStored || this.isUnreadable) return;
    const draft = [this.text, textOf(this.aside ?? [])].filter(Boolean).join('\n');
    try {
      this.file.write({ mode: this.mode, draft: this.redactor.redact(draft).text });
      [this.isStored, this.problem] = [true, undefined];
    } catch (error) {
      this.problem = messageOf(error);
    }
  }
}
