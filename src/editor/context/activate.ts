import * as vscode from 'vscode';
import { mapTokens } from '../../context/repo-map/section';
import type { Editor } from '../editor';
import { forkAt } from '../fork';
import { editShownContext } from './edit';
import { HARDEN, harden, pinFile, pinMessage, pinRule } from './pinning';
import { ReportTab, REQUEST_SCHEME } from './report-tab';

export function activateContext(editor: Editor): void {
  const tab = new ReportTab(editor);
  editor.onAction('showContext', (wanted) => tab.show(wanted));
  editor.onAction('undoShrink', ({ seq }) => editShownContext(editor, { kind: 'undo', shrink: seq }));
  editor.onAction('fork', ({ seq }) => forkAt(editor, seq));
  editor.onAction('pinMessage', ({ seq }) => pinMessage(editor, seq));
  editor.extension.subscriptions.push(
    tab,
    vscode.workspace.registerTextDocumentContentProvider(REQUEST_SCHEME, tab),
    vscode.commands.registerCommand('belay.showContext', () => tab.show()),
    vscode.commands.registerCommand('belay.pinRule', () => pinRule(editor)),
    vscode.commands.registerCommand('belay.pinFile', (uri: unknown) =>
      pinFile(editor, uri instanceof vscode.Uri ? uri : undefined),
    ),
    vscode.commands.registerCommand(HARDEN, (id: string, choose?: boolean) => harden(editor, id, true, choose)),
  );
  if (mapTokens(editor.host)) editor.host.repoMap.warm();
}
