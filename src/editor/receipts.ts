import * as vscode from 'vscode';
import { StorageError } from '../common/errors';
import type { Editor } from './editor';

/** A checkout or a save of all files is judged once. */
const QUIET_MS = 300;

/** Keeps the verdict on the conversation's receipts up to date between turns, and handles Rerun. */
export function activateReceipts(editor: Editor): void {
  const { extension, chat } = editor;
  let watcher: vscode.FileSystemWatcher | undefined;
  let timer: NodeJS.Timeout | undefined;

  async function judge(): Promise<void> {
    timer = undefined;
    try {
      // A turn judges them itself, as it ends.
      if (!chat.running()) await chat.conversation?.receipts.judge();
    } catch (error) {
      // Another window is running a turn of this conversation, or it has been closed.
      if (!(error instanceof StorageError)) throw error;
    }
  }

  function schedule(): void {
    if (chat.running() || !chat.log()?.events.some(({ type }) => type === 'receipt')) return;
    timer ??= setTimeout(() => void judge(), QUIET_MS);
    if (watcher) return;
    watcher = vscode.workspace.createFileSystemWatcher('**');
    for (const listen of [watcher.onDidChange, watcher.onDidCreate, watcher.onDidDelete]) listen(schedule);
  }

  editor.onAction('rerun', ({ commands }) => chat.conversation?.rerun(commands));
  extension.subscriptions.push(
    chat.onDidChange(schedule),
    chat.onDidLog(({ type }) => type !== 'receipts_judged' && schedule()),
    vscode.workspace.onDidSaveTextDocument(schedule),
    new vscode.Disposable(() => {
      clearTimeout(timer);
      watcher?.dispose();
    }),
  );
}
