import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { ShownGoal, StateSummary } from '../../protocol/state-view';
import { t } from '../l10n';
import { Button, Icon } from './controls';
import { act } from './host';

const ICONS = { open: 'circle-large-outline', active: 'arrow-circle-right', done: 'pass', dropped: 'circle-slash' };

/** The goal tree, and the ways to the memory and the report. Nothing at all while the model keeps none of them. */
export function Kept({ state: { goals, memory, blocks } }: { state: StateSummary }): JSX.Element | null {
  if (!goals.length && !memory && !blocks) return null;
  return (
    <div class="kept">
      {goals.length > 0 && <Goals goals={goals} />}
      <div class="buttons">
        {memory > 0 && (
          <Button
            look="quiet"
            icon="note"
            label={t('Memory ({0})', memory)}
            onClick={() => act({ type: 'showMemory' })}
          />
        )}
        {blocks > 0 && (
          <Button look="quiet" icon="preview" label={t('Report')} onClick={() => act({ type: 'showReport' })} />
        )}
      </div>
    </div>
  );
}

function Goals({ goals }: { goals: ShownGoal[] }): JSX.Element {
  const names = { open: t('Open goal'), active: t('Active goal'), done: t('Done'), dropped: t('Dropped') };
  const done = goals.filter(({ status }) => status === 'done').length;
  const wanted = goals.filter(({ status }) => status !== 'dropped').length;
  const active = goals.find(({ status }) => status === 'active');
  const current = useRef<HTMLLIElement>(null);
  useLayoutEffect(() => current.current?.scrollIntoView({ block: 'nearest' }), [active?.id]);
  return (
    <details class="goals" open>
      <summary>
        {t('Goals: {0} of {1} done', done, wanted)}
        {active && <span class="muted now"> · {active.title}</span>}
      </summary>
      <ul tabIndex={0} aria-label={t('Goals')}>
        {goals.map(({ id, title, status, depth, onBranch }) => (
          <li
            key={id}
            ref={id === active?.id ? current : undefined}
            class={`note ${status}${onBranch ? ' on-branch' : ''}`}
            style={{ marginLeft: `${depth * 14}px` }}
            aria-level={depth + 1}
            aria-current={id === active?.id ? 'step' : undefined}
            title={names[status]}
          >
            <Icon name={ICONS[status]} />
            <span class="sr-only">{names[status]}: </span>
            <span>{title}</span>
          </li>
        ))}
      </ul>
    </details>
  );
}
