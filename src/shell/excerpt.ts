// Turns a range of output into text for the model, so that no cut lets a part of a secret through.
import { sliceText } from '../common/text';
import type { Redactions } from '../protocol/decision';
import type { Redactor } from '../protocol/policy';
import type { JobOutput } from './output';

/** How far a secret may reach across a cut and still be recognised. An 8,192-bit private key is under half of it. */
const MARGIN = 16 << 10;
const LINE_SEARCH = 1 << 10;
const CONTROLS =
  // eslint-disable-next-line no-control-regex
  /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]{0,2000}(\x07|\x1b\\)|\x1b[()]?[0-~]|[\0-\b\v\f\x0e-\x1f]/g;

export interface Excerpt {
  text: string;
  redactions: Redactions;
}

/** Without colours and cursor movements, which cost tokens and can stand in the middle of a secret. */
export function plainText(bytes: Buffer): string {
  return bytes
    .toString()
    .replace(CONTROLS, '')
    .replace(/\r+\n?/g, '\n');
}

/** The kept range that holds `offset`, or else the next one. It keeps clear of the gap, whose edge may cut a secret. */
export function readable(output: JobOutput, offset: number): { from: number; to: number } {
  const { gap, total } = output;
  if (!gap) return { from: 0, to: total };
  return offset < gap.from - MARGIN ? { from: 0, to: gap.from - MARGIN } : { from: gap.to + MARGIN, to: total };
}

/** `offset`, moved back to the start of its line if that is near and after `floor`. */
export function lineStart(output: JobOutput, offset: number, floor: number): number {
  const from = Math.max(floor, offset - LINE_SEARCH);
  const found = output.read(from, offset).lastIndexOf('\n');
  return found < 0 ? offset : from + found + 1;
}

/** The end of what a running command has written, less a last word that may be the first half of a secret. */
export function settledEnd(output: JobOutput): number {
  const end = output.read(Math.max(0, output.total - MARGIN), output.total).toString('latin1');
  return output.total - end.length + Math.max(end.lastIndexOf('\n'), end.lastIndexOf(' '), end.lastIndexOf('\r')) + 1;
}

/** The last lines of the output, redacted, from at most `bytes` of it. */
export function lastOutput(output: JobOutput, bytes: number, redactor: Redactor): string {
  const { total } = output;
  const from = Math.max(readable(output, total).from, total - bytes);
  const { text } = excerpt(output, from, total, redactor);
  return (from > 0 ? text.replace(/^.*\n(?=\s*\S)/, '') : text).trimEnd();
}

/** Redacts the range together with a margin on each side, and only then takes the margins off. */
export function excerpt(output: JobOutput, from: number, to: number, redactor: Redactor): Excerpt {
  const start = Math.max(0, from - MARGIN);
  const bytes = output.read(start, Math.min(output.total, to + MARGIN));
  const mask = (part: Buffer): Excerpt => redactor.redact(plainText(part));
  const whole = mask(bytes);
  const before = mask(bytes.subarray(0, from - start));
  const after = mask(bytes.subarray(to - start));
  let first = 0;
  while (first < before.text.length && before.text[first] === whole.text[first]) first++;
  let last = whole.text.length;
  for (let at = after.text.length; at > 0 && last > first && after.text[at - 1] === whole.text[last - 1]; at--) last--;
  const counts = Object.entries(whole.redactions)
    .map(([rule, count]) => [rule, count - (before.redactions[rule] ?? 0) - (after.redactions[rule] ?? 0)] as const)
    .filter(([, count]) => count > 0);
  return { text: sliceText(whole.text, first, last), redactions: Object.fromEntries(counts) };
}
