import type { JSX } from 'preact';
import type { Mode } from '../../protocol/decision';
import type { Status } from '../../protocol/panel';
import { short } from '../../protocol/tally';
import { Button } from './controls';
import { act, post } from './host';

const MODES: Record<Mode, { name: string; meaning: string }> = {
  'read-only': { name: 'Read-only', meaning: 'Belay reads and searches, and changes nothing.' },
  review: {
    name: 'Review',
    meaning: 'Each edit waits for you. Tests and builds run unasked where there is a sandbox.',
  },
  auto: { name: 'Auto', meaning: 'Edits land at once and can be undone. Network and destructive commands still ask.' },
  staged: { name: 'Staged', meaning: 'Belay edits and tests a private copy. Your files change when you accept.' },
};

export function Toolbar({ status }: { status: Status }): JSX.Element {
  const { mode, model, profile, sandbox, context } = status;
  return (
    <div class="toolbar">
      <select
        aria-label="Mode"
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
        <Button look="quiet" label={model} title="Change the model" onClick={() => act({ type: 'pickModel' })} />
      )}
      <Button
        look={profile ? 'quiet' : 'icon'}
        icon="tools"
        label={profile ?? 'Pick a profile'}
        onClick={() => act({ type: 'pickProfile' })}
      />
      <span class="spacer" />
      {sandbox && (
        <Button
          look={sandbox.ok ? 'icon' : 'quiet'}
          icon={sandbox.ok ? 'shield' : 'warning'}
          label={sandbox.ok ? 'The sandbox is on' : 'No sandbox'}
          title={sandbox.detail}
          onClick={() => post({ type: 'showSandbox' })}
        />
      )}
      {context && (
        <Button
          look="quiet"
          icon="layers"
          label={`${Math.ceil((100 * context.tokens) / context.window)}%`}
          title={`Context: ${short(context.tokens)} of ${short(context.window)} tokens in the last request. Opens the report.`}
          onClick={() => act({ type: 'showContext' })}
        />
      )}
    </div>
  );
}
