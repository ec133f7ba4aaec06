import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Action } from '../../protocol/actions';
import type { FromView, ToView } from '../../protocol/panel';
import { postMessage } from '../post';

export const post: (message: FromView) => void = postMessage;

export function act(action: Action): void {
  post({ type: 'action', action });
}

export function useMessages(listener: (message: ToView) => void): void {
  // Subscribed once: a view can be drawn between two listeners of one message, and one added then would miss it.
  const latest = useRef(listener);
  latest.current = listener;
  useLayoutEffect(() => {
    const receive = ({ data }: MessageEvent<ToView>): void => latest.current(data);
    window.addEventListener('message', receive);
    return () => window.removeEventListener('message', receive);
  }, []);
}
