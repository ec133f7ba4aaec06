import { endingsOf, linesOf, spliceText, toLf } from '../versions/endings';
import { diffLines, type Splice } from '../versions/hunks';
import { findLines, missing, reindenter, type Miss } from './match';

export type Replacement = { kind: 'replaced'; text: string; count: number; exact: boolean } | Miss;

/** Replaces the one place that has `oldText`, or with `all` each place. `oldText` is not empty. */
export function replaceText(text: string, oldText: string, newText: string, all = false): Replacement {
  const [old, fresh] = [oldText.replaceAll('\r\n', '\n'), newText.replaceAll('\r\n', '\n')];
  const plain = toLf(text);
  const found = offsetsOf(plain, old, all);
  // Text that begins inside a line's indentation is indented wrongly, and its new lines would be too.
  const misindented = (offset: number): boolean =>
    /^[ \t]+\S/.test(old) && fresh.includes('\n') && /^[ \t]+$/.test(lineBefore(plain, offset));
  const loose = !found.length || found.every(misindented) ? replaceLines(text, old, fresh, all) : undefined;
  if (loose && (!found.length || loose.kind === 'replaced')) return loose;

  const places = withLines(plain, found);
  if (places.length > 1 && !all) return { kind: 'ambiguous', at: places.map(({ line }) => line) };
  const endings = endingsOf(text);
  const inner = old.split('\n').length - 1;
  const pieces: string[] = [];
  let [next, line, extra] = [0, 0, 0];
  const rawOffset = (offset: number, upTo: number): number => {
    for (; line < upTo; line++) extra += (endings[line]?.length ?? 1) - 1;
    return offset + extra;
  };
  const changes = diffLines(old.split('\n'), fresh.split('\n'));
  for (const place of places) {
    const start = rawOffset(place.offset, place.line);
    const end = rawOffset(place.offset + old.length, place.line + inner);
    // New lines take the ending of the line in which the match ends.
    const ending = endings[place.line + inner] ?? endings.at(-1) ?? (newText.includes('\r\n') ? '\r\n' : '\n');
    pieces.push(text.slice(next, start), spliceText(text.slice(start, end) + ending, changes).slice(0, -ending.length));
    next = end;
  }
  return { kind: 'replaced', text: pieces.join('') + text.slice(next), count: places.length, exact: true };
}

function lineBefore(text: string, offset: number): string {
  return offset ? text.slice(text.lastIndexOf('\n', offset - 1) + 1, offset) : '';
}

/** A second place that overlaps the first makes a single replacement ambiguous too. */
function offsetsOf(text: string, wanted: string, all: boolean): number[] {
  const offsets: number[] = [];
  const stride = (): number => (all || offsets.length > 1 ? wanted.length : 1);
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + stride())) offsets.push(at);
  return offsets;
}

function withLines(text: string, offsets: readonly number[]): { offset: number; line: number }[] {
  let [line, nextBreak] = [0, text.indexOf('\n')];
  return offsets.map((offset) => {
    for (; nextBreak >= 0 && nextBreak < offset; nextBreak = text.indexOf('\n', nextBreak + 1)) line++;
    return { offset, line };
  });
}

/** The match of whole lines that tolerates indentation and trailing space. */
function replaceLines(text: string, old: string, fresh: string, all: boolean): Replacement {
  const lines = linesOf(text);
  const [wanted, added] = [old.split('\n'), fresh.split('\n')];
  // A line break at the start or the end of the text marks a line's edge, and is no blank line to match.
  for (const end of [-1, 0]) {
    if (wanted.length === 1 || wanted.at(end)?.trim()) continue;
    wanted.splice(end, 1);
    if (!added.at(end)?.trim()) added.splice(end, 1);
  }
  const starts = old.trim() ? findLines(lines, wanted) : [];
  if (!starts.length) return missing(lines, wanted);
  if (starts.length > 1 && !all) return { kind: 'ambiguous', at: starts };

  const changes = diffLines(wanted, added);
  const splices: Splice[] = [];
  let [count, next] = [0, 0];
  for (const at of starts) {
    if (at < next) continue;
    [count, next] = [count + 1, at + wanted.length];
    const reindent = reindenter(wanted, lines.slice(at, next));
    for (const change of changes)
      splices.push({ start: at + change.start, end: at + change.end, lines: change.lines.map(reindent) });
  }
  return { kind: 'replaced', text: spliceText(text, splices), count, exact: false };
}
