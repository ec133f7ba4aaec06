// Writes staged changes to the user's files. The plan is stored first, so that a crash is followed by the rest of it.
import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { utimes } from 'node:fs/promises';
import * as z from 'zod';
import { Refusal, StorageError } from '../common/errors';
import { listNames } from '../common/text';
import type { Journal } from '../protocol/journal';
import type { Applied } from '../protocol/staging';
import { stateFile, type StateFile } from '../store/files';
import { changeOf } from '../undo/origin';
import { record } from '../undo/record';
import type { Difference } from '../undo/tree';
import { reasonOf } from '../versions/files';
import { isFolder, same, type Version } from '../versions/version';
import { displayPath, isBelow } from '../workspace/paths';
import { Output } from './layer';
import { APPLY_PREFIX, type StagingNeeds } from './needs';
import { applyOutput } from './outputs';
import { inOrder, perform, rollBack, setFolderMode, Step } from './steps';
import type { Mirror } from './upper';

const Plan = z.object({
  callId: z.string(),
  steps: z.array(Step),
  outputs: z.array(Output.extend({ removals: z.array(z.string()) })),
});
type Plan = z.infer<typeof Plan>;

interface Site extends Mirror {
  needs: StagingNeeds;
  journal: () => Journal;
}

export type Outcome = Omit<Applied, 'complete'>;

function planFile({ layer }: Site): StateFile<Plan> {
  return stateFile(layer.applyFile, 1, Plan);
}

/** Throws a `Refusal` when a file cannot be written, after putting back those that were. */
export function apply(site: Site, steps: Step[], outputs: Plan['outputs']): Promise<Outcome> {
  site.layer.save();
  planFile(site).write({ callId: APPLY_PREFIX + randomBytes(6).toString('hex'), steps, outputs });
  return finishApply(site, { interrupted: false });
}

/** Finishes an apply that a crash cut short, if there is one. The user is told of a file that cannot be written. */
export async function recoverApply(site: Site, notify: () => void): Promise<void> {
  if (!site.layer.applying) return;
  site.layer.load();
  site.upper.load();
  const journal = site.journal();
  const release = journal.hold();
  try {
    await finishApply(site, { interrupted: true });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    journal.append({ type: 'notice', to: 'user', text: error.message });
  } finally {
    release();
    notify();
  }
}

