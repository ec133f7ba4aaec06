import * as z from 'zod';
import type { Usage } from '../protocol/model';

const dollars = z.number().nonnegative();

/** US dollars per million tokens. */
export const Price = z.object({
  input: dollars,
  output: dollars,
  cacheRead: dollars.optional(),
  cacheWrite: dollars.optional(),
});
export type Price = z.infer<typeof Price>;

/** `undefined` unless every kind of token that was used has a price. */
export function costOf(usage: Usage | undefined, price: Price | undefined): number | undefined {
  if (!usage || !price) return undefined;
  const { input, output, cacheRead = 0, cacheWrite = 0 } = usage;
  if ((cacheRead && price.cacheRead === undefined) || (cacheWrite && price.cacheWrite === undefined)) return undefined;
  const fresh = Math.max(input - cacheRead - cacheWrite, 0);
  const cached = cacheRead * (price.cacheRead ?? 0) + cacheWrite * (price.cacheWrite ?? 0);
  return (fresh * price.input + cached + output * price.output) / 1e6;
}
