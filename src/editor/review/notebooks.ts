import * as vscode from 'vscode';
import { isNotebook } from '../../workspace/notebook';
import { realPathOf } from './documents';

/**
 * The name under which a file is shown in a diff. The editor would parse a `.ipynb` as JSON, and has no buttons in its
 * notebook diff. A text of cells is coloured as Python, whose comments the markers are.
 */
export function diffName(name: string): string {
  return isNotebook(name) ? `${name}.py` : name;
}

/** The notebook editor keeps its changes apart from any text document. */
export function notebookSaver(path: string): (() => Promise<unknown>) | undefined {
  const notebook = vscode.workspace.notebookDocuments.find(({ uri, isDirty }) => isDirty && realPathOf(uri) === path);
  return notebook && (async () => notebook.save());
}
