// The questions that are asked before a review ends in a way that would discard the user's work on it.
import * as vscode from 'vscode';
import { hasAccepted } from '../../edits/draft';
import { confirm } from '../confirm';
import { typedIn } from './hand-edits';
import type { Review } from './review';

/** After some changes were accepted, "all" can mean two things, and the wrong guess would lose work or apply it. */
export async function rejectAll(review: Review, reason?: string): Promise<void> {
  // In these reviews each decision has taken effect already.
  if (review.spec.wording === 'keep' || review.spec.live) return review.reject({}, reason);
  const [rest, everything] = [vscode.l10n.t('Reject the Rest'), vscode.l10n.t('Reject Everything')];
  const recovery = recoveryNote(review);
  let choice: string | undefined = everything;
  if (review.diffs.some(({ file, draft }) => hasAccepted(file, draft))) {
    const both = vscode.l10n.t('"{0}" applies the changes that you accepted. "{1}" applies nothing.', rest, everything);
    const detail = `${both} ${recovery}`.trim();
    const question = vscode.l10n.t('You have accepted some of these changes.');
    choice = await vscode.window.showWarningMessage(question, { modal: true, detail }, rest, everything);
  } else if (recovery && !(await confirm(vscode.l10n.t('Reject your hand edits too?'), everything, recovery))) return;
  if (choice) await (choice === rest ? review.reject({}, reason) : review.rejectEverything(reason));
}

export function confirmDiscarding(review: Review): Promise<boolean> {
  const detail = vscode.l10n.t('Nothing in it has been applied yet, not even the changes that you accepted.');
  const question = vscode.l10n.t('Stop, and discard your review of “{0}”?', review.spec.title);
  return confirm(question, vscode.l10n.t('Stop and Discard'), `${detail} ${recoveryNote(review)}`.trim());
}

/** Empty when nothing was typed. */
function recoveryNote({ diffs }: Review): string {
  const names = typedIn(diffs).map(({ name }) => name);
  return names.length ? vscode.l10n.t('You can recover what you typed in {0} afterwards.', names.join(', ')) : '';
}
