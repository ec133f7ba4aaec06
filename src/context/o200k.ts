// Counts o200k tokens against the table that scripts/token-table.mjs writes. The table is used as it lies on disk, so
// loading takes one small read, and counting needs neither a worker nor a wait.
import { readFileSync } from 'node:fs';
import path from 'node:path';

const SLOTS = 2 ** 19;
/** Merging is quadratic, so a longer run is counted in slices. That can add a token for each slice. */
const MAX_PIECE = 192;
const NONE = 2 ** 30;

/** The encoding's own rule for where tokens may begin, over the given character classes. */
function splitter(upper: string, lower: string, letter: string, digit: string, flags: string): RegExp {
  const lead = `[^\\r\\n${letter}${digit}]?`;
  const suffix = "(?:'(?:[sSdDmMtT]|[lL][lL]|[vVrR][eE]))?";
  const words = `${lead}[${upper}]*[${lower}]+${suffix}|${lead}[${upper}]+[${lower}]*${suffix}`;
  const rest = `[${digit}]{1,3}| ?[^\\s${letter}${digit}]+[\\r\\n/]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+`;
  return new RegExp(`${words}|${rest}`, flags);
}

// Unicode classes take milliseconds to compile, which ASCII text need not wait for.
const ASCII = splitter('A-Z', 'a-z', 'A-Za-z', '0-9', 'y');
const CASELESS = '\\p{Lm}\\p{Lo}\\p{M}';
let unicode: RegExp | undefined;

export function loadO200k(assets: string): (text: string) => number {
  const file = readFileSync(path.join(assets, 'o200k.bin'));
  const size = file.readUInt32LE(0);
  const slots = new Uint32Array(file.buffer, file.byteOffset + 4, SLOTS);
  const starts = new Uint32Array(file.buffer, slots.byteOffset + slots.byteLength, size + 1);
  const tokens = file.subarray(4 + slots.byteLength + starts.byteLength);
  const bounds = new Int32Array(MAX_PIECE + 1);
  const ranks = new Int32Array(MAX_PIECE + 1);

  function rankOf(bytes: Uint8Array, from: number, to: number): number {
    let hash = 0x811c9dc5;
    for (let at = from; at < to; at++) hash = Math.imul(hash ^ (bytes[at] ?? 0), 0x01000193);
    for (let slot = hash & (SLOTS - 1); ; slot = (slot + 1) & (SLOTS - 1)) {
      const rank = (slots[slot] ?? 0) - 1;
      if (rank < 0) return NONE;
      const start = starts[rank] ?? 0;
      if ((starts[rank + 1] ?? 0) - start !== to - from) continue;
      let at = from;
      while (at < to && bytes[at] === tokens[start + at - from]) at++;
      if (at === to) return rank;
    }
  }

  /** Byte-pair encoding: joins the neighbours that make the lowest rank, until none make a token. */
  function countPiece(bytes: Uint8Array, from: number, to: number): number {
    if (to - from === 1 || rankOf(bytes, from, to) !== NONE) return 1;
    let parts = to - from;
    const rate = (part: number): void => {
      ranks[part] = part + 1 < parts ? rankOf(bytes, bounds[part] ?? 0, bounds[part + 2] ?? 0) : NONE;
    };
    for (let part = 0; part <= parts; part++) bounds[part] = from + part;
    for (let part = 0; part < parts; part++) rate(part);
    for (;;) {
      let best = 0;
      for (let part = 1; part < parts; part++) if ((ranks[part] ?? NONE) < (ranks[best] ?? NONE)) best = part;
      if (ranks[best] === NONE) return parts;
      bounds.copyWithin(best + 1, best + 2, parts + 1);
      ranks.copyWithin(best + 1, best + 2, parts--);
      rate(best);
      if (best > 0) rate(best - 1);
    }
  }

  return (text) => {
    const bytes = Buffer.from(text);
    const ascii = bytes.length === text.length;
    const pieces = ascii
      ? ASCII
      : (unicode ??= splitter(`\\p{Lu}\\p{Lt}${CASELESS}`, `\\p{Ll}${CASELESS}`, '\\p{L}', '\\p{N}', 'uy'));
    let count = 0;
    pieces.lastIndex = 0;
    for (let index = 0, from = 0; pieces.test(text); index = pieces.lastIndex) {
      const to = ascii ? pieces.lastIndex : from + Buffer.byteLength(text.slice(index, pieces.lastIndex));
      for (; from < to; from += MAX_PIECE) count += countPiece(bytes, from, Math.min(to, from + MAX_PIECE));
      from = to;
    }
    return count;
  };
}
