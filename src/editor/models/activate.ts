import * as vscode from 'vscode';
import { messageOf } from '../../protocol/errors';
import type { Editor } from '../editor';
import type { EditorModels } from './models';
import { setUpModel } from './set-up';
import { switchModel } from './switch';

export function activateModels(editor: Pick<Editor, 'extension' | 'onAction'>, models: EditorModels): void {
  const { extension } = editor;
  const flows = [
    ['setUpModel', setUpModel],
    ['pickModel', switchModel],
  ] as const;
  for (const [action, flow] of flows) {
    const run = (): Promise<void> =>
      flow(extension, models).catch((error: unknown) => void vscode.window.showErrorMessage(messageOf(error)));
    editor.onAction(action, run);
    extension.subscriptions.push(vscode.commands.registerCommand(`belay.${action}`, run));
  }
}
