import type { JSX } from 'preact';
import type { ShownPin } from '../../protocol/report-view';
import { t } from '../l10n';
import { Icon } from '../panel/controls';
import { post } from './host';

export function Pins({ pins }: { pins: ShownPin[] }): JSX.Element {
  return (
    <section aria-label={t('Pins')}>
      <div class="line">
        <h2>{t('Pins')}</h2>
        <span class="muted grow">
          {pins.length ? '' : t('A pin goes with every request, and is never pushed out.')}
        </span>
        <button class="quiet" onClick={() => post({ type: 'pinRule' })}>
          {t('Pin a rule')}
        </button>
        <button class="quiet" onClick={() => post({ type: 'pinFile' })}>
          {t('Pin a file')}
        </button>
      </div>
      {pins.map(({ id, label, paths, hard }) => (
        <div key={id} class="line pin">
          <Icon name={hard ? 'lock' : 'pinned'} />
          <span class="grow">{label}</span>
          {hard && <span class="chip">{t('Read-only: {0}', paths.join(', '))}</span>}
          <button
            class="quiet"
            title={
              hard || !paths.length
                ? undefined
                : t('Edit tools and the sandbox then refuse any change to {0}', paths.join(', '))
            }
            onClick={() => post({ type: 'harden', id, hard: !hard })}
          >
            {hard ? t('Allow changes') : t('Make a hard rule')}
          </button>
          {paths.length > 0 && (
            <button class="quiet" onClick={() => post({ type: 'harden', id, hard: true, choose: true })}>
              {t('Choose paths')}
            </button>
          )}
          <button
            class="icon"
            title={t('Unpin')}
            aria-label={t('Unpin {0}', label)}
            onClick={() => post({ type: 'unpin', id })}
          >
            <Icon name="close" />
          </button>
        </div>
      ))}
    </section>
  );
}
