// Models join lines that they copy, and a formatter may have wrapped the lines since they were read.
import { toLf } from '../versions/endings';
import { diffLines, spliceLines } from '../versions/hunks';
import type { TextChange } from './twin-text';

const TOKEN = /\s+|[\p{L}\p{M}\p{N}_]+|./gu;
const INSIDE_WORD = /(?<=[\p{L}\p{M}\p{N}_])[\p{L}\p{M}\p{N}_]/uy;

const tokensOf = (text: string): string[] => text.match(TOKEN) ?? [];
const collapsed = (text: string): string => text.replace(/\s+/g, ' ');

/**
 * The change as the file spaces it, when `old` differs from one place in `text` only in its spaces and line breaks.
 * There is none if the change adds a line or touches a gap that differs, since its layout would then be a guess.
 */
export function inFilesSpacing(text: string, change: TextChange): TextChange | undefined {
  const actual = onlyPlace(toLf(text), change.old.trim());
  if (!actual || marginsOf(change.old) !== marginsOf(change.fresh)) return undefined;
  const [old, found] = [tokensOf(change.old.trim()), tokensOf(actual)];
  const hunks = diffLines(old, tokensOf(change.fresh.trim()));
  const isPlain = hunks.every(({ start, end, lines: added }) => {
    const touched = (tokens: string[]): string => tokens.slice(Math.max(0, start - 1), end + 1).join('');
    return touched(old) === touched(found) && !added.join('').includes('\n');
  });
  return isPlain ? { old: actual, fresh: spliceLines(found, hunks).join('') } : undefined;
}

function marginsOf(text: string): string {
  return text.replace(text.trim(), '|');
}

/** The one stretch of `text` that is `wanted` but for its gaps, and cuts no word. */
function onlyPlace(text: string, wanted: string): string | undefined {
  const [flat, sought] = [collapsed(text), collapsed(wanted)];
  const at = flat.indexOf(sought);
  if (at < 0 || flat.includes(sought, at + 1)) return undefined;
  const edges = [at, at + sought.length];
  const cutsWord = (edge: number): boolean => {
    INSIDE_WORD.lastIndex = edge;
    return INSIDE_WORD.test(flat);
  };
  return edges.some(cutsWord) ? undefined : text.slice(...edges.map((edge) => beforeCollapse(text, edge)));
}

function beforeCollapse(text: string, offset: number): number {
  let position = offset;
  for (const gap of text.matchAll(/\s{2,}/g)) {
    if (gap.index >= position) break;
    position += gap[0].length - 1;
  }
  return position;
}
