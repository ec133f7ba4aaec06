import * as vscode from 'vscode';
import type { AuditUpdate } from '../../protocol/audit';
import { messageOf } from '../../protocol/errors';
import { auditTrail } from '../../store/audit';
import { openLog } from '../../store/conversations';
import type { Editor } from '../editor';
import { loadPage } from '../page';

const TITLE = 'Belay Audit';
const REFRESH_MS = 1000;

/** The command that shows the panel's conversation, or else the latest. There is one such tab at a time. */
export function showAudit(editor: Editor): () => void {
  let panel: vscode.WebviewPanel | undefined;
  editor.extension.subscriptions.push({ dispose: () => void panel?.dispose() });
  return () => {
    if (panel) return panel.reveal();
    panel = openPanel(editor);
    panel.onDidDispose(() => (panel = undefined));
  };
}

function openPanel({ extension, host, chat }: Editor): vscode.WebviewPanel {
  const panel = vscode.window.createWebviewPanel('belay.audit', TITLE, vscode.ViewColumn.Active);
  let timer: NodeJS.Timeout | undefined;
  const send = (): void => {
    timer = undefined;
    if (!panel.visible) return;
    let update: AuditUpdate;
    try {
      // Read from the disk each time, so that the chain is verified as it is now.
      update = { trail: auditTrail(openLog(host, chat.log()?.id ?? 'last')) };
    } catch (error) {
      update = { problem: messageOf(error) };
    }
    void panel.webview.postMessage(update);
  };
  const soon = (): void => void (timer ??= setTimeout(send, REFRESH_MS));
  // The page's only message asks for the trail.
  const listeners = [panel.webview.onDidReceiveMessage(send), chat.onDidLog(soon), chat.onDidChange(soon)];
  panel.onDidDispose(() => {
    clearTimeout(timer);
    for (const listener of listeners) listener.dispose();
  });
  loadPage(panel.webview, extension.extensionUri, 'audit', TITLE);
  return panel;
}
