import * as vscode from 'vscode';
import type { WindowChat } from './chat';
import type { Editor } from './editor';
import { reportErrors, VIEW_ID } from './panel/view';
import { stopAsUser } from './review/activate';
import { switchTo } from './switch';
import { startTour } from './tour';

/** The chat's own commands. They work whether or not the panel is open. */
export function activateChatCommands(editor: Editor, chat: WindowChat): void {
  const commands: Record<string, () => unknown> = {
    'belay.open': () => vscode.commands.executeCommand(`${VIEW_ID}.focus`),
    'belay.newConversation': () => switchTo(chat),
    'belay.history': () => import('./history').then(({ showHistory }) => showHistory(editor.host, chat)),
    'belay.stop': () => stopAsUser(chat),
    'belay.tour': async () => {
      await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
      await startTour(editor, chat);
    },
  };
  for (const [id, run] of Object.entries(commands)) {
    editor.extension.subscriptions.push(vscode.commands.registerCommand(id, () => reportErrors(run)));
  }
}
