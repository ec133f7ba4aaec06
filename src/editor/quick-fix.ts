import * as vscode from 'vscode';

export const FIX = '_belay.fix';

/** Offers "Fix with Belay" for the errors and warnings of the files that `covers` accepts. */
export function provideQuickFix(covers: (uri: vscode.Uri) => unknown): vscode.Disposable {
  return vscode.languages.registerCodeActionsProvider(
    { scheme: 'file' },
    {
      provideCodeActions({ uri }, _, { diagnostics }) {
        const problem = diagnostics.find(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning);
        if (!problem || !covers(uri)) return [];
        const action = new vscode.CodeAction(vscode.l10n.t('Fix with Belay'), vscode.CodeActionKind.QuickFix);
        action.diagnostics = [problem];
        action.command = { command: FIX, title: action.title, arguments: [uri, problem] };
        return [action];
      },
    },
    { providedCodeActionKinds: [vscode.CodeActionKind.QuickFix] },
  );
}
