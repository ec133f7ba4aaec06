// Until Belay is first used in a window, it starts nothing. This keeps the ways in open.
import * as vscode from 'vscode';
import { FIX, provideQuickFix } from './quick-fix';

interface Manifest {
  contributes: { commands: { command: string }[]; views: Record<string, { id: string; type?: string }[]> };
}

export function commandIds({ extension }: vscode.ExtensionContext): string[] {
  return (extension.packageJSON as Manifest).contributes.commands.map(({ command }) => command);
}

/** `start` disposes of the result, and registers the real commands and views. */
export function standBy(extension: vscode.ExtensionContext, start: () => Promise<void>): vscode.Disposable {
  const views = Object.values((extension.extension.packageJSON as Manifest).contributes.views).flat();
  // The real trees take these over. The editor disposes of a tree late, and by its id, which would end the new one.
  for (const { id } of views.filter(({ type }) => type !== 'webview')) {
    vscode.window.registerTreeDataProvider<never>(id, {
      getChildren: () => start().then(() => []),
      getTreeItem: (item) => item,
    });
  }
  return vscode.Disposable.from(
    provideQuickFix((uri) => vscode.workspace.getWorkspaceFolder(uri)),
    vscode.window.tabGroups.onDidChangeTabs(({ opened }) => opened.some(isOurs) && start()),
    ...[...commandIds(extension), FIX].map((id) =>
      vscode.commands.registerCommand(id, async (...args: unknown[]) => {
        await start();
        return vscode.commands.executeCommand(id, ...args);
      }),
    ),
  );
}

/** A tab that came back after a reload, and whose text only Belay can supply. */
export function hasOpenTab(): boolean {
  return vscode.window.tabGroups.all.some(({ tabs }) => tabs.some(isOurs));
}

function isOurs({ input }: vscode.Tab): boolean {
  const { uri, original, modified } = (input ?? {}) as Partial<vscode.TabInputText & vscode.TabInputTextDiff>;
  return [uri, original, modified].some((side) => side?.scheme.startsWith('belay-'));
}
