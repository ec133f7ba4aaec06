import type { Editor } from '../editor';

export function activateReview(editor: Editor): void {
  editor.onAction('acceptReview', ({ requestId }) => editor.chat.answer(requestId, { kind: 'allow', scope: 'once' }));
}
