import type { JSX } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { Status } from '../../protocol/panel';
import { hostText } from '../../wording/host-text';
import { t } from '../l10n';
import { Button, Icon } from './controls';
import { act, post } from './host';

const ACTIVITIES: Record<Exclude<Status['activity'], 'idle'>, { icon: string; text: string }> = {
  thinking: { icon: 'loading', text: t('Thinking') },
  running: { icon: 'loading', text: t('Running') },
  stopping: { icon: 'loading', text: t('Stopping') },
  waiting: { icon: 'question', text: t('Waiting for you') },
  limit: { icon: 'warning', text: t('Paused at a limit') },
  failed: { icon: 'error', text: t('Failed') },
  elsewhere: {
    icon: 'multiple-windows',
    text: t('This conversation is running in another window or terminal. Let it finish there, or start a new one.'),
  },
};

export function Activity({ status: { activity, compacting, wait } }: { status: Status }): JSX.Element {
  const usual = activity === 'idle' ? undefined : ACTIVITIES[activity];
  const shown = compacting && activity !== 'stopping' ? { icon: 'loading', text: t('Compacting') } : usual;
  // One delegate may wait for the user while another waits for the provider.
  const waiting = activity === 'thinking' || activity === 'running' ? wait : undefined;
  return (
    <>
      <div class="activity note muted" role="status">
        {shown && <Icon name={shown.icon} spin={shown.icon === 'loading'} />}
        {waiting ? (
          <Clock wait={waiting} />
        ) : (
          <span class={shown ? undefined : 'sr-only'}>{shown?.text ?? t('Ready')}</span>
        )}
      </div>
      {waiting && (
        <div class="buttons">
          <Button label={t('Retry now')} onClick={() => post({ type: 'retryNow' })} />
          <Button label={t('Switch model')} onClick={() => act({ type: 'pickModel' })} />
        </div>
      )}
    </>
  );
}

/** Counts a silence up and a pause down. A screen reader is told the cause, but not each second. */
function Clock({ wait }: { wait: NonNullable<Status['wait']> }): JSX.Element {
  const received = useMemo(() => Date.now(), [wait]);
  const [, redraw] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => redraw(Date.now()), 250);
    return () => clearInterval(timer);
  }, []);
  const passed = Date.now() - received;
  const [cause, count] =
    wait.kind === 'silence'
      ? [t('Waiting for {0}.', wait.host), t('Nothing has come for {0} s.', Math.round((wait.ms + passed) / 1000))]
      : [hostText(wait.message), t('Trying again in {0} s.', Math.max(1, Math.ceil((wait.ms - passed) / 1000)))];
  return (
    <span>
      {cause} <span aria-live="off">{count}</span>
    </span>
  );
}
