import path from 'node:path';
import * as vscode from 'vscode';
import { attempt } from '../../common/errors';
import type { VisibleFiles } from '../../protocol/visible-files';
import { displayPath, resolvePath } from '../../workspace/paths';

/** What a prompt file can say of the active editor. Nothing, for a file outside the workspace or one that a rule hides. */
export function editorVariables({ roots, hidden }: Pick<VisibleFiles, 'roots' | 'hidden'>): Record<string, string> {
  const editor = vscode.window.activeTextEditor;
  const file = editor?.document.uri.scheme === 'file' && attempt(() => resolvePath(roots, editor.document.uri.fsPath));
  if (!file || hidden(file)) return {};
  const selection = editor.document.getText(editor.selection);
  const { base, name, dir } = path.parse(file);
  return {
    file: displayPath(roots, file),
    fileBasename: base,
    fileBasenameNoExtension: name,
    fileDirname: displayPath(roots, dir),
    selection,
    selectedText: selection,
  };
}
