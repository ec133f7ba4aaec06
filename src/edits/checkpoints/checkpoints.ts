// A checkpoint around each call that may write. An edit names its files; for anything else the workspace is scanned.
import path from 'node:path';
import * as z from 'zod';
import type { Gap } from '../../protocol/changes';
import type { Checkpoints } from '../../protocol/checkpoints';
import type { Effect } from '../../protocol/effects';
import type { Environment } from '../../protocol/environment';
import { messageOf, StorageError } from '../../protocol/errors';
import { Refusal } from '../../protocol/results';
import type { CallScope } from '../../protocol/tool';
import type { Workspace } from '../../protocol/workspace';
import { workspaceHome } from '../../store/home';
import { displayPath, isInside, realPath } from '../../workspace/paths';
import { snapshotFolders, type Snapshots } from '../snapshots';
import { MB } from './coverage';
import { describeGaps, nameGap } from './gaps';
import { watchNamed } from './named-files';
import { cannotHaveWritten, withoutForeign, type ForeignWrite } from './origin';
import { tidy } from './quota';
import { movedRefs, readRefs } from './refs';
import type { Survey } from './tracker';
import { trackerThread } from './tracker-thread';
import type { Difference } from './tree';
import { savedVersionIfAny } from './versions';

const DEFAULT_QUOTA_MB = 2048;

export interface WorkspaceCheckpoints extends Checkpoints {
  /** Takes the baseline in the background, so that the first command need not wait for it. */
  prepare(): void;
  /** Announces a write by the user. The result is called once it is done. A `late` one has been made already. */
  userWrites(path: string, options?: { late: boolean }): () => void;
}

interface Needs extends Environment {
  workspace: Workspace;
  snapshots: Snapshots;
}

/** A scanned call that is under way. */
interface Span {
  foreign: ForeignWrite[];
  overlapped: boolean;
}