async function finishApply(site: Site, { interrupted }: { interrupted: boolean }): Promise<Outcome> {
  const { layer, needs } = site;
  const plan = planFile(site).read();
  if (!plan) return { applied: [], left: [] };
  const name = (target: string): string => displayPath(needs.roots, target);
  const forget = (): void => rmSync(layer.applyFile, { force: true });
  const left: Outcome['left'] = [];
  const leave = (target: string, reason: string): void => void left.push({ path: target, name: name(target), reason });
  const done: Step[] = [];

  const found: Difference = { files: [], folders: [], uncovered: [] };
  const kept: string[] = [];
  const move = (output: Plan['outputs'][number]): boolean => {
    try {
      kept.push(...applyOutput(site, needs, output, found));
      return true;
    } catch (error) {
      if (error instanceof StorageError) throw error;
      leave(output.path, `Not all of it could be written: ${reasonOf(error)}.`);
      return false;
    }
  };
  // Outputs are not rolled back, so they go last, but for those in a folder that a file replaces.
  const replaced = plan.steps.filter(({ from, to }) => isFolder(from) && to?.hash);
  const isInTheWay = (output: Output): boolean =>
    replaced.some((step) => step.path === output.path || isBelow(step.path, output.path));
  const moved = plan.outputs.filter((output) => isInTheWay(output) && move(output));

  const ordered = inOrder(plan.steps);
  for (const step of ordered) {
    try {
      const state = await perform(site, step, interrupted);
      if (state === 'done') done.push(step);
      if (state === 'moved') leave(step.path, 'It changed a moment ago.');
    } catch (error) {
      const stuck = await rollBack(site, interrupted ? ordered : [...done, step]);
      forget();
      const outcome = stuck.length
        ? `These could not be put back: ${listNames(stuck.map(name))}.`
        : 'No file was changed.';
      throw new Refusal(
        'write_failed',
        `${name(step.path)} cannot be written: ${reasonOf(error)}. ${outcome} All is still staged.`,
      );
    }
  }

  moved.push(...plan.outputs.filter((output) => !isInTheWay(output) && move(output)));
  if (interrupted)
    for (const output of moved) found.uncovered.push({ ...output, ignored: true, reason: 'its apply was interrupted' });
  // A folder that held outputs is empty only now.
  for (const step of ordered.filter((each) => isFolder(each.from) && !each.to && !done.includes(each))) {
    if ((await perform(site, step, interrupted).catch(() => undefined)) === 'done') done.push(step);
  }
  for (const { path: target, to } of done.toReversed()) if (to && isFolder(to)) setFolderMode(target, to.mode);
  if (moved.length) await touchRejected(site);

  const journal = site.journal();
  if (!journal.events.some((event) => event.type === 'files_changed' && event.callId === plan.callId)) {
    log(site, plan.callId, done, found);
    const notices = [
      interrupted && 'An apply of staged changes was interrupted. It has now been finished, and can be undone.',
      kept.length > 0 && `You changed these after a command did, so yours were kept: ${listNames(kept.map(name))}.`,
    ];
    for (const text of notices) if (text) journal.append({ type: 'notice', to: 'user', text });
  }
  const finished = new Set(done);
  const open = new Set(ordered.flatMap((step) => (finished.has(step) ? [] : step.path)));
  const completed = plan.steps.filter((step) => !open.has(step.path));
  for (const { path: target, from, to } of completed) {
    const entry = layer.entries.get(target);
    if (entry && same(entry.base, from)) layer.set({ ...entry, base: to });
  }
  for (const output of moved) layer.outputs.delete(output.path);
  layer.save();
  forget();
  const written = completed.filter(({ from, to }) => from?.hash ?? to?.hash);
  const applied = [...(written.length ? written : completed), ...moved].map((each) => name(each.path)).sort();
  return { applied, left, ...(applied.length > 0 && { callId: plan.callId }) };
}

/** An output may have been built from a change that was then rejected. As after an undo, that file is now the newer. */
async function touchRejected({ layer, upper, originals }: Site): Promise<void> {
  const unsaved = originals.files.workspace.unsaved();
  for (const target of upper.known.keys()) {
    if (layer.entries.has(target) || unsaved.has(target) || !originals.stat(target)?.isFile()) continue;
    await utimes(target, new Date(), new Date()).catch(() => undefined);
  }
}

/** As a call's changes, which undo can take back, and which need no second review. */
function log(
  { needs, layer, originals, journal }: Site,
  callId: string,
  done: readonly Step[],
  outputs: Difference,
): void {
  const snapshot = (version: Version | undefined): Partial<Version> =>
    originals.isStored(version) ? { ...version, hash: needs.snapshots.keep(layer.content.get(version.hash)) } : {};
  const files = done
    .filter(({ from, to }) => from?.hash ?? to?.hash)
    .map(({ path: target, from, to }) => changeOf(target, snapshot(from), snapshot(to)));
  const folders = done.flatMap(({ path: target, from, to }): Difference['folders'] => {
    const folder = from && to ? undefined : (from ?? to);
    return folder && isFolder(folder) ? [{ path: target, change: to ? 'create' : 'delete', mode: folder.mode }] : [];
  });
  const all = { ...outputs, files: [...files, ...outputs.files], folders: [...folders, ...outputs.folders] };
  record(needs, { journal: journal(), callId }, all, { build: true });
  const paths = files.map((file) => file.path);
  journal().append({ type: 'changes_reviewed', calls: [callId], paths }, { durable: true });
}
