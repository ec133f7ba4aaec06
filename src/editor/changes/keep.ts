// Keep and Undo, hunk by hunk, for changes that have already landed.
import * as vscode from 'vscode';
import { overall, type CallChanges } from '../../edits/checkpoints/history';
import { compareNow, planDecision, type Comparison } from '../../edits/checkpoints/unreviewed';
import type { Journal } from '../../protocol/journal';
import { sha256 } from '../../store/files';
import type { Editor } from '../editor';
import type { Review } from '../review/review';
import { reviewsOf } from '../review/reviews';
import { restoreAsUser } from './undo';

/** One review holds its files' texts in memory. Any others wait for the next. */
export const MAX_REVIEWED = 200;

export function pathsOf(calls: readonly CallChanges[]): string[] {
  return overall(calls.flatMap((call) => call.files)).map((file) => file.path);
}

export function markReviewed(journal: Journal, calls: readonly CallChanges[], paths: string[]): void {
  if (paths.length) journal.append({ type: 'changes_reviewed', calls: calls.map((call) => call.callId), paths });
}

const showing = new WeakMap<Editor, Review>();

/** For when the review's texts no longer match the files, or belong to another conversation. */
export async function closeReview(editor: Editor): Promise<void> {
  await showing.get(editor)?.close();
}

/** False when nothing is left of the changes. */
export async function reviewChanges(
  editor: Editor,
  journal: Journal,
  calls: readonly CallChanges[],
  paths = pathsOf(calls).slice(0, MAX_REVIEWED),
): Promise<boolean> {
  const changes = calls.flatMap((call) => call.files.filter((file) => paths.includes(file.path)));
  const shown = new Map((await compareNow(editor.host, changes)).map((one) => [one.change.path, one]));
  if (!shown.size) {
    markReviewed(journal, calls, paths);
    return false;
  }
  const id = `changes-${sha256(JSON.stringify([journal.id, [...shown.values()].map(({ change }) => change)])).slice(0, 12)}`;
  if (showing.get(editor)?.spec.id !== id) await closeReview(editor);
  const open = new Set(paths);
  const settle = (decided: string[]): void =>
    markReviewed(
      journal,
      calls,
      decided.filter((path) => open.delete(path)),
    );
  const review = reviewsOf(editor).open({
    id,
    title: 'Changes by Belay',
    wording: 'keep',
    files: [...shown.values()].map(({ change: { path, name }, before, after }) => ({ path, name, before, after })),
    async onChange(file, from, to) {
      const comparison = shown.get(file.path);
      if (comparison) await undoPart(editor, journal, comparison, from, to);
    },
    onDrafts: (drafts) => settle([...shown.keys()].filter((_, index) => drafts[index]?.verdict)),
    finish: () => Promise.resolve(paths).then(settle),
  });
  showing.set(editor, review);
  await review.show();
  return true;
}

async function undoPart(
  editor: Editor,
  journal: Journal,
  shown: Comparison,
  from?: string,
  to?: string,
): Promise<void> {
  const { name } = shown.change;
  const plan = await planDecision(editor.host, shown, from, to);
  const [step] = plan.steps;
  const obstacle = step?.held?.kind === 'conflict' ? step.held : plan.blocked[0];
  if (obstacle) throw new Error(`${name} was left as it is: ${obstacle.reason}.`);
  if (!step) return;
  const warnings = [
    step.held && `This change may be yours: ${step.held.reason}.`,
    step.unsaved && 'This also saves your unsaved changes in the file.',
  ].filter(Boolean);
  if (warnings.length) {
    const options = { modal: true, detail: warnings.join('\n') };
    const sure = await vscode.window.showWarningMessage(`Undo this change to ${name}?`, options, 'Undo');
    if (!sure) throw new Error(`${name} was left as it is.`);
  }
  const { left } = await restoreAsUser(editor, journal, plan, () => true);
  if (left[0]) throw new Error(`${name} was left as it is: ${left[0].reason}.`);
}
