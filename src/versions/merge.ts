// The three-way merge. The texts are cut at the lines that both sides certainly kept, and each region between two such
// lines is settled on its own. Lines are compared without their endings, which are merged afterwards.
import { endingsOf, linesOf } from './endings';
import { diffLines, moved, newPlaces, sameLines, shortestDiffs, spliceLines, type Hunk, type Splice } from './hunks';

/** A conflict's `line` is in the current text, and counts from 1. */
export type Merge = { kind: 'merged'; text: string } | { kind: 'conflict'; line: number };

/** Lines `start` up to `end`, counted from 0. */
export type Stretch = Pick<Splice, 'start' | 'end'>;

/**
 * Carries the change from `base` to `wanted` over to `current`. Changes to neighbouring lines do not conflict, and a
 * change that both sides made counts once.
 */
export function mergeText(base: string, wanted: string, current: string): Merge {
  const { text, lost } = mergeOver(base, wanted, current);
  return lost[0] ? { kind: 'conflict', line: lost[0].start + 1 } : { kind: 'merged', text };
}

/** For showing a conflict: the merge in which `wanted` wins each collision, and the stretches of `current` that lose. */
export function mergeOver(base: string, wanted: string, current: string): { text: string; lost: Stretch[] } {
  if (current === base || current === wanted) return { text: wanted, lost: [] };
  if (wanted === base) return { text: current, lost: [] };
  const now = linesOf(current);
  const [splices, lost]: [Splice[], Stretch[]] = [[], []];
  for (const region of regionsOf(linesOf(base), linesOf(wanted), now)) {
    const { start, lines } = region.theirs;
    const settled = settle(region);
    splices.push({ start, end: start + lines.length, lines: settled ?? region.ours.lines });
    if (settled) continue;
    for (const hunk of diffLines(region.old, lines))
      lost.push({ start: start + hunk.newStart, end: start + hunk.newStart + hunk.lines.length });
  }
  return { text: withMergedEndings(spliceLines(now, splices), base, wanted, current), lost };
}

/** What one side has in a region: its `lines`, where they `start` in its text, and the diffs that lead to them. */
interface Side {
  start: number;
  lines: string[];
  diffs: Hunk[][];
}

interface Region {
  old: string[];
  ours: Side;
  theirs: Side;
}

/** The regions that `wanted` changed. A line ends a region only if all diffs between the three texts agree on it. */
function* regionsOf(old: string[], wanted: string[], current: string[]): Generator<Region> {
  const [ours, theirs, across] = [compare(old, wanted), compare(old, current), compare(wanted, current)];
  let [start, ourStart, theirStart] = [0, 0, 0];
  for (const [end, ourEnd] of ours.kept.entries()) {
    const theirEnd = theirs.kept[end];
    if (ourEnd === undefined || theirEnd === undefined || across.kept[ourEnd] !== theirEnd) continue;
    if (end > start || ourEnd > ourStart) {
      const own = sideOf(ours, { start, end }, { start: ourStart, end: ourEnd });
      const other = sideOf(theirs, { start, end }, { start: theirStart, end: theirEnd });
      if (own.diffs[0]?.length) yield { old: old.slice(start, end), ours: own, theirs: other };
    }
    [start, ourStart, theirStart] = [end + 1, ourEnd + 1, theirEnd + 1];
  }
}

interface Comparison {
  after: string[];
  /** For each of the shortest diffs, its hunks by their first old line. */
  diffs: Map<number, Hunk>[];
  /** For each old line, its new place if every diff keeps it there. The end of the text counts as one more line. */
  kept: (number | undefined)[];
}

function compare(before: string[], after: string[]): Comparison {
  const diffs = shortestDiffs(before, after);
  const [places = [], ...others] = diffs.map((hunks) => newPlaces(before.length + 1, hunks));
  return {
    after,
    diffs: diffs.map((hunks) => new Map(hunks.map((hunk) => [hunk.start, hunk]))),
    kept: places.map((place, line) => (others.every((all) => all[line] === place) ? place : undefined)),
  };
}

/** The part of a comparison in which the `old` lines became the `fresh` ones. */
function sideOf({ after, diffs }: Comparison, old: Stretch, fresh: Stretch): Side {
  const starts = Array.from({ length: old.end - old.start + 1 }, (_, line) => old.start + line);
  return {
    start: fresh.start,
    lines: after.slice(fresh.start, fresh.end),
    diffs: diffs.map((hunks) =>
      starts.flatMap((start) => hunks.get(start) ?? []).map((hunk) => moved(hunk, -old.start, -fresh.start)),
    ),
  };
}

/** The merged lines. `undefined` if the sides collide, or if the result depends on which repeated line is which. */
function settle({ old, ours, theirs }: Region): string[] | undefined {
  if (sameLines(old, theirs.lines)) return ours.lines;
  const compacted = ({ lines, diffs }: Side): Hunk[][] => diffs.map((hunks) => compact(hunks, old, lines));
  const [own, other] = [compacted(ours), compacted(theirs)];
  // The first diff has the hunks that a review shows, of which the user may have accepted some.
  if ([...ours.diffs.slice(0, 1), ...own].some((hunks) => isPartOf(hunks, old, theirs.lines))) return ours.lines;
  if (other.some((hunks) => isPartOf(hunks, old, ours.lines))) return theirs.lines;
  const results = own.flatMap((a) => other.map((b) => combine(old, [...a, ...b])));
  const [merged, ...rest] = results.filter((lines) => lines !== undefined);
  if (!merged || !rest.every((lines) => sameLines(lines, merged))) return undefined;
  // If `theirs` is on the shortest way to `ours`, it may hold nothing but a part of our change, lined up another way.
  const isOnTheWay = distance(old, theirs.lines) + distance(theirs.lines, ours.lines) === distance(old, ours.lines);
  if (isOnTheWay && !sameLines(merged, ours.lines)) return undefined;
  // Both sides may have added the same line, on either side of a brace or a blank line.
  const [inOld, inOurs, inTheirs] = [old, ours.lines, theirs.lines].map(tally);
  const isDoubled = ([line, count]: [string, number]): boolean =>
    /[\p{L}\p{N}]/u.test(line) &&
    !inOld?.has(line) &&
    count > Math.max(inOurs?.get(line) ?? 0, inTheirs?.get(line) ?? 0);
  return [...tally(merged)].some(isDoubled) ? undefined : merged;
}

