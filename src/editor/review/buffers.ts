// The workspace as the editor has it: unsaved text counts, and an edit to an open file is one undo step there.
import { existsSync } from 'node:fs';
import * as vscode from 'vscode';
import { Refusal } from '../../common/errors';
import type { Environment } from '../../protocol/environment';
import type { FileWrite, TextFile, UserFiles } from '../../protocol/workspace';
import { endingsOf, withEndingsOf } from '../../versions/endings';
import { diskWorkspace } from '../../workspace/disk';
import { displayPath, rootOf } from '../../workspace/paths';
import {
  closeFiles,
  documentAt,
  editorUri,
  fileDocuments,
  realPathOf,
  replaceContent,
  showAwaited,
  shows,
  untilShown,
} from './documents';
import { watchProblems } from './problems';

export function bufferWorkspace(environment: Pick<Environment, 'roots' | 'home'>): UserFiles {
  const disk = diskWorkspace(environment, editorEncoding);
  const dirtyAt = (path: string): vscode.TextDocument | undefined => {
    const document = documentAt(path);
    return document?.isDirty ? document : undefined;
  };

  async function readText(path: string): Promise<TextFile> {
    if (!dirtyAt(path)) return disk.readText(path);
    const saved = await disk.readText(path).catch(() => undefined);
    const text = dirtyAt(path)?.getText();
    if (text === undefined) return disk.readText(path);
    // A buffer has one kind of line ending, so those of a mixed file come from the disk.
    return { text: saved && isMixed(saved.text) ? withEndingsOf(saved.text, text) : text, unsaved: true };
  }

  const changed = (path: string): Refusal =>
    new Refusal('file_changed', `${displayPath(environment.roots, path)} changed while it was being edited.`);

  /** Refuses a buffer that no longer has the text `before`, or that cannot be saved faithfully. Gives the saved text. */
  async function checkBuffer(path: string, document: vscode.TextDocument, before: string): Promise<string> {
    const saved = await disk.load(path);
    if ((await readText(path)).text !== before) throw changed(path);
    const misread = !document.encoding.startsWith(saved.encoding) && /[^\0-\x7f]/.test(saved.text);
    if (misread || /\r(?!\n)/.test(saved.text)) {
      const message = `${displayPath(environment.roots, path)} has unsaved changes, and bytes that the editor would damage by saving it.`;
      throw new Refusal('unfaithful_encoding', message);
    }
    return saved.text;
  }

  async function check(write: FileWrite): Promise<void> {
    const source = write.from ?? write.path;
    const document = dirtyAt(source);
    if (!document || write.before === undefined) return disk.check([write]);
    await disk.check([{ ...write, before: await checkBuffer(source, document, write.before) }]);
  }

  async function saveBuffer(path: string, before: string, after: string): Promise<void> {
    const document = documentAt(path);
    if (!document) throw changed(path);
    const { version } = document;
    await checkBuffer(path, document, before);
    if (document.version !== version || !(await replaceContent(document, after))) throw changed(path);
    if ((await document.save()) || !document.isDirty) return;
    await replaceContent(document, before);
    throw new Error('the editor could not save it');
  }

  /** Until an editor shows the new text, typing there would clash with the disk, and its diagnostics are stale. */
  async function reloaded(path: string): Promise<void> {
    const visible = vscode.window.visibleTextEditors.find(
      ({ document }) => realPathOf(document.uri) === path,
    )?.document;
    const saved = visible && !visible.isDirty && (await disk.readText(path).catch(() => undefined));
    if (saved && !shows(visible, saved.text)) await untilShown(visible, saved.text);
  }

  return {
    kind: (path) => disk.kind(path),
    list: (folder) => disk.list(folder),
    encoding: editorEncoding,
    readText,
    watchProblems,
    unsaved: () =>
      new Map(
        fileDocuments()
          .filter(({ path, document }) => document.isDirty && rootOf(environment.roots, path))
          .map(({ path, document }) => [path, document.getText()]),
      ),
    saveBuffer,
    async check(writes) {
      await Promise.all(writes.map(check));
    },
    async written(paths) {
      await Promise.all([...paths.map(reloaded), showAwaited(paths)]);
      await closeFiles(paths.filter((path) => !existsSync(path)));
    },
  };
}

function isMixed(text: string): boolean {
  return new Set(endingsOf(text)).size > 1;
}

async function editorEncoding(path: string): Promise<string | undefined> {
  const open = documentAt(path);
  if (open) return open.encoding;
  const uri = editorUri(path);
  const settings = vscode.workspace.getConfiguration('files', uri);
  const general = settings.get<string>('encoding');
  if (!settings.get('autoGuessEncoding') && !settings.inspect('encoding')?.languageIds?.length) return general;
  // Only the editor knows this file's language, and what it would guess.
  return vscode.workspace.openTextDocument(uri).then(
    (document) => document.encoding,
    () => general,
  );
}
