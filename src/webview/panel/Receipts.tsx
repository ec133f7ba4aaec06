import type { JSX } from 'preact';
import type { Receipt } from '../../protocol/receipts';
import { resultOf } from '../../wording/receipts';
import { t } from '../l10n';
import { Button, Icon, visible } from './controls';
import { act } from './host';

const ICONS = { passed: 'pass', failed: 'error', inconclusive: 'question', unfinished: 'debug-stop', stale: 'warning' };

/** What the host saw of a turn's builds and tests. `idle` is whether a rerun can start. */
export function Receipts({ receipts, idle }: { receipts: Receipt[]; idle: boolean }): JSX.Element {
  return (
    <ul class="receipts" aria-label={t('Checks')}>
      {receipts.map((receipt) => {
        const state = receipt.stale ? 'stale' : resultOf(receipt);
        const { word, detail } = wordsOf(receipt);
        return (
          <li key={receipt.seq} class={`receipt ${state}`}>
            <Icon name={ICONS[state]} />
            <span>
              <strong>{word}</strong> <code>{visible(receipt.command)}</code>{' '}
              {detail && <span class="muted">{detail}</span>}
            </span>
            {receipt.stale && !receipt.superseded && (
              <Button
                look="quiet"
                icon="debug-rerun"
                label={t('Rerun')}
                disabled={!idle}
                onClick={() => act({ type: 'rerun', commands: [receipt.command] })}
              />
            )}
          </li>
        );
      })}
    </ul>
  );
}

function wordsOf(receipt: Receipt): { word: string; detail?: string } {
  const result = resultOf(receipt);
  const code = receipt.exitCode ?? 0;
  if (receipt.stale) {
    const details = {
      passed: t('It passed, but files have changed since.'),
      failed: t('It failed, and files have changed since.'),
    };
    return {
      word: t('Stale'),
      detail: result === 'passed' || result === 'failed' ? details[result] : t('Files have changed since.'),
    };
  }
  switch (result) {
    case 'passed':
      return { word: t('Passed') };
    case 'failed':
      return { word: t('Failed'), detail: t('Exit code {0}.', code) };
    case 'inconclusive':
      return { word: t('Inconclusive'), detail: t("Exit code {0} may be another command's.", code) };
    case 'unfinished':
      return { word: t('Unfinished'), detail: t('It was stopped.') };
  }
}
