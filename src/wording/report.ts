import { t } from '@vscode/l10n';
import { sum } from '../common/collections';
import { ContextLayer, type ContextItem, type StepChanges } from '../protocol/report';

export function layerName(layer: ContextLayer): string {
  return {
    instructions: t('Instructions and tools'),
    message: t('Current message'),
    recent: t('Last six turns'),
    state: t('Pins and task state'),
    files: t('Repo map and files'),
    history: t('Results and older history'),
  }[layer];
}

export function layerTotals(items: readonly ContextItem[]): { layer: ContextLayer; tokens: number }[] {
  return ContextLayer.options.map((layer) => ({
    layer,
    tokens: sum(items, (item) => (item.layer === layer ? item.tokens : 0)),
  }));
}

export function figure(value: number): string {
  return value.toLocaleString('en-US');
}

export function describeChanges(changes: StepChanges): string {
  const { step, added, changed, removed } = changes;
  const counts = [t('{0} added', added.length), t('{0} changed', changed.length)];
  if (removed.length) counts.push(t('{0} removed ({1})', removed.length, removed.slice(0, 3).join(', ')));
  return t('Since step {0}: {1}. {2}', step, counts.join(', '), describePrefix(changes));
}

function describePrefix({ cachedTokens, brokeAt, switchedFrom }: StepChanges): string {
  if (switchedFrom) return t('That step went to {0}, whose cache this model cannot read.', switchedFrom);
  return brokeAt === undefined
    ? t("It extends that request: all {0} of those tokens can come from the provider's cache.", figure(cachedTokens))
    : t('The cache prefix broke after {0} tokens, at “{1}”.', figure(cachedTokens), brokeAt);
}
