import * as vscode from 'vscode';
import type { Host } from '../host/host';
import { listConversations, titleOf } from '../store/conversations';
import type { WindowChat } from './chat';

const MAX_LISTED = 500;

export async function pickConversation(host: Host, chat: WindowChat): Promise<void> {
  const listed = listConversations(host).slice(0, MAX_LISTED);
  if (!listed.length) {
    void vscode.window.showInformationMessage('This workspace has no conversations yet. Send a message to begin one.');
    return;
  }
  const items = Promise.all(
    listed.map(async (conversation) => ({
      id: conversation.id,
      // A zero-width space keeps `$(…)` in a message from being drawn as an icon.
      label: (await titleOf(conversation)).replaceAll('$(', '$\u200B('),
      description: `${new Date(conversation.updatedAt).toLocaleString(vscode.env.language)} · ${conversation.id}`,
    })),
  );
  const picked = await vscode.window.showQuickPick(items, {
    placeHolder: 'Open a conversation',
    matchOnDescription: true,
  });
  if (picked && picked.id !== chat.log()?.id) await switchTo(chat, picked.id);
}

/** Shows another conversation, or an empty one. */
export async function switchTo(chat: WindowChat, id?: string): Promise<void> {
  const stop = 'Stop It';
  if (chat.running() && (await vscode.window.showWarningMessage('A turn is running.', { modal: true }, stop)) !== stop)
    return;
  await chat.open(id);
  await vscode.commands.executeCommand('belay.chat.focus');
}
