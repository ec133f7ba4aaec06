// Sentences on cost, for the context report and the connection test.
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

function describeBreak({ tokens, costUsd, after }: CacheBreak): string {
  const loss = costUsd
    ? t('Cache break: {0} tokens were not read from the cache, which cost {1} more.', figure(tokens), dollars(costUsd))
    : t('Cache break: {0} tokens were not read from the cache.', figure(tokens));
  const causes = {
    switch: t('The model had changed.'),
    shrink: t('The context had been shrunk.'),
    edit: t('You had edited the context.'),
    pause: t('Over 5 minutes had passed, in which a cache may expire.'),
    tools: t('The tool list had changed.'),
  };
  return after ? `${loss} ${causes[after]}` : loss;
}

function describeSide({ work, model, costUsd }: SideCost): string {
  const [by, cost] = [model ?? t('the main model'), describeSpent({ costUsd })];
  return work === 'summary' ? t('Summary by {0}: {1}', by, cost) : t('Delegate on {0}: {1}', by, cost);
}

/** For a passed connection test, so that the user learns before the first task whether the cost limit can stop it. */
export function describePrice(price: { input: number; output: number } | undefined): string {
  if (!price) {
    return t(
      'Its price is unknown, so the cost limit holds only if the server reports costs; belay.model.prices sets a price.',
    );
  }
  if (!price.input && !price.output) return t('It costs nothing.');
  const [input = '', output = ''] = [price.input, price.output].map((rate) => `$${Number(rate.toPrecision(4))}`);
  return t('A million tokens cost {0} in and {1} out.', input, output);
}
