import type { JSX } from 'preact';
import { resultOf, type Receipt } from '../../protocol/receipts';
import { Button, Icon, visible } from './controls';
import { act } from './host';

const ICONS = { passed: 'pass', failed: 'error', inconclusive: 'question', unfinished: 'debug-stop', stale: 'warning' };

/** What the host saw of a turn's builds and tests. `idle` is whether a rerun can start. */
export function Receipts({ receipts, idle }: { receipts: Receipt[]; idle: boolean }): JSX.Element {
  return (
    <ul class="receipts" aria-label="Checks">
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
            {receipt.stale && (
              <Button
                look="quiet"
                icon="debug-rerun"
                label="Rerun"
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
      passed: 'It passed, but files have changed since.',
      failed: 'It failed, and files have changed since.',
    };
    return {
      word: 'Stale',
      detail: result === 'passed' || result === 'failed' ? details[result] : 'Files have changed since.',
    };
  }
  switch (result) {
    case 'passed':
      return { word: 'Passed' };
    case 'failed':
      return { word: 'Failed', detail: `Exit code ${code}.` };
    case 'inconclusive':
      return { word: 'Inconclusive', detail: `Exit code ${code} may be another command's.` };
    case 'unfinished':
      return { word: 'Unfinished', detail: 'It was stopped.' };
  }
}
