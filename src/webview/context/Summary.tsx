import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Editable } from '../../protocol/report-view';
import { figure } from '../../wording/report';
import { t } from '../l10n';
import { Button } from '../panel/controls';
import { post } from './host';

/** The latest shrink, and the summary that the model gets now, whichever step is shown. */
export function Summary({ editable: { summary, shrink } }: { editable: Editable }): JSX.Element | null {
  const [draft, setDraft] = useState<string>();
  /** The summary as it was when the draft was saved. The draft stays until that changes, so a refusal loses nothing. */
  const [savedOver, setSavedOver] = useState<Editable['summary']>();
  const close = (): void => {
    setDraft(undefined);
    setSavedOver(undefined);
  };
  if (savedOver && summary?.shrink === savedOver.shrink && summary.text !== savedOver.text) close();
  if (!shrink) return null;

  const save = (): void => {
    if (!summary || draft === undefined || draft.trim() === summary.text) {
      close();
      return;
    }
    setSavedOver(summary);
    post({ type: 'edit', edit: { kind: 'correct', shrink: summary.shrink, text: draft } });
  };
  return (
    <section class="summary" aria-label={t('Summary')}>
      <div class="line">
        <h2>{summary ? t('Summary') : t('Latest shrink')}</h2>
        <span class="muted grow">
          {t(
            'Shrunk from {0} to {1} tokens before step {2}.',
            figure(shrink.before),
            figure(shrink.after),
            shrink.step,
          )}
        </span>
        {summary && draft === undefined && (
          <Button look="quiet" label={t('Correct the summary')} onClick={() => setDraft(summary.text)} />
        )}
        <Button
          look="quiet"
          label={t('Undo the shrink')}
          onClick={() => post({ type: 'edit', edit: { kind: 'undo', shrink: shrink.seq } })}
        />
      </div>
      {summary && draft === undefined && (
        <div class="texts">
          <pre tabIndex={0}>{summary.text || t('It has no text, only a list of the calls and replies.')}</pre>
        </div>
      )}
      {summary && draft !== undefined && (
        <>
          <textarea
            aria-label={t('The text of the summary')}
            rows={10}
            value={draft}
            onInput={(event) => setDraft(event.currentTarget.value)}
          />
          <div class="line">
            <Button look="primary" label={t('Save')} onClick={save} />
            <Button label={t('Cancel')} onClick={close} />
          </div>
        </>
      )}
    </section>
  );
}
