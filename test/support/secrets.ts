// Fake secrets, made while the tests run so that no scanner finds one in the repository.
import { createHash } from 'node:crypto';

/** The same letters and digits for the same seed. */
export function generated(seed: string, length: number) {
  const bytes = createHash('shake256', { outputLength: length * 2 })
    .update(seed)
    .digest('base64');
  return bytes.replace(/[^A-Za-z0-9]/g, '').slice(0, length);
}

export const token = (prefix: string[], length: number) => prefix.join('') + generated(prefix.join(''), length);

export function privateKey(seed = 'key', kind = 'RSA ') {
  const body = generated(seed, 64 * 6 + 26).match(/.{1,64}/g);
  const marker = (word) => ['-----', word, ' ', kind, 'PRIVATE ', 'KEY-----'].join('');
  return { body, lines: [marker('BEGIN'), ...body, marker('END')] };
}
