import type { ContentPart } from './messages';

/** Something that the message box offers after `@` or `/`. `name` has no white space. */
export interface Suggestion {
  name: string;
  detail: string;
  /** Shown, and matched against what is typed, in place of `name`. */
  label?: string;
  match?: string;
}

export interface ComposerSource {
  trigger: '@' | '/';
  list(): Promise<Suggestion[]>;
  /** What cannot be listed ahead. `query` is in lower case, without the trigger. */
  search?(query: string): Promise<Suggestion[]>;
  /** Whether `name` is this source's, where that is more than being listed. */
  knows?(name: string): Promise<boolean>;
  /** What to attach for a listed name. `rest` is the text after a slash command. Throws with a message for the user. */
  expand(name: string, rest: string): Promise<ContentPart[]>;
}
