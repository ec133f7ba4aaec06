// Request bodies, put together from pieces that are each encoded once.
import { argumentsIn, type Json } from '../common/json';

/** Half of a surrogate pair, as a cut leaves it, makes some providers refuse the request; it becomes U+FFFD. */
export function stringify(value: unknown): string {
  const text = JSON.stringify(value);
  if (!/\\ud[89a-f]/.test(text)) return text;
  return JSON.stringify(value, (_, item: unknown) => (typeof item === 'string' ? item.toWellFormed() : item));
}

/** A call's arguments for the history. Servers refuse broken JSON there, and the call's result says what was wrong. */
export function argumentsOf(text: string): { text: string; value: Json } {
  const value = argumentsIn(text);
  return value ? { text, value } : { text: '{}', value: {} };
}

/** The values as the inside of a JSON array. */
export function encodeItems(items: readonly unknown[]): Buffer {
  return Buffer.from(items.map(stringify).join(','));
}

const COMMA = Buffer.from(',');

/** The pieces with commas between them. Empty ones are left out. */
export function separated(pieces: readonly Buffer[]): Buffer[] {
  const list: Buffer[] = [];
  for (const piece of pieces) {
    if (piece.length && list.length) list.push(COMMA);
    if (piece.length) list.push(piece);
  }
  return list;
}

/** A request's bytes, in the order to send them. */
export type Body = readonly Buffer[];

/** A JSON object of `fields` and one more: the array `name`, whose inside is already encoded. */
export function encodeBody(fields: Json, name: string, inside: readonly Buffer[]): Body {
  const blocks = Array.from({ length: Math.ceil(inside.length / BLOCK) }, (_, index) =>
    joinBlock(inside.slice(index * BLOCK, (index + 1) * BLOCK)),
  );
  return [Buffer.from(`${stringify(fields).slice(0, -1)},"${name}":[`), ...blocks, Buffer.from(']}')];
}

const BLOCK = 64;
/** Up to this length a piece may be punctuation, which does not tell one block from another. */
const SHORT = 40;
const joined = new WeakMap<Buffer, { pieces: readonly Buffer[]; block: Buffer }>();

/** A full block is kept for as long as its pieces recur, so that a step copies only the end of the history. */
function joinBlock(pieces: readonly Buffer[]): Buffer {
  const key = pieces.findLast((piece) => piece.length > SHORT);
  const known = key && joined.get(key);
  if (known && pieces.length === BLOCK && known.pieces.every((piece, index) => same(piece, pieces[index])))
    return known.block;
  const block = Buffer.concat(pieces);
  if (key && pieces.length === BLOCK) joined.set(key, { pieces, block });
  return block;
}

function same(piece: Buffer, other: Buffer | undefined): boolean {
  return piece === other || (other !== undefined && piece.equals(other));
}
