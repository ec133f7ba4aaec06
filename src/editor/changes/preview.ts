// The list in which the user sees what an undo would do, and picks the files.
import * as vscode from 'vscode';
import { describeGaps } from '../../edits/checkpoints/gaps';
import type { Plan, Step } from '../../edits/checkpoints/plan';
import { showDiffs } from './diffs';

interface Row extends vscode.QuickPickItem {
  step: Step;
}

/** `undefined` when the user backs out. */
export async function pickSteps(title: string, plan: Plan): Promise<Set<Step> | undefined> {
  const picker = vscode.window.createQuickPick<Row>();
  const diff = { iconPath: new vscode.ThemeIcon('diff'), tooltip: 'Show What Would Change' };
  const rows = plan.steps
    .toSorted((a, b) => Number(Boolean(b.held)) - Number(Boolean(a.held)))
    .map((step) => ({ step, label: step.name, description: effectOf(step), detail: warningOf(step), buttons: [diff] }));
  const missing = describeGaps([...plan.blocked, ...plan.uncovered]);
  Object.assign(picker, {
    title: missing.length ? `${title}. Not covered: ${missing.join('; ')}` : title,
    placeholder: 'The ticked files will change. Escape cancels.',
    canSelectMany: true,
    // Looking at a diff must not close the list.
    ignoreFocusOut: true,
    items: rows,
  });
  picker.selectedItems = rows.filter(({ step }) => !step.held);
  picker.onDidTriggerItemButton(({ item }) =>
    showDiffs(`now ↔ after ${plan.redo ? 'redo' : 'undo'}`, [item.step], true),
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
  if (!after) return 'delete';
  if (!before) return 'bring back';
  return merged ? 'restore, keeping later edits' : 'restore';
}

function warningOf({ held, unsaved }: Step): string | undefined {
  if (held?.kind === 'conflict') return `$(warning) Ticking this drops later work: ${held.reason}.`;
  if (held) return `$(question) This change may be yours: ${held.reason}.`;
  return unsaved ? '$(save) This also saves your unsaved changes in the file.' : undefined;
}
