import { diffArrays } from 'diff';

/**
 * Lines `start` up to `end` of the old text give way to `lines`, which begin at `newStart` in the new text.
 * Lines count from 0, and are what `split('\n')` gives: a final newline is an empty last line, as in an editor.
 */
export interface Hunk {
  start: number;
  end: number;
  newStart: number;
  lines: string[];
}

export type Splice = Omit<Hunk, 'newStart'>;

/** Past this many moved lines the search would take seconds, and the changed stretch counts as one hunk. */
const MAX_EDIT_LENGTH = 1500;

/** In order, with at least one unchanged line between any two. */
export function diffLines(before: readonly string[], after: readonly string[]): Hunk[] {
  const shortest = Math.min(before.length, after.length);
  let head = 0;
  while (head < shortest && before[head] === after[head]) head++;
  let tail = 0;
  while (tail < shortest - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const old = before.slice(head, before.length - tail);
  const fresh = after.slice(head, after.length - tail);

  const hunks: Hunk[] = [];
  let [from, newFrom] = [0, 0];
  for (const [to, newTo] of [...commonLines(old, fresh), [old.length, fresh.length] as const]) {
    if (to > from || newTo > newFrom)
      hunks.push({ start: head + from, end: head + to, newStart: head + newFrom, lines: fresh.slice(newFrom, newTo) });
    [from, newFrom] = [to + 1, newTo + 1];
  }
  return hunks;
}

/** Lines that only one side has are left out of the search, which makes a rewrite as cheap as a small edit. */
function commonLines(old: string[], fresh: string[]): (readonly [number, number])[] {
  const shared = (lines: string[], other: Set<string>): { line: string; index: number }[] =>
    lines.map((line, index) => ({ line, index })).filter(({ line }) => other.has(line));
  const [left, right] = [shared(old, new Set(fresh)), shared(fresh, new Set(old))];
  const changes = diffArrays(
    left.map(({ line }) => line),
    right.map(({ line }) => line),
    { maxEditLength: MAX_EDIT_LENGTH },
  );
  const pairs: (readonly [number, number])[] = [];
  let [l, r] = [0, 0];
  for (const { added, removed, count } of changes ?? []) {
    if (!added && !removed)
      for (let n = 0; n < count; n++) pairs.push([left[l + n]?.index ?? 0, right[r + n]?.index ?? 0]);
    if (!added) l += count;
    if (!removed) r += count;
  }
  return pairs;
}

/** `splices` are in order and do not overlap. */
export function spliceLines(lines: readonly string[], splices: readonly Splice[]): string[] {
  const parts: (readonly string[])[] = [];
  let next = 0;
  for (const splice of splices) {
    parts.push(lines.slice(next, splice.start), splice.lines);
    next = splice.end;
  }
  return [...parts, lines.slice(next)].flat();
}

/** The splice that takes `hunk` out of the new text again. */
export function invert(hunk: Hunk, before: readonly string[]): Splice {
  return { start: hunk.newStart, end: hunk.newStart + hunk.lines.length, lines: before.slice(hunk.start, hunk.end) };
}

export function sameLines(a: readonly string[], b: readonly string[]): boolean {
  return a.length === b.length && a.every((line, index) => line === b[index]);
}
