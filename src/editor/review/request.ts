// The review of an edit that waits for approval. Its outcome is the answer to that request; the tool then writes.
import * as vscode from 'vscode';
import { planWrites, storedText } from '../../edits/apply';
import type { Draft, Outcome } from '../../edits/draft';
import { draftStore, type DraftStore } from '../../edits/draft-store';
import { remarksOn } from '../../edits/remarks';
import type { ApprovalRequest } from '../../protocol/approval';
import type { FileReview, ProposedFile } from '../../protocol/edits';
import { messageOf } from '../../protocol/errors';
import { Refusal } from '../../protocol/results';
import type { FileWrite } from '../../protocol/workspace';
import type { Editor } from '../editor';
import { showFile, showOnceWritten } from './documents';
import type { FileDiff } from './file-diff';
import type { Review } from './review';
import { reviewsOf } from './reviews';
import { reviewUriOf } from './tabs';

const SAVE_DELAY_MS = 300;

export interface RequestReview {
  review: Review;
  /** Stores at once what was decided and typed. */
  save(): void;
  close(): Promise<void>;
}

export function reviewRequest(editor: Editor, request: ApprovalRequest, files: readonly ProposedFile[]): RequestReview {
  const { host, chat } = editor;
  const store = draftStore(chat.ensureLog().folder, request.id, host.snapshots);
  const saver = delayedSaver(store);
  const shown = (): FileDiff | undefined => {
    const uri = reviewUriOf(vscode.window.tabGroups.activeTabGroup.activeTab);
    return uri && review.diffs.find((diff) => diff.owns(uri));
  };
  const review = reviewsOf(editor).open({
    id: request.id,
    title: request.title,
    wording: 'accept',
    files: files.map((file) => ({
      ...file,
      before: storedText(host, file.before),
      after: storedText(host, file.after),
    })),
    drafts: earlierDrafts(store),
    onDrafts: saver.save,
    finish: (outcomes) => answer(editor, request, files, outcomes, shown),
  });
  return {
    review,
    save: saver.flush,
    close() {
      saver.flush();
      return review.close();
    },
  };
}

function earlierDrafts(store: DraftStore): Draft[] | undefined {
  try {
    return store.read();
  } catch (error) {
    void vscode.window.showWarningMessage(`${messageOf(error)} The review starts again from the proposal.`);
    return undefined;
  }
}

/** Typing would otherwise store a copy of the file for each key. */
function delayedSaver(store: DraftStore): { save: (drafts: Draft[]) => void; flush: () => void } {
  let waiting: Draft[] | undefined;
  let timer: NodeJS.Timeout | undefined;
  let warned = false;
  function flush(): void {
    try {
      if (waiting) store.write(waiting);
    } catch (error) {
      if (!warned) void vscode.window.showWarningMessage(`${messageOf(error)} A reload would start this review again.`);
      warned = true;
    }
    waiting = undefined;
  }
  return {
    flush,
    save(drafts) {
      waiting = drafts;
      if (!timer) flush();
      clearTimeout(timer);
      timer = setTimeout(() => {
        flush();
        timer = undefined;
      }, SAVE_DELAY_MS);
    },
  };
}

/** Whatever would stop the write is found first, while the proposal can still be kept. */
async function answer(
  editor: Editor,
  request: ApprovalRequest,
  files: readonly ProposedFile[],
  outcomes: Outcome[],
  shown: () => FileDiff | undefined,
): Promise<boolean | 'reopen'> {
  const { host, chat } = editor;
  if (outcomes.every(({ verdict }) => verdict === 'rejected')) {
    const reasons = outcomes.flatMap(({ file, reasons: given }) =>
      given.map(({ text }) => (outcomes.length > 1 ? `${file.name}: ${text}` : text)),
    );
    chat.answer(request.id, { kind: 'reject', reason: reasons.join(' / ') || undefined });
    return true;
  }
  const review = outcomes.map((outcome): FileReview => ({
    path: outcome.file.path,
    verdict: outcome.verdict,
    after: outcome.verdict === 'partly' ? host.snapshots.put(outcome.text ?? '') : undefined,
    remarks: remarksOn(outcome, host.redactor),
  }));
  let writes;
  try {
    writes = await planWrites(host, files, review);
    await host.workspace.check(writes);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    void reportObstacle(editor, request, error);
    return 'reopen';
  }
  const unsaved = writes.filter((write) => write.unsaved).map(({ file }) => file.name);
  if (unsaved.length && !(await confirmSaving(unsaved))) return false;

  await giveWay(shown(), writes);
  chat.answer(request.id, { kind: 'allow', scope: 'once', review });
  return true;
}

/** The diff gives way to its file, where the edit lands as one undo step and a language server checks it. */
async function giveWay(diff: FileDiff | undefined, writes: readonly FileWrite[]): Promise<void> {
  const write = writes.find(({ path, after }) => path === diff?.file.path && after !== undefined);
  if (!write) return;
  const line = diff?.editor()?.selection.active.line ?? 0;
  if (write.before === undefined || write.from) showOnceWritten(write.path);
  else await showFile(write.path, line);
}

async function confirmSaving(names: string[]): Promise<boolean> {
  const message = `Accepting also saves your unsaved changes in ${names.join(', ')}.`;
  return (await vscode.window.showWarningMessage(message, { modal: true }, 'Accept and Save')) !== undefined;
}

async function reportObstacle({ chat }: Editor, request: ApprovalRequest, { message }: Refusal): Promise<void> {
  const choice = await vscode.window.showWarningMessage(
    `${message} The proposal is kept.`,
    'Reject and Tell the Model',
  );
  if (choice) chat.answer(request.id, { kind: 'reject', reason: message });
}
