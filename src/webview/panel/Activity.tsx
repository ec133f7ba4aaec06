import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Status } from '../../protocol/panel';
import { hostText } from '../../wording/host-text';
import { t } from '../l10n';
import { Icon } from './controls';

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

export function Activity({ status: { activity, retry } }: { status: Status }): JSX.Element {
  const shown = activity === 'idle' ? undefined : ACTIVITIES[activity];
  return (
    <div class="activity note muted" role="status">
      {shown && <Icon name={shown.icon} spin={shown.icon === 'loading'} />}
      {retry ? (
        <Countdown retry={retry} />
      ) : (
        <span class={shown ? undefined : 'sr-only'}>{shown?.text ?? t('Ready')}</span>
      )}
    </div>
  );
}

function Countdown({ retry }: { retry: NonNullable<Status['retry']> }): JSX.Element {
  const [left, setLeft] = useState(retry.waitMs);
  useEffect(() => {
    const until = Date.now() + retry.waitMs;
    setLeft(retry.waitMs);
    const timer = setInterval(() => setLeft(until - Date.now()), 250);
    return () => clearInterval(timer);
  }, [retry]);
  return (
    <span>
      {hostText(retry.message)}{' '}
      <span aria-live="off">{left > 0 ? t('Trying again in {0} s.', Math.ceil(left / 1000)) : t('Trying again.')}</span>
    </span>
  );
}
