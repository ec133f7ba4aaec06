import * as vscode from 'vscode';
import type { Editor } from '../editor';
import type { PanelView } from '../panel/view';
import type { StateTab } from './tab';

export function activateState(editor: Editor, view: PanelView): void {
  const { subscriptions } = editor.extension;
  const register = (page: 'memory' | 'report', name: 'showMemory' | 'showReport'): void => {
    let tab: Promise<StateTab> | undefined;
    const show = async (): Promise<void> => {
      tab ??= import('./tab').then(({ StateTab }) => new StateTab(editor, view, page));
      (await tab).show();
    };
    editor.onAction(name, show);
    subscriptions.push(vscode.commands.registerCommand(`belay.${name}`, show), {
      dispose: () => void tab?.then((open) => open.dispose()),
    });
  };
  register('memory', 'showMemory');
  register('report', 'showReport');
}
