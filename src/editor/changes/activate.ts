import type { Editor } from '../editor';
import { reportUserWrites } from './user-writes';

export function activateChanges(editor: Editor): void {
  reportUserWrites(editor);
}
