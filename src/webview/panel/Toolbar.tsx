import type { JSX } from 'preact';
import type { Mode } from '../../protocol/decision';
import type { Status } from '../../protocol/panel';
import { hostText } from '../../wording/host-text';
import { describeSpent, describeTally, short } from '../../wording/tally';
import { t } from '../l10n';
import { Button, Icon } from './controls';
import { act, post } from './host';

const MODES: Record<Mode, { name: string; meaning: string }> = {
  'read-only': { name: t('Read-only'), meaning: t('Belay reads and searches, and changes nothing.') },
  review: {
    name: t('Review'),
    meaning: t('Each edit waits for you. Tests and builds run unasked where there is a sandbox.'),
  },
  auto: {
    name: t('Auto'),
    meaning: t('Edits land at once and can be undone. Network and destructive commands still ask.'),
  },
  staged: { name: t('Staged'), meaning: t('Belay edits and tests a private copy. Your files change when you accept.') },
};

export function Toolbar({ status }: { status: Status }): JSX.Element {
  const { mode, model, profile, sandbox, context } = status;
  return (
    <div class="toolbar">
      <select
        aria-label={t('Mode')}
        title={MODES[mode].meaning}
        value={mode}
        disabled={!status.trusted}
        onChange={(event) => post({ type: 'setMode', mode: event.currentTarget.value as Mode })}
      >
        {Object.entries(MODES).map(([value, { name, meaning }]) => (
          <option value={value} title={meaning}>
            {name}
          </option>
        ))}
      </select>
      {model && (
        <Button look="quiet" label={model} title={t('Change the model')} onClick={() => act({ type: 'pickModel' })} />
      )}
      <Button
        look={profile ? 'quiet' : 'icon'}
        icon="tools"
        label={profile ?? t('Pick a profile')}
        onClick={() => act({ type: 'pickProfile' })}
      />
      <span class="spacer" />
      {sandbox && (
        <Button
          look={sandbox.ok ? 'icon' : 'quiet'}
          icon={sandbox.ok ? 'shield' : 'warning'}
          label={sandbox.ok ? t('The sandbox is on') : t('No sandbox')}
          title={hostText(sandbox.detail)}
          onClick={() => post({ type: 'showSandbox' })}
        />
      )}
      {context && (
        <Button
          look="quiet"
          icon="layers"
          label={`${Math.ceil((100 * context.tokens) / context.window)}%`}
          title={t(
            'Context: {0} of {1} tokens in the last request. Opens the report.',
            short(context.tokens),
            short(context.window),
          )}
          onClick={() => act({ type: 'showContext' })}
        />
      )}
    </div>
  );
}

/** The row under the toolbar: the saved models to switch to, and what the conversation has cost. */
export function ModelBar({ status: { savedModels = [], spent } }: { status: Status }): JSX.Element | null {
  const priced = spent && (spent.costUsd !== undefined || !!spent.pricedUsd);
  if (!savedModels.length && !priced) return null;
  return (
    <div class="toolbar model-bar">
      {savedModels.map(({ id, name, place }) => {
        const label = t('Switch to {0} ({1})', name, place);
        return (
          <button key={id} class="quiet" title={label} aria-label={label} onClick={() => act({ type: 'useModel', id })}>
            <Icon name="arrow-swap" />
            <span>{name}</span>
          </button>
        );
      })}
      {priced && (
        <button
          class="quiet spent"
          title={t('This conversation, with its summaries and delegates: {0}', describeTally(spent))}
          onClick={() => act({ type: 'showContext' })}
        >
          {describeSpent(spent)}
        </button>
      )}
    </div>
  );
}
