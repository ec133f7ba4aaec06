import * as vscode from 'vscode';
import { activateChanges } from './editor/changes/activate';
import { WindowChat } from './editor/chat';
import { activateChatCommands } from './editor/commands';
import { activateContext } from './editor/context/activate';
import { editorEnvironment } from './editor/environment';
import { editorMcpAccess } from './editor/mcp/access';
import { activateMcp } from './editor/mcp/activate';
import { activateModels } from './editor/models/activate';
import { editorModels } from './editor/models/models';
import { activateWithoutFolder } from './editor/no-folder';
import { Panel } from './editor/panel/panel';
import { PanelView, reportErrors, VIEW_ID } from './editor/panel/view';
import { activatePermissions } from './editor/permissions/activate';
import { activateReceipts } from './editor/receipts';
import { activateReview } from './editor/review/activate';
import { bufferWorkspace } from './editor/review/buffers';
import { activateAttachments } from './editor/selection';
import { activateTerminal } from './editor/terminal/activate';
import { openHost } from './host/host';

let close = (): Promise<void> => Promise.resolve();

export function activate(extension: vscode.ExtensionContext): void {
  const view = new PanelView(extension.extensionUri);
  let reopened = Promise.resolve();
  // The sandbox and the path rules are made for a set of folders, so everything but the view starts again with them.
  const reopen = async (): Promise<void> => {
    await close();
    for (const disposable of extension.subscriptions.splice(lasting)) disposable.dispose();
    open(extension, view);
    await view.receive({ type: 'ready' });
  };
  const lasting = extension.subscriptions.push(
    vscode.window.registerWebviewViewProvider(VIEW_ID, view),
    vscode.workspace.onDidChangeWorkspaceFolders(() => (reopened = reopened.then(() => reportErrors(reopen)))),
  );
  open(extension, view);
}

export function deactivate(): Promise<void> {
  return close();
}

function open(extension: vscode.ExtensionContext, view: PanelView): void {
  const environment = editorEnvironment(extension);
  if (!environment) {
    activateWithoutFolder(extension, view);
    return;
  }
  const host = openHost(environment, {
    workspace: bufferWorkspace(environment),
    mcpAccess: editorMcpAccess(extension),
  });
  const models = editorModels(extension, environment);
  const chat = new WindowChat(host, () => models.current());
  close = () => {
    close = () => Promise.resolve();
    chat.dispose();
    return host.close();
  };

  const editor = new Panel(extension, host, chat, models, view);
  activateChatCommands(editor, chat);
  activateAttachments(editor);
  activateModels(editor, models);
  activateReview(editor);
  activateChanges(editor);
  activateReceipts(editor);
  activateTerminal(editor);
  activatePermissions(editor);
  activateContext(editor);
  activateMcp(editor);
  chat.restore();
}
