// What a slash command is, and what it may ask of a front end.
import type { Suggestion } from '../protocol/composer';
import type { Mode } from '../protocol/decision';
import type { ContentPart } from '../protocol/messages';
import type { Conversation } from './conversation';

/** What a front end lends to a command. */
export interface SlashFront {
  /** The conversation that the message is for, begun now if need be. */
  conversation: () => Conversation;
  /** The same, but `undefined` if it has not begun. */
  shown: () => Conversation | undefined;
  setMode: (mode: Mode) => void;
  /** Nobody is there to approve anything. */
  unattended?: boolean;
  warn: (text: string) => void;
  /** Aborted when the user interrupts a front end that has no Stop button. */
  signal?: AbortSignal;
  /** What `${file}`, `${selection}` and the like stand for in a prompt file. */
  variables?: () => Record<string, string | undefined>;
}

/** `rest` is the text after the name. Both functions throw with a message for the user. */
export type SlashCommand = Suggestion &
  (
    | {
        /** The message is sent, with these parts attached. */
        expand(rest: string, front: SlashFront): Promise<ContentPart[]>;
      }
    | {
        /** Takes the place of sending the message. */
        act(rest: string, front: SlashFront): Promise<void>;
      }
  );
