// What each step cost, from the usage and the prices that were logged with it.
import { cached } from '../../common/collections';
import type { Logged } from '../../protocol/events';
import type { Usage } from '../../protocol/model';
import type { CacheBreak, SideCost, StepCost } from '../../protocol/report';

/** Providers cache in blocks of up to 128 tokens, so a request that extends the one before still misses a few. */
const LEAST_BREAK = 256;
/** Anthropic's cache lasts this long without a request, and OpenAI's at least this long. */
const CACHE_MS = 5 * 60_000;

type Build = Logged<'context_built'>;

/** By step. One that has had no answer and no side work is absent. */
export function costsOf(events: readonly Logged[]): Map<number, StepCost> {
  const costs = new Map<number, StepCost>();
  const costAt = (step: number): StepCost => cached(costs, step, () => ({ side: [] }));
  const delegates = new Map<string, SideCost>();
  let step = 0;
  let build: Build | undefined;
  let before: { usage: Usage; build?: Build } | undefined;
  let reshaped: 'shrink' | 'edit' | undefined;
  for (const event of events) {
    if (event.type === 'context_shrunk') reshaped = 'shrink';
    if (event.type === 'context_edited') reshaped ??= 'edit';
    if (event.type === 'context_built') build = event;
    else if (event.type === 'assistant_message') {
      const { usage, costUsd } = event;
      step = event.step;
      const missed = before && breakOf(event, before.usage);
      const cacheBreak = missed && { ...missed, after: changeBetween(before?.build, build, reshaped) };
      costAt(step).request = { usage, costUsd, cacheBreak };
      if (usage) [before, reshaped] = [{ usage, build }, undefined];
    } else if (
      (event.type === 'context_shrunk' || event.type === 'compaction_failed') &&
      (event.model ?? event.usage)
    ) {
      // `/compact` counts for the step before it, since there may never be another.
      const paidBy = event.type === 'context_shrunk' && !event.asked ? event.step : (build?.step ?? step);
      costAt(paidBy).side.push({ work: 'summary', model: event.model, costUsd: event.costUsd });
    } else if (event.type === 'delegate_spent' && (event.steps || event.tokens || !event.priced)) {
      const { callId, model, priced, cost } = event;
      const entry = cached(delegates, `${callId} ${model ?? ''}`, () => {
        const first: SideCost = { work: 'delegate', model, costUsd: 0 };
        costAt(step).side.push(first);
        return first;
      });
      entry.costUsd = priced && entry.costUsd !== undefined ? entry.costUsd + cost : undefined;
    }
  }
  return costs;
}

/** Had the cache held, it would have served as many tokens as the request before had. */
function breakOf({ usage, uncachedUsd }: Logged<'assistant_message'>, before: Usage): CacheBreak | undefined {
  // Without a count of cached tokens or a discount on them, nothing shows that the provider has a cache.
  if (!usage || (usage.cacheRead === undefined && !uncachedUsd)) return undefined;
  const { input, cacheRead = 0 } = usage;
  const tokens = Math.min(before.input, input) - cacheRead;
  if (tokens < LEAST_BREAK) return undefined;
  return { tokens, costUsd: uncachedUsd && (uncachedUsd * tokens) / (input - cacheRead) };
}

/** The tool list comes last, since some providers keep their cache when it grows. */
function changeBetween(
  before: Build | undefined,
  now: Build | undefined,
  reshaped: CacheBreak['after'],
): CacheBreak['after'] {
  if (!before || !now) return undefined;
  if (before.model !== now.model) return 'switch';
  if (reshaped) return reshaped;
  if (now.at - before.at > CACHE_MS) return 'pause';
  return before.tools === now.tools ? undefined : 'tools';
}
