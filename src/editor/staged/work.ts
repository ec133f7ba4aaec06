// Keeps the Changes view, the panel's summary and the commands on the staged work of the conversation that is shown.
import { existsSync } from 'node:fs';
import * as vscode from 'vscode';
import type { StagedSummary } from '../../protocol/panel';
import type { StagedChanges } from '../../protocol/staging';
import type { Editor } from '../editor';
import { reportErrors } from '../panel/view';
import { askReason } from '../review/commands';
import { realPathOf } from '../review/documents';
import { StagedConversation } from './conversation';
import { CHANGES_VIEW, openChangesView, type Row } from './view';

const NOTHING: StagedChanges = { files: [], outputs: [] };

export class StagedWork {
  private shown?: StagedConversation;
  private noOverlay?: string;
  private context = '';
  private readonly view = openChangesView();
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly editor: Editor) {
    const { chat, host } = editor;
    const watcher = vscode.workspace.createFileSystemWatcher('**');
    // The user's own edits are merged in, and may begin or end a conflict.
    const touched = (uri: vscode.Uri): void => {
      const files = this.shown?.changes.files ?? [];
      const real = files.length ? realPathOf(uri) : undefined;
      if (real && files.some(({ path, from }) => path === real || from?.path === real)) this.shown?.refreshSoon();
    };
    this.subscriptions = vscode.Disposable.from(
      this.view,
      watcher,
      watcher.onDidChange(touched),
      watcher.onDidCreate(touched),
      watcher.onDidDelete(touched),
      vscode.workspace.onDidChangeTextDocument(({ document }) => touched(document.uri)),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => touched(uri)),
      { dispose: host.settings.onChange(() => this.follow()) },
      chat.onDidChange(() => this.follow()),
      // These may come from another window or the command line, of which the stage says nothing.
      chat.onDidLog(({ type }) => {
        if (['turn_ended', 'files_changed', 'files_restored', 'notice'].includes(type)) this.shown?.refreshSoon();
        if (type === 'step_started') this.draw();
      }),
    );
    this.follow();
  }

  async review(row?: unknown): Promise<void> {
    const { file } = partsOf(row);
    if (!file && this.shown?.changes.files.length)
      await vscode.commands.executeCommand(`${CHANGES_VIEW}.open`, { preserveFocus: true });
    await this.act((shown) => shown.show(file));
  }

  accept(row?: unknown): Promise<void> {
    const { file, output } = partsOf(row);
    return this.act((shown) => (output ? shown.decisions.acceptOutput(output.path) : file && shown.accept(file)));
  }

  reject(row?: unknown, reason?: string): Promise<void> {
    const { file, output } = partsOf(row);
    return this.act((shown) =>
      output ? shown.decisions.reject([{ path: output.path }], reason) : file && shown.reject(file, reason),
    );
  }

  async rejectWithReason(row?: unknown): Promise<void> {
    const reason = await askReason();
    if (reason !== undefined) await this.reject(row, reason);
  }

  acceptAll(): Promise<void> {
    return this.act((shown) => shown.accept());
  }

  rejectAll(): Promise<void> {
    return this.act((shown) => shown.reject());
  }

  discard(): Promise<void> {
    return this.act(({ decisions }) => decisions.discard());
  }

  undo(): Promise<void> {
    return this.act(({ decisions }) => decisions.undo());
  }

  dispose(): void {
    this.subscriptions.dispose();
    // The log is closed by now, and a reload brings back what was being typed.
    this.shown?.close().catch(() => undefined);
  }

  private async act(task: (shown: StagedConversation) => Promise<void> | undefined): Promise<void> {
    const { shown } = this;
    if (!shown) throw new Error(vscode.l10n.t('No file is staged.'));
    try {
      await task(shown);
    } finally {
      shown.refreshSoon();
    }
  }

  private follow(): void {
    const { chat, host } = this.editor;
    const [{ conversation }, old] = [chat, this.shown];
    if (conversation?.log !== old?.journal) {
      if (old) void reportErrors(() => leave(old));
      this.shown = conversation && new StagedConversation(this.editor, conversation, () => this.draw());
    }
    if (chat.mode() === 'staged') {
      void host.overlayProbe.status().then((overlay) => {
        this.noOverlay = overlay.available ? undefined : overlay.reason;
        this.draw();
      });
    }
    this.draw();
  }

  private draw(): void {
    const { shown, editor } = this;
    const changes = shown?.changes ?? NOTHING;
    const { files, outputs } = changes;
    const active = editor.chat.mode() === 'staged' || files.length > 0;
    const summary: StagedSummary = {
      files: files.length,
      added: files.reduce((sum, { added }) => sum + added, 0),
      removed: files.reduce((sum, { removed }) => sum + removed, 0),
      conflicts: files.filter(({ conflict }) => conflict).length,
      unread: shown?.stage.unread() ?? 0,
      noOverlay: this.noOverlay,
    };
    editor.showStaged(active ? summary : undefined, shown?.showLine.bind(shown));
    this.view.show(changes, shown?.problem);

    const context = {
      'belay.staged': active || outputs.length > 0,
      'belay.stagedAny': files.length + outputs.length > 0,
      'belay.stagedUndoable': shown?.stage.undoable() ?? false,
    };
    if (JSON.stringify(context) === this.context) return;
    this.context = JSON.stringify(context);
    for (const [key, value] of Object.entries(context)) void vscode.commands.executeCommand('setContext', key, value);
  }
}

async function leave(old: StagedConversation): Promise<void> {
  await old.close();
  if (!old.changes.files.length || !existsSync(old.journal.folder)) return;
  void vscode.window.showInformationMessage(
    vscode.l10n.t('The staged changes stay with their conversation. Show Conversations leads back to it.'),
  );
}

/** A command is given its row by the view, and nothing by the palette. */
function partsOf(row: unknown): Partial<Extract<Row, { file: unknown }> & Extract<Row, { output: unknown }>> {
  return typeof row === 'object' && row ? row : {};
}
