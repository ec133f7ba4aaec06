import * as vscode from 'vscode';
import type { Chat } from './chat';
import { VIEW_ID } from './panel/view';
import { mayStop } from './review/activate';

/** Shows another conversation, or an empty one. */
export async function switchTo(chat: Chat, id?: string): Promise<void> {
  if (!(await mayStop(chat, { always: true }))) return;
  await chat.open(id);
  await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
}
