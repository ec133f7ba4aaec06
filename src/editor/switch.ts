import * as vscode from 'vscode';
import type { WindowChat } from './chat';
import { confirm } from './confirm';
import { VIEW_ID } from './panel/view';

/** Shows another conversation, or an empty one. */
export async function switchTo(chat: WindowChat, id?: string): Promise<void> {
  if (chat.running()) {
    const question = vscode.l10n.t('A turn is running.');
    if (!(await confirm(question, vscode.l10n.t('Stop It')))) return;
  }
  await chat.open(id);
  await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
}
