import * as vscode from 'vscode';
import { lastEvent } from '../../common/events';
import type { Journal } from '../../protocol/journal';
import { changesOf, reversed, type ChangeRange } from '../../undo/history';
import { planChanges, planRedo, planUndo, type Plan } from '../../undo/plan';
import { withUndoneHunks } from '../../undo/remnants';
import { restore, shortfalls, unheld } from '../../undo/restore';
import { rewind } from '../../undo/rewind';
import type { Editor } from '../editor';
import { withoutLinks } from '../panel/view';
import { stopAsUser } from '../review/activate';
import { pickFiles } from './preview';

/** Asks first when there is something to decide, or a `preview` title is given. False when the user backs out. */
async function carryOut(editor: Editor, journal: Journal, plan: Plan, preview?: string): Promise<boolean> {
  let picked = unheld;
  if (plan.files.some((restoration) => preview ?? restoration.held ?? restoration.unsaved)) {
    const restorations = await pickFiles(
      preview ?? (plan.redo ? vscode.l10n.t('Redo Changes') : vscode.l10n.t('Undo Changes')),
      plan,
    );
    if (!restorations) return false;
    picked = (restoration) => restorations.has(restoration);
  }
  const { done, left } = await restore(editor.host.writer, journal, plan, picked);
  const summary = summaryOf(done.length, plan);
  const missing = shortfalls(plan, left);
  if (missing.length) void vscode.window.showWarningMessage(withoutLinks([summary, ...missing].join(' ')));
  else vscode.window.setStatusBarMessage(`$(check) ${summary}`, 5000);
  return true;
}

function summaryOf(files: number, { redo }: Plan): string {
  if (!files) return vscode.l10n.t('No file was changed.');
  if (files === 1)
    return redo ? vscode.l10n.t('Brought back the changes to 1 file.') : vscode.l10n.t('Undid the changes to 1 file.');
  return redo
    ? vscode.l10n.t('Brought back the changes to {0} files.', files)
    : vscode.l10n.t('Undid the changes to {0} files.', files);
}

export async function undoChanges(editor: Editor, journal: Journal, target: ChangeRange, redo = false): Promise<void> {
  const calls = changesOf(journal.events, target);
  const plan = await (redo ? planRedo : planUndo)(editor.host.versions, calls);
  const hunks = redo ? withUndoneHunks(calls) : [];
  if (plan.calls.length) await carryOut(editor, journal, plan);
  else if (hunks.length) await carryOut(editor, journal, await planChanges(editor.host.versions, hunks, true));
  else
    void vscode.window.showInformationMessage(
      redo ? vscode.l10n.t('There are no changes to redo.') : vscode.l10n.t('There are no changes to undo.'),
    );
}

/** Undoes this turn and those after it, asking only about conflicts. False when the user backs out. */
export async function undoSince(editor: Editor, journal: Journal, turn: number): Promise<boolean> {
  const plan = await planUndo(editor.host.versions, changesOf(journal.events, { fromTurn: turn }));
  return !plan.calls.length || carryOut(editor, journal, plan);
}

/** Takes back the latest undo of any size, down to one hunk. */
export async function redoLast(editor: Editor, journal: Journal): Promise<void> {
  const last = lastEvent(journal.events, 'files_restored');
  if (!last || last.redo) {
    void vscode.window.showInformationMessage(vscode.l10n.t('There is no undo to take back.'));
    return;
  }
  const calls = changesOf(journal.events).filter((call) => call.undoneBy.includes(last));
  const plan = calls.length
    ? planRedo(editor.host.versions, calls)
    : planChanges(editor.host.versions, last.files.map(reversed), true);
  await carryOut(editor, journal, await plan);
}

export async function restoreTo(editor: Editor, journal: Journal, turn: number): Promise<void> {
  const { chat, host } = editor;
  const choices = [
    {
      label: vscode.l10n.t('Files and conversation'),
      detail: vscode.l10n.t('Undoes the changes made since this message, and puts the message back in the box.'),
      files: true,
      messages: true,
    },
    {
      label: vscode.l10n.t('Files only'),
      detail: vscode.l10n.t('The conversation stays, and the model is told.'),
      files: true,
      messages: false,
    },
    {
      label: vscode.l10n.t('Conversation only'),
      detail: vscode.l10n.t('The files stay as they are now.'),
      files: false,
      messages: true,
    },
  ];
  const title = vscode.l10n.t('Restore to Before This Message');
  const placeHolder = chat.running()
    ? vscode.l10n.t('This stops the running turn.')
    : vscode.l10n.t('What should go back?');
  const choice = await vscode.window.showQuickPick(choices, { title, placeHolder });
  if (!choice || chat.log() !== journal || !(await stopAsUser(chat))) return;
  if (choice.files) {
    const plan = await planUndo(host.versions, changesOf(journal.events, { fromTurn: turn }));
    if (plan.calls.length && !(await carryOut(editor, journal, plan, title))) return;
    if (!plan.calls.length && !choice.messages)
      void vscode.window.showInformationMessage(vscode.l10n.t('There are no changes to undo.'));
  }
  if (!choice.messages) return;
  // The preview can stay open for long, and the user may have begun another turn beside it.
  if (chat.log() === journal && !(await stopAsUser(chat))) return;
  const typed = rewind(journal, turn);
  if (typed !== undefined && chat.log() === journal) chat.draft(typed);
}
