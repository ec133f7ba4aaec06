import type { FromReport } from '../../protocol/report-view';

declare function acquireVsCodeApi(): { postMessage(message: FromReport): void };
const api = acquireVsCodeApi();

export function post(message: FromReport): void {
  api.postMessage(message);
}