export function openCheckpoints(needs: Needs): WorkspaceCheckpoints {
  const { home, assets, settings } = needs;
  const baseline = path.join(snapshotFolders(home).baselines, `${path.basename(workspaceHome(needs))}.json`);
  const tracker = trackerThread(assets, { home: realPath(home), baseline });
  const spans = new Set<Span>();
  let lastId = 0;
  let editedBytes = 0;

  function survey(thorough = false): Survey {
    const all = needs.roots.map((root) => root.path);
    const roots = all.filter((root) => !all.some((outer) => outer !== root && isInside(outer, root)));
    const quota = settings.read('undo.maxStorageMB', z.number().min(1)).user ?? DEFAULT_QUOTA_MB;
    return { roots, quota: quota * MB, thorough };
  }

  function userWrites(target: string, { late = false } = {}): () => void {
    if (!spans.size) return () => undefined;
    const write: ForeignWrite = { path: target, from: late ? undefined : savedVersionIfAny(needs, target) };
    for (const span of spans) span.foreign.push(write);
    return () => {
      write.to = savedVersionIfAny(needs, target);
    };
  }

  async function aroundEdit<T>(call: CallScope, paths: string[], action: () => Promise<T>): Promise<T> {
    const finish = await watchNamed(needs, paths);
    const written = paths.map((target) => userWrites(target));
    try {
      return await action();
    } finally {
      for (const done of written) done();
      const { bytes, ...difference } = finish();
      editedBytes += bytes;
      record(needs, call, difference);
    }
  }

  async function aroundScan<T>(call: CallScope, effects: readonly Effect[], action: () => Promise<T>): Promise<T> {
    const checkpoint = ++lastId;
    const span: Span = { foreign: [], overlapped: spans.size > 0 };
    for (const other of spans) other.overlapped = true;
    const risks = effects.flatMap((effect) => (effect.kind === 'command' ? [effect.risk] : []));
    spans.add(span);
    try {
      await unlessStopped(call.signal, tracker.ask({ kind: 'begin', survey: survey(), checkpoint }));
    } catch (error) {
      spans.delete(span);
      tracker.ask({ kind: 'forget', checkpoint }).catch(() => undefined);
      throw error;
    }
    const refs = risks.some((risk) => risk.writesGit) ? readRefs(needs.roots[0].path) : undefined;
    try {
      return await action();
    } finally {
      const gaps: Gap[] = refs ? movedRefs(refs, readRefs(needs.roots[0].path)) : [];
      const found = await tracker.ask({ kind: 'end', survey: survey(), checkpoint }).catch((error: unknown) => {
        gaps.push({ name: 'Whatever the call changed', reason: messageOf(error) });
        return { files: [], folders: [], uncovered: [] };
      });
      spans.delete(span);
      const files = withoutForeign(found.files, span.foreign, (file) => savedVersionIfAny(needs, file)).map((file) => {
        if (span.overlapped) return { uncertain: 'another call was running at the same time', ...file };
        if (!cannotHaveWritten(effects, needs.roots, file.path)) return file;
        return { uncertain: 'the command does not name it, so another program may have changed it', ...file };
      });
      const build = risks.some((risk) => risk.class === 'build');
      record(needs, call, { ...found, files }, { gaps, build });
    }
  }

  return {
    userWrites,
    around(call, effects, action) {
      if (effects.some(mayWriteAnywhere)) return aroundScan(call, effects, action);
      const paths = effects.flatMap((effect) => (effect.kind === 'edit' ? [effect.path] : []));
      return paths.length ? aroundEdit(call, [...new Set(paths)], action) : action();
    },
    prepare() {
      // A failure here comes again, and is reported, when a call needs the baseline.
      tracker.ask({ kind: 'begin', survey: survey(true) }).catch(() => undefined);
    },
    async gaps(effects) {
      const command = effects.find((effect) => effect.kind === 'command');
      if (command?.risk.class !== 'destructive') return [];
      try {
        const found = await tracker.ask({ kind: 'gaps', survey: survey(true) });
        const phrases = describeGaps(found.map((gap) => nameGap(needs.roots, gap)));
        return [...phrases, 'anything outside the workspace'].map((phrase) => `Undo does not cover ${phrase}.`);
      } catch (error) {
        return [`Belay cannot take a checkpoint: ${messageOf(error)}`];
      }
    },
    async close() {
      await tracker.close();
      try {
        if (editedBytes) tidy(home, survey().quota, editedBytes, () => new Set());
      } catch (error) {
        // Only the bookkeeping is lost, and the next sweep counts everything again.
        if (!(error instanceof StorageError)) throw error;
      }
      editedBytes = 0;
    },
  };
}

function mayWriteAnywhere(effect: Effect): boolean {
  if (effect.kind === 'command') return effect.risk.class !== 'read' || !effect.sandboxed;
  return effect.kind === 'mcp' && effect.risk !== 'read';
}

/** A call that could not be undone does not run. */
function unlessStopped(signal: AbortSignal, checkpoint: Promise<unknown>): Promise<void> {
  return new Promise((resolve, reject) => {
    const stop = (): void => reject(new Refusal('interrupted', 'The user stopped the turn. Nothing was done.'));
    if (signal.aborted) stop();
    signal.addEventListener('abort', stop);
    void checkpoint
      .then(
        () => resolve(),
        (error: unknown) => reject(new StorageError(`No checkpoint, so the call did not run: ${messageOf(error)}`)),
      )
      .finally(() => signal.removeEventListener('abort', stop));
  });
}

function record(
  { roots }: Needs,
  { journal, callId }: CallScope,
  found: Difference,
  { gaps = [], build = false }: { gaps?: Gap[]; build?: boolean } = {},
): void {
  const all = found.files.map((file) => ({ ...file, name: displayPath(roots, file.path) }));
  const byproducts = all.filter((file) => build && file.ignored);
  const uncovered = [...found.uncovered.map((gap) => nameGap(roots, gap)), ...gaps];
  if (!all.length && !found.folders.length && !uncovered.length) return;
  journal.append({
    type: 'files_changed',
    callId,
    files: all.filter((file) => !(build && file.ignored)),
    ...(byproducts.length > 0 && { byproducts }),
    ...(found.folders.length > 0 && { folders: found.folders }),
    ...(uncovered.length > 0 && { uncovered }),
  });
}
