// Staged mode in the editor. The view and the review load once the mode is chosen, or something is staged.
import * as vscode from 'vscode';
import type { Editor } from '../editor';
import { reportErrors } from '../panel/view';
import type { StagedWork } from './work';

const VERBS = ['review', 'accept', 'reject', 'rejectWithReason', 'acceptAll', 'rejectAll', 'discard', 'undo'] as const;

export function activateStaged(editor: Editor): void {
  const { chat, host, extension } = editor;
  let loading: Promise<StagedWork> | undefined;
  const load = (): Promise<StagedWork> =>
    (loading ??= import('./work').then(({ StagedWork }) => new StagedWork(editor)));
  const loadIfUsed = (): void => {
    const log = chat.log();
    if (loading) return;
    const used =
      chat.mode() === 'staged' || log?.events.some((event) => event.type === 'turn_started' && event.mode === 'staged');
    if (used || chat.conversation?.stage.pending()) void reportErrors(load);
  };
  editor.onAction('staged', async ({ verb }) => (await load())[verb]());
  extension.subscriptions.push(
    chat.onDidChange(loadIfUsed),
    { dispose: host.settings.onChange(loadIfUsed) },
    { dispose: () => void loading?.then((work) => work.dispose()) },
    ...VERBS.map((verb) =>
      vscode.commands.registerCommand(`belay.staged.${verb}`, (row?: unknown) =>
        reportErrors(async () => (await load())[verb](row)),
      ),
    ),
  );
}
