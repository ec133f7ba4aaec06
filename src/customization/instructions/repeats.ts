// Repositories keep one text under several names, one for each tool. It is sent once.
import { sum } from '../../common/collections';
import { oneLine } from '../../common/text';
import { paragraphsOf } from '../markdown';

/** With less in common, two files only share some phrases, and each needs its own in their place. */
const NEAR_COPY = 0.8;

export interface Repeat {
  /** The file that was sent with this text. */
  of: string;
  /** That file applies wherever this one does. */
  covered: boolean;
  /** The paragraphs that only this one has. */
  rest: string;
}

export class Repeats {
  private readonly sent: { name: string; reach: string; paragraphs: Set<string> }[] = [];

  /** Notes a text that is about to be sent, unless it repeats an earlier one. `reach` is empty if it always applies. */
  take(name: string, reach: string, text: string): Repeat | undefined {
    const own = paragraphsOf(text).map((paragraph) => ({ paragraph, key: oneLine(paragraph) }));
    const size = (part: typeof own): number => sum(part, ({ key }) => key.length);
    const repeats = this.sent.flatMap((earlier): Repeat[] => {
      const fresh = own.filter(({ key }) => !earlier.paragraphs.has(key));
      const covered = earlier.reach === '' || earlier.reach === reach;
      // For other files, "the same as there" holds only if there is nothing more there.
      const same = !fresh.length && earlier.paragraphs.size === new Set(own.map(({ key }) => key)).size;
      if (covered ? size(fresh) > size(own) * (1 - NEAR_COPY) : !same) return [];
      return [{ of: earlier.name, covered, rest: fresh.map(({ paragraph }) => paragraph).join('\n\n') }];
    });
    const [best] = repeats.sort((a, b) => a.rest.length - b.rest.length || Number(b.covered) - Number(a.covered));
    if (!best || best.rest) this.sent.push({ name, reach, paragraphs: new Set(own.map(({ key }) => key)) });
    return best;
  }
}
