// A checkpoint around each call that may write. An edit names its files; for anything else the workspace is scanned.
import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { unlessAborted } from '../common/async';
import { messageOf, Refusal, StorageError } from '../common/errors';
import type { Gap } from '../protocol/changes';
import type { Checkpoints } from '../protocol/checkpoints';
import type { Effect } from '../protocol/effects';
import type { Environment } from '../protocol/environment';
import type { Journal } from '../protocol/journal';
import type { CallScope } from '../protocol/tool';
import type { Workspace } from '../protocol/workspace';
import { workspaceHome } from '../store/home';
import { savedVersionIfAny } from '../versions/files';
import { tidy } from '../versions/quota';
import { snapshotFolders, type Snapshots } from '../versions/snapshots';
import { outermost, realPath } from '../workspace/paths';
import { MB } from './coverage';
import type { Fingerprints, Query } from './fingerprint';
import { describeGaps, nameGap } from './gaps';
import { watchNamed } from './named-files';
import { notePath, recoverOpenCalls } from './open-calls';
import { asForeign, cannotHaveWritten, withoutForeign, type ForeignWrite } from './origin';
import { record } from './record';
import { movedRefs, readRefs } from './refs';
import type { Note, Survey } from './tracker';
import { trackerThread } from './tracker-thread';
import type { Difference } from './tree';

const DEFAULT_QUOTA_MB = 2048;
const SAVE_WAIT_MS = 3000;

export interface WorkspaceCheckpoints extends Checkpoints {
  /** Takes the baseline in the background, so that the first command need not wait for it. */
  prepare(): void;
  /** Logs the changes of calls that a crash cut short. Throws a `StorageError` while they run in another process. */
  recover(journal: Journal): void;
  /** Surveys the files as they are now. */
  fingerprints(query: Query): Promise<Fingerprints>;
  /** Announces a write by the user. The result is called once it is done. A `late` one has been made already. */
  userWrites(path: string, options?: { late: boolean }): () => void;
}

interface Needs extends Environment {
  workspace: Workspace;
  snapshots: Snapshots;
  shell?: { jobs(): readonly Job[] };
}

interface Job {
  label: { conversation: string; callId: string };
  alive: boolean;
  gone: Promise<unknown>;
}

/** A stretch of time between two scans: a call, or the `job` that it left running. */
interface Span {
  foreign: ForeignWrite[];
  writing: Promise<void>[];
  overlapped: boolean;
  job?: boolean;
}

