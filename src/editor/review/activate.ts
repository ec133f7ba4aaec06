// Keeps a review open for each edit that waits for approval.
import * as vscode from 'vscode';
import { messageOf } from '../../common/errors';
import type { Chat } from '../chat';
import { confirm } from '../confirm';
import type { Editor } from '../editor';
import { withoutLinks } from '../panel/view';
import { rejectAll } from './ending';
import { activateHandEdits } from './hand-edits';
import { reviewRequest, type RequestReview } from './request';
import { reviewsOf } from './reviews';
import { watchTyping } from './tabs';

/** Each chat's open reviews, by the id of their request. */
const waiting = new WeakMap<Chat, Map<string, RequestReview>>();

/**
 * To be asked before the user's action stops the turn. False when they back out to keep a review that they have worked
 * on. An action whose name does not say that it stops anything passes `always`, and any running turn is asked about.
 */
export async function mayStop(chat: Chat, { always = false } = {}): Promise<boolean> {
  const worked = [...(waiting.get(chat)?.values() ?? [])].find((opened) => opened.hasWork());
  if (worked) return worked.confirmStop();
  return !always || !chat.running() || confirm(vscode.l10n.t('A turn is running.'), vscode.l10n.t('Stop It'));
}

/** Stops the turn for the user, and the jobs since `fromTurn` if those turns are to be taken back. False when they back out. */
export async function stopAsUser(chat: Chat, fromTurn?: number): Promise<boolean> {
  if (!(await mayStop(chat))) return false;
  await chat.stop(fromTurn);
  return true;
}

export function activateReview(editor: Editor): void {
  const { chat } = editor;
  const open = new Map<string, RequestReview>();
  waiting.set(chat, open);
  /** Requests whose diff has been put on screen once. A tab that the user closed stays closed. */
  const offered = new Set<string>();
  const typing = watchTyping();
  // Now, so that the tabs which the editor restores find their file system.
  reviewsOf(editor);
  activateHandEdits(editor);

  function reviewOf(id: string): RequestReview | undefined {
    const request = chat.pending().find((pending) => pending.id === id);
    if (request?.preview?.kind !== 'edit') return undefined;
    const opened = open.get(id) ?? reviewRequest(editor, request, request.preview.files);
    open.set(id, opened);
    return opened;
  }

  async function sync(): Promise<void> {
    const pending = chat.pending().map(({ id }) => id);
    const fresh = pending.filter((id) => !offered.has(id));
    for (const id of offered) if (!pending.includes(id)) offered.delete(id);
    for (const id of fresh) offered.add(id);
    const over = [...open].filter(([id]) => !pending.includes(id));
    for (const [id] of over) open.delete(id);
    await Promise.all(over.map(([, opened]) => opened.close()));
    for (const id of fresh) await reviewOf(id)?.review.show({ preserveFocus: true, viewColumn: typing.freeColumn() });
  }
  const update = (): void =>
    void sync().catch((error: unknown) =>
      vscode.window.showErrorMessage(withoutLinks(vscode.l10n.t('The review cannot be shown. {0}', messageOf(error)))),
    );

  editor.onAction('openReview', ({ requestId }) => reviewOf(requestId)?.review.show());
  editor.onAction('acceptReview', ({ requestId, scope }) => reviewOf(requestId)?.accept(scope ?? 'once'));
  editor.onAction('rejectReview', ({ requestId, reason }) => {
    const review = reviewOf(requestId)?.review;
    return review && rejectAll(review, reason);
  });
  editor.extension.subscriptions.push(
    typing,
    chat.onDidChange(update),
    chat.onDidLog(({ type }) => {
      if (type === 'user_message' || type === 'approval_answered') typing.reset();
    }),
    new vscode.Disposable(() => open.forEach((opened) => opened.save())),
  );
  update();
}
