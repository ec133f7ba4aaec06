declare function acquireVsCodeApi(): { postMessage(message: unknown): void };
const editor = acquireVsCodeApi();

/** To the extension host. A page narrows the message to its own protocol. */
export function postMessage(message: unknown): void {
  editor.postMessage(message);
}
