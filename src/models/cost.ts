import * as z from 'zod';
import type { Reply, Usage } from '../protocol/model';

const dollars = z.number().nonnegative();

/** US dollars per million tokens. */
export const Price = z.object({
  input: dollars,
  output: dollars,
  cacheRead: dollars.optional(),
  cacheWrite: dollars.optional(),
});
export type Price = z.infer<typeof Price>;

export const FREE: Price = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** The price of a request whose prompt has this size. Many providers ask more for a long one. */
export type Tariff = (inputTokens: number) => Price | undefined;

/** `stated` wins. Where it has no price for cached tokens, they cost the same share of its input price as in `listed`. */
export function tariffOf(stated: Price | undefined, listed: Tariff | undefined): Tariff {
  return (inputTokens) => {
    const list = listed?.(inputTokens);
    if (!stated || !list?.input) return stated ?? list;
    const inProportion = (rate = list.input): number => (stated.input * rate) / list.input;
    const { cacheRead = inProportion(list.cacheRead), cacheWrite = inProportion(list.cacheWrite) } = stated;
    return { ...stated, cacheRead, cacheWrite };
  };
}

/** What to record of a reply's cost. A cost that the server reported wins. */
export function billOf({ usage, costUsd }: Reply, tariff: Tariff): Pick<Reply, 'costUsd' | 'uncachedUsd'> {
  const price = tariff(usage?.input ?? 0);
  if (price && Object.values(price).every((rate) => !rate)) return { costUsd: costUsd ?? 0 };
  if (!usage || !price) return { costUsd };
  const cost = costOf(usage, price);
  const allCached = costOf({ ...usage, cacheRead: usage.input, cacheWrite: 0 }, price);
  const known = cost !== undefined && allCached !== undefined;
  return { costUsd: costUsd ?? cost, ...(known && { uncachedUsd: Math.max(cost - allCached, 0) }) };
}

/** `undefined` unless every kind of token that was used has a price. */
function costOf(usage: Usage, price: Price): number | undefined {
  const { input, output, cacheRead = 0, cacheWrite = 0 } = usage;
  if ((cacheRead && price.cacheRead === undefined) || (cacheWrite && price.cacheWrite === undefined)) return undefined;
  const fresh = Math.max(input - cacheRead - cacheWrite, 0);
  const cached = cacheRead * (price.cacheRead ?? 0) + cacheWrite * (price.cacheWrite ?? 0);
  return (fresh * price.input + cached + output * price.output) / 1e6;
}
