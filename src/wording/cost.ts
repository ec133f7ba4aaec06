// The context report's sentences on cost.
import { t } from '@vscode/l10n';
import { sum } from '../common/collections';
import type { CacheBreak, SideCost, StepCost } from '../protocol/report';
import { figure } from './report';
import { describeSpent, describeTally, dollars } from './tally';

export function describeStepCost(cost: StepCost): string[] {
  const { request } = cost;
  const usage = request?.usage && { cacheRead: 0, ...request.usage };
  const own = request ? [t('This request: {0}', describeTally({ usage, costUsd: request.costUsd }))] : [];
  return [...own, ...describeExtras(cost)];
}

/** A line for the step's cache break, and one for each summary and delegate. */
export function describeExtras({ request, side }: StepCost): string[] {
  return [...(request?.cacheBreak ? [describeBreak(request.cacheBreak)] : []), ...side.map(describeSide)];
}

/** Of these steps together, their summaries and delegates included. */
export function describeTotal(costs: readonly StepCost[]): string {
  const all = costs.flatMap(({ request, side }) => (request ? [request, ...side] : side));
  const pricedUsd = sum(all, ({ costUsd }) => costUsd ?? 0);
  return describeSpent(all.every(({ costUsd }) => costUsd !== undefined) ? { costUsd: pricedUsd } : { pricedUsd });
}

function describeBreak({ tokens, costUsd }: CacheBreak): string {
  return costUsd
    ? t('Cache break: {0} tokens were not read from the cache, which cost {1} more.', figure(tokens), dollars(costUsd))
    : t('Cache break: {0} tokens were not read from the cache.', figure(tokens));
}

function describeSide({ work, model, costUsd }: SideCost): string {
  const [by, cost] = [model ?? t('the main model'), describeSpent({ costUsd })];
  return work === 'summary' ? t('Summary by {0}: {1}', by, cost) : t('Delegate on {0}: {1}', by, cost);
}
