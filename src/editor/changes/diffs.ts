// Read-only diffs between snapshots.
import * as vscode from 'vscode';
import { shownSides } from '../../edits/notebook-diff';
import { ChangedFile } from '../../protocol/changes';
import { compareSides } from '../../undo/unreviewed';
import type { Editor } from '../editor';
import { diffName } from '../review/notebooks';

const SCHEME = 'belay-snapshot';
type Side = 'before' | 'after';

export function provideSnapshots({ extension, host }: Editor): void {
  extension.subscriptions.push(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      async provideTextDocumentContent({ query }) {
        const { side, file } = JSON.parse(query) as { side: Side; file: unknown };
        const change = ChangedFile.parse(file);
        if ([change.before, change.after].some((hash) => hash && !host.snapshots.has(hash))) {
          return vscode.l10n.t(
            'The saved copy of {0} has expired or was removed to stay within the quota.',
            change.name,
          );
        }
        const { before, after } = await compareSides(host.versions, change);
        return shownSides(change.path, before, after)[side];
      },
    }),
  );
}

/** The address holds all that the document needs, so its tab still opens after a reload. */
function uriOf(file: ChangedFile, side: Side): vscode.Uri {
  const query = JSON.stringify({ side, file: ChangedFile.parse(file) });
  return vscode.Uri.file(diffName(file.path)).with({ scheme: SCHEME, query });
}

export async function showDiffs(title: string, files: readonly ChangedFile[], preserveFocus = false): Promise<void> {
  const [only] = files;
  if (only && files.length === 1) {
    const sides = [uriOf(only, 'before'), uriOf(only, 'after')];
    await vscode.commands.executeCommand('vscode.diff', ...sides, `${only.name} (${title})`, { preserveFocus });
    return;
  }
  const rows = files.map((file) => [
    vscode.Uri.file(file.path),
    file.before ? uriOf(file, 'before') : undefined,
    file.after ? uriOf(file, 'after') : undefined,
  ]);
  await vscode.commands.executeCommand('vscode.changes', title, rows);
}
