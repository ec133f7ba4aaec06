// The workspace as the editor has it: unsaved text counts, and an edit to an open file is one undo step there.
import * as vscode from 'vscode';
import { Refusal } from '../../common/errors';
import type { Environment } from '../../protocol/environment';
import type { FileWrite, TextFile, Workspace } from '../../protocol/workspace';
import { endingsOf, withEndingsOf } from '../../versions/endings';
import { diskWorkspace } from '../../workspace/disk';
import { displayPath, rootOf } from '../../workspace/paths';
import { allOrNone, overwrite, type Step } from '../../workspace/steps';
import {
  closeFiles,
  documentAt,
  editorUri,
  fileDocuments,
  replaceContent,
  showAwaited,
  shows,
  untilShown,
} from './documents';
import { watchProblems } from './problems';

export function bufferWorkspace(environment: Pick<Environment, 'roots' | 'home'>): Workspace {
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

  /** A saved file is written on the disk: exact bytes, no save actions, and the editor reloads it as one undo step. */
  async function plan(write: FileWrite): Promise<Step[]> {
    const source = write.from ?? write.path;
    const document = dirtyAt(source);
    if (!document || write.before === undefined) return disk.plan(write);

    const name = displayPath(environment.roots, source);
    const changed = new Refusal('file_changed', `${name} changed while it was being edited.`);
    const { version } = document;
    const saved = await disk.load(source);
    if ((await readText(source)).text !== write.before) throw changed;
    const misread = !document.encoding.startsWith(saved.encoding) && /[^\0-\x7f]/.test(saved.text);
    if (misread || /\r(?!\n)/.test(saved.text)) {
      const message = `${name} has unsaved changes, and bytes that the editor would damage by saving it.`;
      throw new Refusal('unfaithful_encoding', message);
    }
    await disk.plan({ ...write, before: saved.text });
    const { before, after } = write;
    const throughBuffer: Step = async (onFailure) => {
      if (document.version !== version || !(await replaceContent(document, after ?? before))) throw changed;
      onFailure(() => replaceContent(document, before));
      if (!(await document.save()) && document.isDirty) throw new Error(`The editor could not save ${name}`);
      onFailure(async () => (await replaceContent(document, before)) && document.save());
      // What is left is for the disk: the endings of a mixed file, a move, or the deletion.
      const now = await disk.load(source);
      if (after !== undefined && isMixed(after))
        await overwrite(source, now.bytes, now.encode(withEndingsOf(after, now.text), name))(onFailure);
      const { text } = await disk.load(source);
      const rest = await disk.plan({ ...write, before: text, after: after === undefined ? undefined : text });
      for (const step of rest) await step(onFailure);
    };
    return [throughBuffer];
  }

  const planAll = async (writes: readonly FileWrite[]): Promise<Step[]> => (await Promise.all(writes.map(plan))).flat();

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
    async check(writes) {
      await planAll(writes);
    },
    async write(writes) {
      const saved = writes.filter(({ path }) => !dirtyAt(path));
      await allOrNone(await planAll(writes));
      await Promise.all([...saved.map(reloaded), showAwaited(writes.map(({ path }) => path))]);
      await closeFiles(writes.flatMap(({ path, from, after }) => from ?? (after === undefined ? path : [])));
    },
  };
}

function isMixed(text: string): boolean {
  return new Set(endingsOf(text)).size > 1;
}

/** Until an editor shows the new text, typing there would clash with the disk, and its diagnostics are stale. */
async function reloaded({ path, after }: FileWrite): Promise<void> {
  const document = documentAt(path);
  const visible = vscode.window.visibleTextEditors.some((editor) => editor.document === document);
  if (document && visible && after !== undefined && !shows(document, after)) await untilShown(document, after);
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
