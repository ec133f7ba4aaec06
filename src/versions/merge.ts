import { linesOf, spliceText } from './endings';
import { diffLines, sameLines, spliceLines, type Splice } from './hunks';

/** A conflict's `line` is in the current text, and counts from 1. */
export type Merge = { kind: 'merged'; text: string } | { kind: 'conflict'; line: number };

/** Carries the change from `base` to `wanted` over to `current`. Changes to neighbouring lines do not conflict. */
export function mergeText(base: string, wanted: string, current: string): Merge {
  if (current === base || current === wanted) return { kind: 'merged', text: wanted };
  const lines = current.split('\n');
  const exact = rebase(base.split('\n'), wanted.split('\n'), lines);
  if (Array.isArray(exact)) return { kind: 'merged', text: spliceLines(lines, exact).join('\n') };
  // One side may only have changed a line's ending, as adding a line after the last does.
  const loose = rebase(linesOf(base), linesOf(wanted), linesOf(current));
  return Array.isArray(loose)
    ? { kind: 'merged', text: spliceText(current, loose) }
    : { kind: 'conflict', line: loose + 1 };
}

/** Lines `start` up to `end`, counted from 0. */
export type Stretch = Pick<Splice, 'start' | 'end'>;

/**
 * For showing a conflict: the merge in which `wanted` wins each collision, and the stretches of `current` that lose.
 * It differs from `current` only by the wanted changes.
 */
export function mergeOver(base: string, wanted: string, current: string): { text: string; lost: Stretch[] } {
  const [old, now] = [linesOf(base), linesOf(current)];
  const ours = diffLines(old, linesOf(wanted));
  const [splices, lost]: [Splice[], Stretch[]] = [[...ours], []];
  for (const theirs of diffLines(old, now)) {
    const met = ours.find((own) => sameRange(own, theirs) || (own.start < theirs.end && theirs.start < own.end));
    if (!met) splices.push(theirs);
    else if (!sameRange(met, theirs) || !sameLines(met.lines, theirs.lines))
      lost.push({ start: theirs.newStart, end: theirs.newStart + theirs.lines.length });
  }
  splices.sort((a, b) => a.start - b.start || a.end - b.end);
  return { text: spliceText(current, diffLines(now, spliceLines(old, splices))), lost };
}

/** The wanted changes as splices of `current`, or the line where one collides. */
function rebase(base: string[], wanted: string[], current: string[]): Splice[] | number {
  const theirs = diffLines(base, current);
  const splices: Splice[] = [];
  let [next, shift] = [0, 0];
  for (const ours of diffLines(base, wanted)) {
    let other = theirs[next];
    for (; other && other.end <= ours.start && !sameRange(ours, other); other = theirs[++next])
      shift += other.lines.length - (other.end - other.start);
    if (other && sameRange(ours, other) && sameLines(ours.lines, other.lines)) continue;
    if (other && (sameRange(ours, other) || other.start < ours.end)) return other.newStart;
    splices.push({ start: ours.start + shift, end: ours.end + shift, lines: ours.lines });
  }
  return splices;
}

function sameRange(a: Splice, b: Splice): boolean {
  return a.start === b.start && a.end === b.end;
}
