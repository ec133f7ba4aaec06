// The list in which the user sees what an undo would do, and picks the files.
import * as vscode from 'vscode';
import { describeGaps } from '../../undo/gaps';
import type { Plan, Step } from '../../undo/plan';
import { hostText } from '../../wording/host-text';
import { showDiffs } from './diffs';

interface Row extends vscode.QuickPickItem {
  step: Step;
}

/** `undefined` when the user backs out. */
export async function pickSteps(title: string, plan: Plan): Promise<Set<Step> | undefined> {
  const picker = vscode.window.createQuickPick<Row>();
  const diff = { iconPath: new vscode.ThemeIcon('diff'), tooltip: vscode.l10n.t('Show What Would Change') };
  const rows = plan.steps
    .toSorted((a, b) => Number(Boolean(b.held)) - Number(Boolean(a.held)))
    .map((step) => ({ step, label: step.name, description: effectOf(step), detail: warningOf(step), buttons: [diff] }));
  const missing = describeGaps([...plan.blocked, ...plan.uncovered]);
  Object.assign(picker, {
    title: missing.length ? vscode.l10n.t('{0}. Not covered: {1}', title, missing.join('; ')) : title,
    placeholder: vscode.l10n.t('The ticked files will change. Escape cancels.'),
    canSelectMany: true,
    // Looking at a diff must not close the list.
    ignoreFocusOut: true,
    items: rows,
  });
  picker.selectedItems = rows.filter(({ step }) => !step.held);
  picker.onDidTriggerItemButton(({ item }) =>
    showDiffs(plan.redo ? vscode.l10n.t('now ↔ after redo') : vscode.l10n.t('now ↔ after undo'), [item.step], true),
  );
  try {
    return await new Promise((resolve) => {
      picker.onDidAccept(() => resolve(new Set(picker.selectedItems.map(({ step }) => step))));
      picker.onDidHide(() => resolve(undefined));
      picker.show();
    });
  } finally {
    picker.dispose();
  }
}

function effectOf({ before, after, merged }: Step): string {
  if (!after) return vscode.l10n.t('delete');
  if (!before) return vscode.l10n.t('bring back');
  return merged ? vscode.l10n.t('restore, keeping later edits') : vscode.l10n.t('restore');
}

function warningOf({ held, unsaved }: Step): string | undefined {
  if (held?.kind === 'conflict')
    return `$(warning) ${vscode.l10n.t('Ticking this drops later work: {0}.', hostText(held.reason))}`;
  if (held) return `$(question) ${vscode.l10n.t('This change may be yours: {0}.', hostText(held.reason))}`;
  return unsaved ? `$(save) ${vscode.l10n.t('This also saves your unsaved changes in the file.')}` : undefined;
}
