// The two sides of a review are documents of a file system in memory. Saving one reaches no real file.
import * as vscode from 'vscode';
import { replaceContent, shows, untilShown } from './documents';

export const SCHEME = 'belay-review';

/** After a reload the editor asks for its tabs' documents before the conversation is open again. */
export const RESTORE_MS = 8000;

export interface Side {
  readonly uri: vscode.Uri;
  /** Resolves once the document, if it is open, shows `text`. */
  set(text: string): Promise<void>;
  dispose(): void;
}

export interface Sides {
  dispose(): void;
  /** A side is editable when it has `onEdit`. With `newest`, `text` outranks unsaved text from before a reload. */
  add(uri: vscode.Uri, text: string, onEdit?: (text: string) => void, newest?: boolean): Side;
}

interface Entry {
  text: string;
  mtime: number;
  onEdit?: (text: string) => void;
  newest?: boolean;
}

export function openSides(): Sides {
  const entries = new Map<string, Entry>();
  const changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  const began = Date.now();
  const announce = (uri: vscode.Uri): void => changed.fire([{ type: vscode.FileChangeType.Changed, uri }]);
  const documentOf = (uri: vscode.Uri): vscode.TextDocument | undefined =>
    vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri.toString());

  async function entryAt(uri: vscode.Uri): Promise<Entry> {
    while (!entries.has(uri.toString()) && Date.now() - began < RESTORE_MS)
      await new Promise((resolve) => setTimeout(resolve, 100));
    const entry = entries.get(uri.toString());
    if (!entry) throw vscode.FileSystemError.FileNotFound(uri);
    return entry;
  }

  function follow(document: vscode.TextDocument): void {
    const entry = entries.get(document.uri.toString());
    if (!entry?.onEdit || shows(document, entry.text)) return;
    entry.text = document.getText().replaceAll('\r\n', '\n');
    entry.onEdit(entry.text);
  }

  /** Unsaved typing that the editor brings back after a reload. Where it gives way, Undo still has it. */
  function restored(document: vscode.TextDocument): void {
    const entry = entries.get(document.uri.toString());
    if (entry?.newest) void replaceContent(document, entry.text);
    else follow(document);
  }

  const refuse = (uri: vscode.Uri): never => {
    throw vscode.FileSystemError.NoPermissions(uri);
  };
  const provider: vscode.FileSystemProvider = {
    onDidChangeFile: changed.event,
    watch: () => new vscode.Disposable(() => undefined),
    async stat(uri) {
      const { text, mtime, onEdit } = await entryAt(uri);
      const permissions = onEdit ? undefined : vscode.FilePermission.Readonly;
      return { type: vscode.FileType.File, ctime: 0, mtime, size: text.length, permissions };
    },
    async readFile(uri) {
      const { text } = await entryAt(uri);
      // The editor decodes these bytes by `files.encoding`, unless a BOM overrules it.
      return Buffer.from(/[^\0-\x7f]/.test(text) || needsBom(uri) ? `\uFEFF${text}` : text);
    },
    // Every keystroke has been taken from the document already.
    writeFile: () => undefined,
    readDirectory: () => [],
    createDirectory: refuse,
    delete: refuse,
    rename: refuse,
  };

  const subscriptions = vscode.Disposable.from(
    changed,
    vscode.workspace.registerFileSystemProvider(SCHEME, provider, { isCaseSensitive: true }),
    vscode.workspace.onDidChangeTextDocument(
      ({ document, contentChanges }) => contentChanges.length && follow(document),
    ),
    vscode.workspace.onDidOpenTextDocument((document) => document.isDirty && restored(document)),
  );

  return {
    dispose: () => void subscriptions.dispose(),
    add(uri, text, onEdit, newest) {
      const entry: Entry = { text, mtime: Date.now(), onEdit, newest };
      entries.set(uri.toString(), entry);
      announce(uri);
      return {
        uri,
        dispose() {
          if (entries.get(uri.toString()) === entry) entries.delete(uri.toString());
        },
        async set(next) {
          if (next === entry.text) return;
          entry.text = next;
          const document = documentOf(uri);
          if (document?.isDirty) {
            await replaceContent(document, next);
            return;
          }
          // Reloaded rather than edited, so that a decision does not leave a tab that asks to be saved.
          entry.mtime = Math.max(Date.now(), entry.mtime + 1);
          announce(uri);
          if (document) await untilShown(document, next);
        },
      };
    },
  };
}

function needsBom(uri: vscode.Uri): boolean {
  return vscode.workspace.getConfiguration('files', uri).get('encoding', 'utf8').startsWith('utf16');
}
