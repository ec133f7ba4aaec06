import * as vscode from 'vscode';
import type { PanelView } from './panel/view';
import { offerSample } from './tour';

interface Manifest {
  contributes: { commands: { command: string }[] };
}

/** In a window with no folder, the panel and every command say what is needed. */
export function activateWithoutFolder(extension: vscode.ExtensionContext, view: PanelView): void {
  const openFolder = (): unknown => vscode.commands.executeCommand('vscode.openFolder');
  view.receive = ({ type }) => {
    if (type === 'openFolder') return openFolder();
    if (type === 'tour') return offerSample(extension);
    view.post({ type: 'noFolder' });
    return undefined;
  };
  const explain = async (): Promise<void> => {
    if (await vscode.window.showInformationMessage('Belay works in a folder. Open one first.', 'Open Folder'))
      openFolder();
  };
  const { commands } = (extension.extension.packageJSON as Manifest).contributes;
  extension.subscriptions.push(
    ...commands.map(({ command }) => vscode.commands.registerCommand(command, () => void explain())),
  );
}
