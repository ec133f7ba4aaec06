// Carries out a plan and logs it, so that it can itself be undone.
import { mkdirSync, rmdirSync } from 'node:fs';
import path from 'node:path';
import { t } from '@vscode/l10n';
import { listNames } from '../common/text';
import type { ChangedFile } from '../protocol/changes';
import type { Journal } from '../protocol/journal';
import { linesOf } from '../versions/endings';
import { decode, reasonOf, replaceVersion, requireReachable, savedVersion, type Files } from '../versions/files';
import { diffLines } from '../versions/hunks';
import { describeGaps } from './gaps';
import type { Plan, Step } from './plan';
import { remnantsAfter } from './remnants';

export interface Restored {
  done: Step[];
  /** What stays as it is. `held` is set where the user could still pick it. */
  left: (Plan['blocked'][number] & Pick<Step, 'held' | 'ignored'>)[];
}

export const unheld = (step: Step): boolean => !step.held;

/** Throws a `StorageError`, before it changes anything, while another process is running the conversation. */
export async function restore(
  files: Files,
  journal: Journal,
  plan: Plan,
  picked: (step: Step) => boolean = unheld,
): Promise<Restored> {
  const release = journal.hold();
  try {
    const { done, left } = await carryOut(files, plan, picked);
    if (done.length || !left.length) {
      const { calls, redo } = plan;
      const event = { calls, redo, files: done.map(logged), left: left.map((file) => file.path) };
      const remnants = calls.length ? undefined : await remnantsAfter(files, journal.events, done, redo);
      journal.append({ type: 'files_restored', ...event, remnants }, { durable: true });
    }
    if (done.length) {
      const named = plan.calls.length ? done : await Promise.all(done.map((step) => withLines(files, step)));
      journal.append({ type: 'notice', to: 'model', text: tellModel(plan, named, left) });
    }
    return { done, left };
  } finally {
    release();
  }
}

/** Removals come first, since a file may take the place of a folder, and a folder that of a file. */
async function carryOut(files: Files, plan: Plan, picked: (step: Step) => boolean): Promise<Restored> {
  const result: Restored = { done: [], left: [...plan.blocked] };
  const take = async (step: Step): Promise<void> => {
    const { path, name, held, ignored } = step;
    if (!picked(step)) {
      result.left.push({ path, name, held, ignored, reason: held?.reason ?? 'not picked' });
      return;
    }
    try {
      const { before, after, afterMode, unsaved, linked } = step;
      const now = savedVersion(files, path);
      // A hard link may have brought this file along already. A buffer's text is checked as it is written.
      if (!unsaved && now.hash !== before && now.hash !== after) throw new Error('it changed a moment ago');
      const from = unsaved ? { ...now, hash: before } : now;
      await replaceVersion(files, path, { from, to: { hash: after, mode: afterMode }, unsaved, unlink: linked });
      result.done.push(step);
    } catch (error) {
      result.left.push({ path, name, reason: reasonOf(error) });
    }
  };
  for (const step of plan.steps) if (!step.after) await take(step);
  const folders = plan.folders.toSorted((a, b) => a.path.length - b.path.length);
  for (const { path: folder } of folders.filter(({ change }) => change === 'delete').reverse()) {
    changeFolder(files, folder, () => rmdirSync(folder));
  }
  for (const { path: folder, mode } of folders.filter(({ change }) => change === 'create')) {
    changeFolder(files, folder, () => mkdirSync(folder, { recursive: true, mode: (mode & 0o777) | 0o700 }));
  }
  for (const step of plan.steps) if (step.after) await take(step);
  return result;
}

function changeFolder(files: Files, folder: string, change: () => void): void {
  try {
    requireReachable(files, path.join(folder, '_'));
    change();
  } catch {
    // A folder that is not empty stays. Where one cannot be made, the files that belong in it say why.
  }
}

function logged({ path, name, before, after, beforeMode, afterMode, ignored }: Step): ChangedFile {
  return { path, name, before, after, beforeMode, afterMode, ignored };
}

/** For single hunks, where the name alone would say that the whole file went back. */
async function withLines(files: Files, step: Step): Promise<Step> {
  if (!step.before || !step.after) return step;
  const [was, is] = await Promise.all([step.before, step.after].map((hash) => decode(files, step.path, hash)));
  const lines = was && is ? diffLines(linesOf(was.text), linesOf(is.text)).map((hunk) => `${hunk.newStart + 1}`) : [];
  if (!lines.length) return step;
  return { ...step, name: `${step.name} (only at ${lines.length > 1 ? 'lines' : 'line'} ${listNames(lines, 20)})` };
}

function tellModel({ redo }: Plan, done: readonly Step[], left: Restored['left']): string {
  const lead = redo
    ? 'The user brought back file changes that they had undone.'
    : 'The user undid earlier file changes.';
  const groups = [
    ['Restored', done.filter((step) => step.after)],
    ['Removed', done.filter((step) => !step.after)],
    ['Left as they were', left],
  ] as const;
  const lists = groups.flatMap(([label, files]) => {
    const names = files.map((file) => file.name);
    return names.length ? `${label}: ${listNames(names, 20)}.` : [];
  });
  return [lead, ...lists].join(' ');
}

/** What undo could not do, as sentences for the user. */
export function shortfalls({ uncovered }: Pick<Plan, 'uncovered'>, left: Restored['left']): string[] {
  return [
    ...describeGaps(left).map((phrase) => t('Left as it is: {0}.', phrase)),
    ...describeGaps(uncovered).map((phrase) => t('Not covered by undo: {0}.', phrase)),
  ];
}
