// Writes the o200k vocabulary as a hash table that src/context/o200k.ts uses as it lies on disk, with nothing to parse.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';

const SLOTS = 2 ** 19;

/** The layout, in 32-bit words: the number of tokens, the slots (rank + 1), each token's start, then their bytes. */
export function writeTokenTable(dist) {
  const lines = readFileSync('node_modules/gpt-tokenizer/data/o200k_base.tiktoken', 'latin1').trim().split('\n');
  const slots = new Uint32Array(SLOTS);
  const starts = new Uint32Array(lines.length + 1);
  const bytes = Buffer.alloc(lines.length * 16);
  lines.forEach((line, rank) => {
    starts[rank + 1] = starts[rank] + bytes.write(line.slice(0, line.indexOf(' ')), starts[rank], 'base64');
    let hash = 0x811c9dc5;
    for (let at = starts[rank]; at < starts[rank + 1]; at++) hash = Math.imul(hash ^ bytes[at], 0x01000193);
    let slot = hash & (SLOTS - 1);
    while (slots[slot]) slot = (slot + 1) & (SLOTS - 1);
    slots[slot] = rank + 1;
  });
  const words = [Uint32Array.of(lines.length), slots, starts].map((array) => Buffer.from(array.buffer));
  mkdirSync(dist, { recursive: true });
  writeFileSync(path.join(dist, 'o200k.bin'), Buffer.concat([...words, bytes.subarray(0, starts.at(-1))]));
}
