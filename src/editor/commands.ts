import * as vscode from 'vscode';
import type { Editor } from './editor';
import { reportErrors, VIEW_ID } from './panel/view';
import { stopAsUser } from './review/activate';
import { switchTo } from './switch';
import { startTour } from './tour';

/** The chat's own commands. They work whether or not the panel is open. */
export function activateChatCommands(editor: Editor): void {
  const { chat } = editor;
  const commands: Record<string, () => unknown> = {
    'belay.open': () => vscode.commands.executeCommand(`${VIEW_ID}.focus`),
    'belay.newConversation': () => switchTo(chat),
    'belay.history': () => import('./history').then(({ showHistory }) => showHistory(editor.host, chat)),
    // With no turn to stop, only a job can be meant.
    'belay.stop': () =>
      !chat.running() && chat.conversation?.jobs.running().length
        ? vscode.commands.executeCommand('belay.showJobs')
        : stopAsUser(chat),
    'belay.tour': async () => {
      await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
      await startTour(editor);
    },
  };
  for (const [id, run] of Object.entries(commands)) {
    editor.extension.subscriptions.push(vscode.commands.registerCommand(id, () => reportErrors(run)));
  }
}
