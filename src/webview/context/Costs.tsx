import type { JSX } from 'preact';
import type { StepMark } from '../../protocol/report';
import { describeExtras, describeStepCost, describeTotal } from '../../wording/cost';
import { t } from '../l10n';
import { post } from './host';

export function Costs({
  current,
  steps,
  open,
}: {
  current: number;
  steps: StepMark[];
  open: boolean;
}): JSX.Element | null {
  const costed = steps.flatMap(({ step, cost }) => (cost ? [{ step, ...cost }] : []));
  if (!costed.length) return null;
  const own = costed.find(({ step }) => step === current);
  return (
    <section class="costs" aria-label={t('Cost')}>
      {own && describeStepCost(own).map((line) => <div>{line}</div>)}
      <details open={open}>
        <summary>{t('Cost of all steps: {0}', describeTotal(costed))}</summary>
        {costed.map((cost) => (
          <div key={cost.step} class="cost">
            <button class="quiet" onClick={() => post({ type: 'step', step: cost.step })}>
              {t('Step {0}', cost.step)}
            </button>
            <span>{describeTotal([cost])}</span>
            <div class="muted">
              {describeExtras(cost).map((line) => (
                <div>{line}</div>
              ))}
            </div>
          </div>
        ))}
      </details>
    </section>
  );
}
