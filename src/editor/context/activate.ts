import type { Editor } from '../editor';

export function activateContext(editor: Editor): void {
  editor.onAction('showContext', () => undefined);
  editor.onAction('pinMessage', () => undefined);
}