/** How many lines go and come. */
function distance(before: string[], after: string[]): number {
  return diffLines(before, after).reduce((sum, { start, end, lines }) => sum + end - start + lines.length, 0);
}

function tally(lines: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const line of lines) counts.set(line, (counts.get(line) ?? 0) + 1);
  return counts;
}

/** Whether applying some of `hunks` to `old`, or none or all, gives `lines`. */
function isPartOf(hunks: readonly Hunk[], old: string[], lines: string[]): boolean {
  let reached = [0];
  const past = (part: string[]): number[] =>
    reached.filter((at) => part.every((line, index) => line === lines[at + index])).map((at) => at + part.length);
  let next = 0;
  for (const hunk of hunks) {
    reached = past(old.slice(next, hunk.start));
    reached = [...new Set([...past(old.slice(hunk.start, hunk.end)), ...past(hunk.lines)])];
    next = hunk.end;
  }
  return past(old.slice(next)).includes(lines.length);
}

/** Joins hunks that a repeated line has split, so that a changed line is not read as one added and another removed. */
function compact(hunks: readonly Hunk[], old: string[], lines: string[]): Hunk[] {
  const joined: Hunk[] = [];
  for (const hunk of hunks) {
    const last = joined.at(-1);
    const both =
      last && diffLines(old.slice(last.start, hunk.end), lines.slice(last.newStart, hunk.newStart + hunk.lines.length));
    if (last && both?.length === 1 && both[0]) joined[joined.length - 1] = moved(both[0], last.start, last.newStart);
    else joined.push(hunk);
  }
  return joined;
}

/** Applies both sides' hunks, or gives `undefined` if two collide. */
function combine(old: string[], hunks: readonly Splice[]): string[] | undefined {
  const splices: Splice[] = [];
  for (const hunk of hunks.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    const last = splices.at(-1);
    if (!last || areIndependent(last, hunk)) splices.push(hunk);
    else {
      const both = overlay(last, hunk);
      if (!both) return undefined;
      splices[splices.length - 1] = both;
    }
  }
  return spliceLines(old, splices);
}

/** Hunks that touch are independent unless they add at the same place, or the one ends with the lines that the other starts with. */
function areIndependent(upper: Splice, lower: Splice): boolean {
  if (upper.end !== lower.start) return upper.end < lower.start;
  if (upper.start === lower.end) return false;
  return !lower.lines.some(
    (line, index) =>
      line === upper.lines.at(-1) && sameLines(upper.lines.slice(-1 - index), lower.lines.slice(0, index + 1)),
  );
}

/**
 * One splice for two that make the same change where they overlap, while either also changes the lines next to that.
 * Their new lines must agree when they are lined up as the old lines are, from the top or from the bottom.
 */
function overlay(upper: Splice, lower: Splice): Splice | undefined {
  const growth = ({ start, end, lines }: Splice): number => lines.length - (end - start);
  const end = Math.max(upper.end, lower.end);
  if (!upper.lines.length && !lower.lines.length) return { ...upper, end };
  const fromTop = lower.start - upper.start;
  for (const offset of [fromTop, fromTop + growth(upper) - growth(lower)]) {
    const [first, second, at] = offset < 0 ? [lower, upper, -offset] : [upper, lower, offset];
    const shared = first.lines.slice(at, at + second.lines.length);
    if (at > first.lines.length || !sameLines(shared, second.lines.slice(0, shared.length))) continue;
    if (!shared.length && upper.lines.length && lower.lines.length) continue;
    const lines = [...first.lines, ...second.lines.slice(shared.length)];
    const both = { start: upper.start, end, lines };
    // If one side deletes lines and the other does not drop as many, it may have rewritten them.
    if ([upper, lower].every((side) => side.lines.length || growth(both) <= growth(side))) return both;
  }
  return undefined;
}

/** Each line ends as on the side that has it, or that changed its ending. A side that converted the whole text wins. */
function withMergedEndings(lines: string[], ...texts: [base: string, wanted: string, current: string]): string {
  const endings = texts.map(endingsOf);
  const [was, ours, theirs] = endings.map((all) => [...new Set(all)]);
  const usual = theirs?.[0] ?? ours?.[0] ?? '\n';
  if (new Set(endings.flat()).size < 2) return lines.join(usual);
  const converted = [theirs, ours].find((kinds) => was?.length === 1 && kinds?.length === 1 && kinds[0] !== was[0]);
  if (converted) return lines.join(converted[0]);
  const [old, wanted, current] = texts.map((text, side) =>
    newPlaces(lines.length, diffLines(lines, linesOf(text))).map((place) => endings[side]?.[place ?? -1]),
  );
  const endingOf = (line: number): string =>
    (current?.[line] === old?.[line] ? wanted?.[line] : undefined) ?? current?.[line] ?? wanted?.[line] ?? usual;
  return lines.map((text, line) => (line < lines.length - 1 ? text + endingOf(line) : text)).join('');
}
