import * as vscode from 'vscode';
import { resolvePath } from '../workspace/paths';
import { attachable, fileSource, mention, stateSource } from './attachments';
import type { Editor } from './editor';
import { reportErrors, VIEW_ID } from './panel/view';

/** The ways from the editor into the message box: `@`, "Add to Chat" and "Fix with Belay". None of them sends. */
export function activateAttachments(editor: Editor): void {
  const { extension, host, chat } = editor;
  editor.addComposerSource(stateSource(host));
  editor.addComposerSource(fileSource(host));

  const named = (uri: vscode.Uri): string => {
    if (uri.scheme !== 'file') throw new Error('Only a file in the workspace can be added to the chat.');
    return `@${mention(host, resolvePath(host.roots, uri.fsPath))}`;
  };
  const draft = async (text: string): Promise<void> => {
    chat.draft(text);
    await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
  };
  const add = (given?: vscode.Uri, chosen?: unknown): Promise<void> => {
    // The Explorer also passes all that is selected in it, and means whole files.
    if (Array.isArray(chosen) && chosen.length) return draft(`${(chosen as vscode.Uri[]).map(named).join(' ')} `);
    const active = vscode.window.activeTextEditor;
    const uri = given ?? active?.document.uri;
    if (!uri) throw new Error('Open a file to add it, or its selection, to the chat.');
    const selected = active && !active.selection.isEmpty && active.document.uri.toString() === uri.toString();
    return draft(`${named(uri)}${selected ? linesOf(active.selection) : ''} `);
  };
  const fix = (uri: vscode.Uri, { range, message }: vscode.Diagnostic): Promise<void> => {
    const around = `:${Math.max(1, range.start.line - 9)}-${range.end.line + 11}`;
    return draft(`${named(uri)}${around} Fix this problem on line ${range.start.line + 1}: ${message}`);
  };

  extension.subscriptions.push(
    vscode.commands.registerCommand('belay.addToChat', (...args: Parameters<typeof add>) =>
      reportErrors(() => add(...args)),
    ),
    vscode.commands.registerCommand('_belay.fix', (...args: Parameters<typeof fix>) =>
      reportErrors(() => fix(...args)),
    ),
    vscode.languages.registerCodeActionsProvider(
      { scheme: 'file' },
      {
        provideCodeActions: ({ uri }, _, { diagnostics }) =>
          diagnostics.length && attachable(host, uri) ? fixes(uri, diagnostics) : [],
      },
      { providedCodeActionKinds: [vscode.CodeActionKind.QuickFix] },
    ),
  );
}

/** A selection that ends at the start of a line does not include that line. */
function linesOf({ start, end }: vscode.Range): string {
  return `:${start.line + 1}-${Math.max(start.line + 1, end.character ? end.line + 1 : end.line)}`;
}

function fixes(uri: vscode.Uri, diagnostics: readonly vscode.Diagnostic[]): vscode.CodeAction[] {
  const problem = diagnostics.find(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning);
  if (!problem) return [];
  const action = new vscode.CodeAction('Fix with Belay', vscode.CodeActionKind.QuickFix);
  action.diagnostics = [problem];
  action.command = { command: '_belay.fix', title: action.title, arguments: [uri, problem] };
  return [action];
}