export function openCheckpoints(needs: Needs): WorkspaceCheckpoints {
  const { home, assets, settings } = needs;
  const baseline = path.join(snapshotFolders(home).baselines, `${path.basename(workspaceHome(needs))}.json`);
  const tracker = trackerThread(assets, { home: realPath(home), baseline });
  const spans = new Set<Span>();
  const followed = new Set<Promise<unknown>>();
  let close = (): void => undefined;
  const closing = new Promise<void>((resolve) => (close = resolve));
  /** The notes of this process's own calls, which need no recovery. */
  const notes = new Set<string>();
  let lastId = 0;
  let editedBytes = 0;

  function survey(thorough = false): Survey {
    const roots = outermost(needs.roots.map((root) => root.path));
    const quota = settings.read('undo.maxStorageMB', z.number().min(1)).user ?? DEFAULT_QUOTA_MB;
    return { roots, quota: quota * MB, thorough };
  }

  function userWrites(target: string, { late = false } = {}): () => void {
    // A call may begin before the write is done.
    if (!spans.size) return late ? () => undefined : () => userWrites(target, { late: true })();
    const write: ForeignWrite = { path: target, from: late ? undefined : savedVersionIfAny(needs, target) };
    let done = (): void => undefined;
    const written = new Promise<void>((resolve) => (done = resolve));
    for (const span of spans) {
      span.foreign.push(write);
      span.writing.push(written);
    }
    return () => {
      write.to = savedVersionIfAny(needs, target);
      done();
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

  /** Opens a span. The result closes it, and tells what changed in it but for the writes of others. */
  async function open(span: Span, signal: AbortSignal, note?: Note): Promise<() => Promise<Difference>> {
    const checkpoint = ++lastId;
    spans.add(span);
    try {
      await unlessAborted(tracker.ask({ kind: 'begin', survey: survey(), checkpoint, note }), signal);
    } catch (error) {
      spans.delete(span);
      tracker.ask({ kind: 'forget', checkpoint, note }).catch(() => undefined);
      if (signal.aborted) throw new Refusal('interrupted', 'The user stopped the turn. Nothing was done.');
      throw new StorageError(`No checkpoint, so the call did not run: ${messageOf(error)}`);
    }
    return async () => {
      const found = await tracker.ask({ kind: 'end', survey: survey(), checkpoint }).finally(() => spans.delete(span));
      return { ...found, files: withoutForeign(found.files, span.foreign, (file) => savedVersionIfAny(needs, file)) };
    };
  }

  async function aroundScan<T>(call: CallScope, effects: readonly Effect[], action: () => Promise<T>): Promise<T> {
    const others = [...spans].filter((other) => !other.job);
    const span: Span = { foreign: [], writing: [], overlapped: others.length > 0 };
    for (const other of others) other.overlapped = true;
    const risks = effects.flatMap((effect) => (effect.kind === 'command' ? [effect.risk] : []));
    const note = { file: notePath(call.journal, randomUUID()), callId: call.callId };
    notes.add(note.file);
    const finish = await open(span, call.signal, note);
    const refs = risks.some((risk) => risk.writesGit) ? readRefs(needs.roots[0].path) : undefined;
    try {
      return await action();
    } finally {
      // The editor reports a save a moment after it is on the disk, and never reports one that failed.
      if (span.writing.length) await Promise.race([Promise.all(span.writing), sleep(SAVE_WAIT_MS, 0, { ref: false })]);
      const gaps: Gap[] = refs ? movedRefs(refs, readRefs(needs.roots[0].path)) : [];
      const job = jobOf(call);
      const earlier = [...spans].filter((other) => other.job);
      // Both orders reach the tracker together, so that the job's span begins where the call's ends.
      const finishing = finish();
      const following =
        job && open({ foreign: [], writing: [], overlapped: false, job: true }, new AbortController().signal);
      if (following) follow(call, job.gone, following);
      const found = await finishing.catch((error: unknown) => {
        gaps.push({ name: 'Whatever the call changed', reason: messageOf(error) });
        return { files: [], folders: [], uncovered: [] };
      });
      const files = found.files.map((file) => {
        if (span.overlapped) return { uncertain: 'another call was running at the same time', ...file };
        if (!cannotHaveWritten(effects, needs.roots, file.path)) return file;
        return { uncertain: 'the command does not name it, so another program may have changed it', ...file };
      });
      for (const other of earlier) other.foreign = other.foreign.concat(files.map(asForeign));
      record(needs, call, { ...found, files }, { gaps, build: risks.some((risk) => risk.class === 'build') });
      rmSync(note.file, { force: true });
      notes.delete(note.file);
    }
  }

  function jobOf({ journal, callId }: CallScope): Job | undefined {
    return needs.shell
      ?.jobs()
      .find(({ alive, label }) => alive && label.callId === callId && label.conversation === journal.id);
  }

  /** Logs, once a job has ended, what changed while it ran on. That can be hours, so none of it is certain. */
  function follow(call: CallScope, gone: Promise<unknown>, opening: Promise<() => Promise<Difference>>): void {
    const logged = Promise.all([opening, Promise.race([gone, closing])])
      .then(async ([finish]) => {
        const files = (await finish()).files
          .filter(({ ignored, after }) => !ignored || !after)
          .map((file) => ({ uncertain: 'it changed while a background job ran', ...file }));
        record(needs, call, { files, folders: [], uncovered: [] });
      })
      // The conversation may have been closed since, and then there is nowhere to log it.
      .catch(() => undefined)
      .finally(() => followed.delete(logged));
    followed.add(logged);
  }

  return {
    userWrites,
    fingerprints: (query) => tracker.ask({ kind: 'fingerprints', survey: survey(), query }),
    recover: (journal) => recoverOpenCalls(needs, journal, notes),
    async around(call, effects, action) {
      if (effects.some(({ kind }) => kind !== 'read')) recoverOpenCalls(needs, call.journal, notes);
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
      close();
      await Promise.all(followed);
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
