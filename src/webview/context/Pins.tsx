import type { JSX } from 'preact';
import type { ShownPin } from '../../protocol/report-view';
import { post } from './host';

export function Pins({ pins }: { pins: ShownPin[] }): JSX.Element {
  return (
    <section aria-label="Pins">
      <div class="line">
        <h2>Pins</h2>
        <span class="muted grow">{pins.length ? '' : 'A pin goes with every request, and is never pushed out.'}</span>
        <button class="quiet" onClick={() => post({ type: 'pinRule' })}>
          Pin a rule
        </button>
        <button class="quiet" onClick={() => post({ type: 'pinFile' })}>
          Pin a file
        </button>
      </div>
      {pins.map(({ id, label, paths, hard }) => (
        <div key={id} class="line pin">
          <span class={`codicon codicon-${hard ? 'lock' : 'pinned'}`} aria-hidden="true" />
          <span class="grow">{label}</span>
          {hard && <span class="chip">Read-only: {paths.join(', ')}</span>}
          {paths.length > 0 && (
            <button
              class="quiet"
              title={hard ? undefined : `Edit tools and the sandbox then refuse any change to ${paths.join(', ')}`}
              onClick={() => post({ type: 'harden', id, hard: !hard })}
            >
              {hard ? 'Allow changes' : 'Make a hard rule'}
            </button>
          )}
          <button class="icon" title="Unpin" aria-label={`Unpin ${label}`} onClick={() => post({ type: 'unpin', id })}>
            <span class="codicon codicon-close" aria-hidden="true" />
          </button>
        </div>
      ))}
    </section>
  );
}
