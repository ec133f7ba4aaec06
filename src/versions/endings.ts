// Edits are worked out on text with LF endings. This is the way there, and the way back to each line's own ending.
import { diffLines, type Splice } from './hunks';

/** A lone CR ends a line only in a text that has no LF. Anywhere else it is part of its line. */
function breaksOf(text: string): RegExp {
  return text.includes('\n') ? /\r?\n/g : /\r/g;
}

export function linesOf(text: string): string[] {
  return text.split(breaksOf(text));
}

export function toLf(text: string): string {
  return text.includes('\r') ? text.replace(breaksOf(text), '\n') : text;
}

export function endingsOf(text: string): string[] {
  return text.match(breaksOf(text)) ?? [];
}

/** Untouched lines keep their endings. A new line takes that of the line it replaces, else of its neighbour. */
export function spliceText(text: string, splices: readonly Splice[]): string {
  const lines = linesOf(text);
  const endings = endingsOf(text);
  const endingAt = (line: number): string => endings[Math.max(0, Math.min(line, endings.length - 1))] ?? '\n';
  const parts: string[] = [];
  let next = 0;
  const keepUpTo = (end: number): void => {
    for (; next < end; next++) parts.push(lines[next] ?? '', endingAt(next));
  };
  for (const { start, end, lines: added } of splices) {
    keepUpTo(start);
    added.forEach((line, index) => parts.push(line, endingAt(Math.min(start + index, end - 1))));
    next = end;
  }
  keepUpTo(lines.length);
  return parts.slice(0, -1).join('');
}

/** `text`, with the line endings that `original` has. Where `original` has none, `text` keeps its own. */
export function withEndingsOf(original: string, text: string): string {
  const [first, ...others] = new Set(endingsOf(original));
  if (first === undefined) return text;
  if (!others.length) return linesOf(text).join(first);
  return spliceText(original, diffLines(linesOf(original), linesOf(text)));
}
