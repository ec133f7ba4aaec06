import * as vscode from 'vscode';
import type { Editor } from '../editor';
import { reportErrors } from '../panel/view';
import type { EditorModels } from './models';
import { enterKey, setUpModel } from './set-up';
import { switchModel, useSavedModel } from './switch';

type Flows = Record<'setUpModel' | 'pickModel', () => Promise<void>>;

export function modelFlows(extension: vscode.ExtensionContext, models: EditorModels): Flows {
  return {
    setUpModel: () => reportErrors(() => setUpModel(extension, models)),
    pickModel: () => reportErrors(() => switchModel(extension, models)),
  };
}

export function activateModels(editor: Pick<Editor, 'extension' | 'onAction' | 'chat'>, models: EditorModels): void {
  const flows = modelFlows(editor.extension, models);
  editor.onAction('useModel', ({ id }) => useSavedModel(editor.extension, models, id));
  for (const action of ['setUpModel', 'pickModel'] as const) {
    editor.onAction(action, flows[action]);
    editor.extension.subscriptions.push(vscode.commands.registerCommand(`belay.${action}`, flows[action]));
  }
  editor.onAction('enterKey', async () => {
    // The user may open another conversation while the box is open.
    const { conversation } = editor.chat;
    if ((await enterKey(editor.extension, models)) && conversation === editor.chat.conversation)
      void conversation?.send();
  });
}
