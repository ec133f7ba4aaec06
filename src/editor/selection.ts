import * as vscode from 'vscode';
import { resolvePath } from '../workspace/paths';
import { fileSource, mention, stateSource } from './attachments';
import type { Editor } from './editor';
import { reportErrors, VIEW_ID } from './panel/view';

/** The ways from the editor into the message box: `@`, "Add to Chat" and "Fix with Belay". None of them sends. */
export function activateAttachments(editor: Editor): void {
  const { extension, host, chat } = editor;
  editor.addComposerSource(stateSource(host));
  editor.addComposerSource(fileSource(host));

  const draft = async (uri: vscode.Uri, lines: string, request = ''): Promise<void> => {
    if (uri.scheme !== 'file') throw new Error('Only a file in the workspace can be added to the chat.');
    chat.draft(`@${mention(host, resolvePath(host.roots, uri.fsPath))}${lines} ${request}`);
    await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
  };
  const add = (given?: vscode.Uri): Promise<void> => {
    const active = vscode.window.activeTextEditor;
    const uri = given ?? active?.document.uri;
    if (!uri) throw new Error('Open a file to add it, or its selection, to the chat.');
    const selected = active && !active.selection.isEmpty && active.document.uri.toString() === uri.toString();
    return draft(uri, selected ? linesOf(active.selection) : '');
  };
  const fix = (uri: vscode.Uri, { range, message }: vscode.Diagnostic): Promise<void> => {
    const around = `:${Math.max(1, range.start.line - 9)}-${range.end.line + 11}`;
    return draft(uri, around, `Fix this problem on line ${range.start.line + 1}: ${message}`);
  };

  extension.subscriptions.push(
    vscode.commands.registerCommand('belay.addToChat', (uri?: vscode.Uri) => reportErrors(() => add(uri))),
    vscode.commands.registerCommand('_belay.fix', (...args: Parameters<typeof fix>) =>
      reportErrors(() => fix(...args)),
    ),
    vscode.languages.registerCodeActionsProvider(
      { scheme: 'file' },
      { provideCodeActions },
      { providedCodeActionKinds: [vscode.CodeActionKind.QuickFix] },
    ),
  );
}

/** A selection that ends at the start of a line does not include that line. */
function linesOf({ start, end }: vscode.Range): string {
  return `:${start.line + 1}-${Math.max(start.line + 1, end.character ? end.line + 1 : end.line)}`;
}

function provideCodeActions(
  { uri }: vscode.TextDocument,
  _: vscode.Range,
  { diagnostics }: vscode.CodeActionContext,
): vscode.CodeAction[] {
  const problem = diagnostics.find(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning);
  if (!problem) return [];
  const action = new vscode.CodeAction('Fix with Belay', vscode.CodeActionKind.QuickFix);
  action.diagnostics = [problem];
  action.command = { command: '_belay.fix', title: action.title, arguments: [uri, problem] };
  return [action];
}
