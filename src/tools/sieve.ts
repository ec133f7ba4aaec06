// Finds the lines about failures in the part of a long output that the model is not sent. It reads the output as it
// arrives, since the middle of a very long one is not kept.
import { addRedactions } from '../common/results';
import { TestLog } from '../context/digest/test-log';
import type { Redactions } from '../protocol/decision';
import type { Redactor } from '../protocol/policy';
import { excerpt, lineStart, plainText, type Excerpt } from '../shell/excerpt';
import type { JobOutput } from '../shell/output';

const BLOCK_BYTES = 128 << 10;
const KEPT_CHARACTERS = 16_000;

/** Serves one stretch of output, from `start`. Its first `headBytes`, up to a line's start, are sent whole. */
export class Sieve {
  private readonly log = new TestLog();
  private readonly redactions: Redactions = {};
  private position: number;

  constructor(
    private readonly output: JobOutput,
    private readonly redactor: Redactor,
    private readonly start: number,
    private readonly headBytes: number,
  ) {
    this.position = start;
    // It stays a block behind, so that a secret across a block's end is whole, and the tail is left for `finish`.
    output.onGrowth = () => {
      while (output.total - this.position > 2 * BLOCK_BYTES) this.step(output.total);
    };
  }

  /** The lines of note between `from` and `to`. What follows, up to `end`, may hold their test's verdict. */
  finish(from: number, to: number, end: number): Excerpt {
    while (this.position < to) this.step(to);
    const redactions = { ...this.redactions };
    while (this.position < end) this.step(end);
    const lines = this.log.finish().filter(({ at }) => at >= from && at < to);
    const text = lines.map((line) => line.text).join('\n');
    return { text, redactions: this.redactor.hasPlaceholder(text) ? redactions : {} };
  }

  private step(limit: number): void {
    const { output, position: from } = this;
    const inHead = from === this.start;
    const most = from + (inHead ? this.headBytes : BLOCK_BYTES);
    const to = most < limit ? lineStart(output, most, from) : limit;
    this.position = to;
    // Redaction is the slow part, and most blocks hold nothing to keep.
    if (!this.log.wants(linesOf(plainText(output.read(from, to))))) return;
    const { text, redactions } = excerpt(output, from, to, this.redactor);
    if (!inHead) addRedactions(this.redactions, redactions);
    // A block has no more lines than bytes, so each line's position lies within its block's range.
    this.log.take(linesOf(text), from);
    this.log.trim(KEPT_CHARACTERS);
  }
}

function linesOf(text: string): string[] {
  return text.replace(/\n$/, '').split('\n');
}
