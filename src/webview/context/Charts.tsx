import type { JSX } from 'preact';
import { figure, LAYER_NAMES, layerTotals, type Report, type StepMark } from '../../protocol/report';
import { post } from './host';

/** Past this, neighbouring steps share a column. */
const MAX_COLUMNS = 240;

export function LayerBar({ report: { items, window, reserve, totalTokens } }: { report: Report }): JSX.Element {
  const parts = [
    ...layerTotals(items).map(({ layer, tokens }) => ({ key: layer, name: LAYER_NAMES[layer], tokens })),
    { key: 'free', name: 'Free', tokens: Math.max(0, window - reserve - totalTokens) },
    { key: 'reserve', name: 'Held for the answer', tokens: reserve },
  ];
  return (
    <figure>
      <figcaption>The window</figcaption>
      <div class="bar" role="img" aria-label={`${totalTokens} of ${window} tokens are used`}>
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
        Tokens by step <span class="muted">· up to {figure(top)} · </span>
        <span class="shrink-key">▼</span>{' '}
        <span class="muted">
          {shrinks} {shrinks === 1 ? 'shrink' : 'shrinks'}
        </span>
      </figcaption>
      <div class={`steps ${columns.length > 80 ? 'dense' : ''}`}>
        {columns.map((mark) => {
          const { step, tokens, shrunkFrom } = mark;
          const label = `Step ${step}: ${figure(tokens)} tokens${shrunkFrom ? `, shrunk from ${figure(shrunkFrom)}` : ''}`;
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
