import { useLayoutEffect } from 'preact/hooks';
import type { Action } from '../../protocol/actions';
import type { FromView, ToView } from '../../protocol/panel';

declare function acquireVsCodeApi(): { postMessage(message: FromView): void };
const api = acquireVsCodeApi();

export function post(message: FromView): void {
  api.postMessage(message);
}

export function act(action: Action): void {
  post({ type: 'action', action });
}

export function useMessages(listener: (message: ToView) => void): void {
  useLayoutEffect(() => {
    const receive = ({ data }: MessageEvent<ToView>): void => listener(data);
    window.addEventListener('message', receive);
    return () => window.removeEventListener('message', receive);
  }, [listener]);
}
