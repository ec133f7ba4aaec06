import { linesOf, spliceText } from '../versions/endings';
import type { Splice } from '../versions/hunks';
import { findLines, missing, reindenter, type Miss } from './match';
import type { PatchHunk } from './patch-parser';

/** `hunk` counts from 0. */
export type Patched = { kind: 'patched'; text: string } | { kind: 'miss'; hunk: number; miss: Miss };

/** Lines of context stay as the file has them, and so does its final newline unless the patch marks a change to it. */
export function patchText(text: string, hunks: readonly PatchHunk[]): Patched {
  const lines = linesOf(text);
  const terminated = lines.at(-1) === '';
  if (terminated) lines.pop();
  const splices: Splice[] = [];
  const place = { from: 0, drift: 0, taken: splices };
  let terminate = terminated;
  for (const [index, hunk] of hunks.entries()) {
    const old = hunk.lines.filter(({ mark }) => mark !== '+').map((line) => line.text);
    const start = locate(lines, hunk, old, place);
    if (typeof start !== 'number') return { kind: 'miss', hunk: index, miss: start };
    for (const splice of splicesOf(hunk, start, reindenter(old, lines.slice(start, start + old.length))))
      splices.push(splice);
    place.from = start + old.length;
    place.drift = start - (hunk.at ?? start);
    const marks = hunk.unterminated;
    if (marks && marks.old !== marks.new && place.from === lines.length) terminate = marks.old;
  }
  splices.sort((a, b) => a.start - b.start || a.end - b.end);
  const end = lines.length;
  if (terminate !== terminated)
    splices.push({ start: end, end: end + Number(terminated), lines: terminate ? [''] : [] });
  return { kind: 'patched', text: spliceText(text, splices) };
}

interface Place {
  /** The line after the hunk before. */
  from: number;
  /** How far that hunk stood from where it said. */
  drift: number;
  taken: readonly Splice[];
}

function locate(lines: readonly string[], hunk: PatchHunk, old: readonly string[], place: Place): number | Miss {
  let floor = 0;
  let anchored = false;
  for (const anchor of hunk.anchors) {
    const line = findAnchor(lines, anchor, floor, place.from);
    if (line === undefined && !old.length) return missing(lines, [anchor]);
    if (line !== undefined) [floor, anchored] = [line, true];
  }
  const free = (start: number): boolean =>
    place.taken.every((splice) => splice.end <= start || splice.start >= start + old.length);
  if (!old.length) {
    const said = hunk.at === undefined ? lines.length : Math.max(0, hunk.at + place.drift);
    const start = anchored ? floor + 1 : Math.min(said, lines.length);
    return free(start) ? start : missing(lines, old);
  }
  const starts = findLines(lines, old, (start) => start >= floor && free(start));
  if (!starts.length) return missing(lines, old);

  // When the hunk fits several places, one is taken only if the patch's line number, anchor or order singles it out.
  const last = (start: number): boolean => start + old.length === lines.length;
  const tests: ((start: number) => boolean)[] = [
    () => true,
    (start) => (hunk.atEnd === true || hunk.unterminated !== undefined) && last(start),
    (start) => hunk.at !== undefined && start === hunk.at + place.drift,
    (start) => start === hunk.at,
    (start) => anchored && start === starts[0],
    (start) => start >= place.from,
  ];
  const [only] = tests.map((test) => starts.filter(test)).find((found) => found.length === 1) ?? [];
  return only ?? { kind: 'ambiguous', at: starts };
}

/** The one line that an anchor names. Where there are several, the first after the hunk before. */
function findAnchor(lines: readonly string[], anchor: string, floor: number, from: number): number | undefined {
  const matching = (test: (line: string) => boolean): number[] =>
    lines.flatMap((line, index) => (index >= floor && test(line.trim()) ? [index] : []));
  const whole = matching((line) => line === anchor);
  const found = whole.length ? whole : matching((line) => line.includes(anchor));
  if (!whole.length && found.length > 1) return undefined;
  return found.find((line) => line >= from) ?? found.at(-1);
}

function splicesOf(hunk: PatchHunk, start: number, reindent: (line: string) => string): Splice[] {
  const splices: Splice[] = [];
  let line = start;
  for (const { mark, text } of hunk.lines) {
    if (mark !== ' ' && splices.at(-1)?.end !== line) splices.push({ start: line, end: line, lines: [] });
    const splice = splices.at(-1);
    if (mark === '+') splice?.lines.push(reindent(text));
    else line++;
    if (mark === '-' && splice) splice.end = line;
  }
  return splices;
}
