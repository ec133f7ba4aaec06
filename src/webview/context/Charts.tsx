import type { JSX } from 'preact';
import type { ContextReport, StepMark } from '../../protocol/report';
import { figure, layerName, layerTotals } from '../../wording/report';
import { t } from '../l10n';
import { post } from './host';

/** Past this, neighbouring steps share a column. */
const MAX_COLUMNS = 240;

export function LayerBar({ report: { items, window, reserve, totalTokens } }: { report: ContextReport }): JSX.Element {
  const parts = [
    ...layerTotals(items).map(({ layer, tokens }) => ({ key: layer, name: layerName(layer), tokens })),
    { key: 'free', name: t('Free'), tokens: Math.max(0, window - reserve - totalTokens) },
    { key: 'reserve', name: t('Held for the answer'), tokens: reserve },
  ];
  return (
    <figure>
      <figcaption>{t('The window')}</figcaption>
      <div class="bar" role="img" aria-label={t('{0} of {1} tokens are used', totalTokens, window)}>
        {parts
          .filter(({ tokens }) => tokens > 0)
          .map(({ key, name, tokens }) => (
            <span key={key} class={`fill ${key}`} style={{ flexGrow: tokens }} title={`${name}: ${figure(tokens)}`} />
          ))}
      </div>
      <ul class="legend">
        {parts.map(({ key, name, tokens }) => (
          <li key={key}>
            <span class={`swatch fill ${key}`} />
            <span class="grow">{name}</span>
            <span class="muted">{figure(tokens)}</span>
          </li>
        ))}
      </ul>
    </figure>
  );
}

export function StepChart({ steps, current }: { steps: StepMark[]; current: number }): JSX.Element {
  const size = Math.ceil(steps.length / MAX_COLUMNS);
  const columns = Array.from({ length: Math.ceil(steps.length / size) }, (_, index) => {
    const group = steps.slice(index * size, (index + 1) * size);
    return group.find(({ step }) => step === current) ?? group.find(({ shrunkFrom }) => shrunkFrom) ?? group.at(-1);
  }).filter((mark) => mark !== undefined);
  // A first build of a long history can be many windows high, and would flatten the rest.
  const heightOf = ({ tokens, window, shrunkFrom = 0 }: StepMark): number =>
    Math.max(tokens, Math.min(shrunkFrom, window));
  const top = Math.max(...columns.map(heightOf));
  const shrinks = steps.filter(({ shrunkFrom }) => shrunkFrom).length;
  return (
    <figure>
      <figcaption>
        {t('Tokens by step')} <span class="muted">· {t('up to {0}', figure(top))} · </span>
        <span class="shrink-key">▼</span>{' '}
        <span class="muted">{shrinks === 1 ? t('1 shrink') : t('{0} shrinks', shrinks)}</span>
      </figcaption>
      <div class={`steps ${columns.length > 80 ? 'dense' : ''}`}>
        {columns.map((mark) => {
          const { step, tokens, shrunkFrom } = mark;
          const label = shrunkFrom
            ? t('Step {0}: {1} tokens, shrunk from {2}', step, figure(tokens), figure(shrunkFrom))
            : t('Step {0}: {1} tokens', step, figure(tokens));
          return (
            <button
              key={step}
              title={label}
              aria-label={label}
              aria-current={step === current}
              tabIndex={shrunkFrom ? 0 : -1}
              onClick={() => post({ type: 'step', step })}
            >
              {shrunkFrom && <span class="saved" style={{ height: `${(100 * (heightOf(mark) - tokens)) / top}%` }} />}
              <span class="sent" style={{ height: `${(100 * tokens) / top}%` }} />
            </button>
          );
        })}
      </div>
    </figure>
  );
}
