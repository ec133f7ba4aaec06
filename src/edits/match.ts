// Finds the lines that a model means, when its copy of their whitespace is not exact.

/** Each is tried only when those before it match nowhere. */
const TOLERANCES: ((line: string) => string)[] = [(line) => line, (line) => line.trimEnd(), (line) => line.trim()];

/** Where `wanted` stands in `lines`, at the strictest tolerance that has a place which `accept` takes. */
export function findLines(
  lines: readonly string[],
  wanted: readonly string[],
  accept: (start: number) => boolean = () => true,
): number[] {
  for (const tolerate of TOLERANCES) {
    const starts = occurrences(lines.map(tolerate), wanted.map(tolerate)).filter(accept);
    if (starts.length) return starts;
  }
  return [];
}

/** Knuth-Morris-Pratt, so that a file of identical lines costs no more than any other. */
function occurrences(lines: readonly string[], wanted: readonly string[]): number[] {
  const fallback = [0];
  const advance = (matched: number, line: string | undefined): number => {
    while (matched > 0 && line !== wanted[matched]) matched = fallback[matched - 1] ?? 0;
    return line === wanted[matched] ? matched + 1 : 0;
  };
  for (let index = 1; index < wanted.length; index++) fallback.push(advance(fallback[index - 1] ?? 0, wanted[index]));
  const starts: number[] = [];
  let matched = 0;
  lines.forEach((line, index) => {
    matched = advance(matched, line);
    if (matched === wanted.length) starts.push(index + 1 - matched);
  });
  return starts;
}

const indentOf = (line: string): string => line.slice(0, line.length - line.trimStart().length);

/** Gives new lines the file's indentation, as learnt from how the model `wrote` the lines that were `found`. */
export function reindenter(wrote: readonly string[], found: readonly string[]): (line: string) => string {
  const pairs = wrote.flatMap((line, index) =>
    line.trim() ? [{ from: indentOf(line), to: indentOf(found[index] ?? '') }] : [],
  );
  const [first] = pairs;
  if (!first || pairs.every(({ from, to }) => from === to)) return (line) => line;
  const unit = pairs.some(({ to }) => to.startsWith('\t')) ? '\t' : ' ';
  const scale = scaleOf(pairs, first);
  return (line) => {
    if (!line.trim()) return line;
    const indent = indentOf(line);
    const known = pairs.find(({ from }) => from === indent);
    if (known) return known.to + line.trimStart();
    const depth = first.to.length + (indent.length - first.from.length) * scale;
    const whole = Math.max(0, Math.floor(depth));
    const alignment = unit === '\t' && depth > 0 ? Math.round((depth - whole) / scale) : 0;
    return unit.repeat(whole) + ' '.repeat(alignment) + line.trimStart();
  };
}

interface Indents {
  from: string;
  to: string;
}

/** How many of the file's indent characters stand for one of the model's. */
function scaleOf(pairs: readonly Indents[], first: Indents): number {
  const other = pairs.find(({ from, to }) => from.length !== first.from.length && to.length !== first.to.length);
  if (other) return Math.abs((other.to.length - first.to.length) / (other.from.length - first.from.length));
  if (!first.from) return first.to.startsWith('\t') ? 1 / 4 : 1;
  return first.to && first.from[0] !== first.to[0] ? first.to.length / first.from.length : 1;
}

const WORD = /[\p{L}\p{N}_]+/gu;
const COMPARED_LINES = 12;

/** The start of the stretch that is most like `wanted`, by the words that its lines share. */
function nearest(lines: readonly string[], wanted: readonly string[]): number | undefined {
  const wordsOf = (line: string): Set<string> => new Set(line.slice(0, 400).toLowerCase().match(WORD));
  const targets = wanted.slice(0, COMPARED_LINES).map(wordsOf);
  const scores = new Float32Array(lines.length);
  lines.forEach((line, index) => {
    const words = [...wordsOf(line)];
    targets.forEach((target, offset) => {
      const shared = words.filter((word) => target.has(word)).length;
      const start = Math.max(0, index - offset);
      if (shared) scores[start] = (scores[start] ?? 0) + shared / (words.length + target.size - shared);
    });
  });
  const best = scores.reduce((most, score) => Math.max(most, score), 0);
  return best > 0 ? scores.indexOf(best) : undefined;
}

/** Why text has no one place in a file. Lines count from 0. */
export type Miss =
  { kind: 'missing'; near: number | undefined; wanted: readonly string[] } | { kind: 'ambiguous'; at: number[] };

export function missing(lines: readonly string[], wanted: readonly string[]): Miss {
  return { kind: 'missing', near: nearest(lines, wanted), wanted };
}
