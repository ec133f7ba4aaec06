// Logs in one conversation what its commands, its jobs and its MCP tools change. The writer logs edits itself.
import { rmSync } from 'node:fs';
import { oneAtATime } from '../common/async';
import { messageOf, StorageError } from '../common/errors';
import type { Gap } from '../protocol/changes';
import type { Effect } from '../protocol/effects';
import type { Environment } from '../protocol/environment';
import type { Journal } from '../protocol/journal';
import type { CallOutcome, CallWrapper } from '../protocol/tool';
import { statOf } from '../workspace/file-state';
import { foldersAbove } from '../workspace/paths';
import type { Checkpoint, Checkpoints } from './checkpoints';
import { leftNotes, OpenNote, type LeftNote } from './open-calls';
import { DOUBTS } from './origin';
import { changeEvent } from './record';
import { movedRefs, readRefs } from './refs';
import type { Difference } from './tree';

const NOTHING: Difference = { files: [], folders: [], uncovered: [] };

export class CallCheckpoints {
  private readonly following = new Set<Promise<unknown>>();
  private readonly inTurn = oneAtATime();

  constructor(
    private readonly checkpoints: Checkpoints,
    private readonly roots: Environment['roots'],
    private readonly journal: Journal,
  ) {}

  readonly wrapper: CallWrapper = async ({ ownerCall: callId, signal }, effects, next) => {
    if (!effects.some(mayWriteAnywhere)) return next();
    await this.recover();
    const { command, risk } = effects.find((effect) => effect.kind === 'command') ?? {};
    const note = new OpenNote(this.journal.folder, { callId, began: Date.now(), command });
    const checkpoint = await this.checkpoints.take(note, signal);
    const refs = risk?.writesGit ? readRefs(this.roots[0].path) : undefined;
    let outcome: CallOutcome | undefined;
    try {
      return (outcome = await next());
    } finally {
      const gaps = refs ? movedRefs(refs, readRefs(this.roots[0].path)) : [];
      const gone = outcome?.job?.alive ? outcome.job.gone : undefined;
      const jobNote = gone && new OpenNote(this.journal.folder, { callId, began: Date.now(), job: true });
      const logged = this.log(note, checkpoint.end(jobNote), { gaps, build: risk?.class === 'build' });
      if (jobNote) this.follow(checkpoint, jobNote, Promise.allSettled([logged, gone]));
      await logged;
    }
  };

  /**
   * Logs the changes of calls and jobs that a crash cut short, or that could not be logged when they ended. Throws a
   * `StorageError` while another process runs the conversation, or when there is still no room.
   */
  recover(): Promise<void> {
    return this.inTurn(async () => {
      if (!leftNotes(this.journal.folder).length) return;
      const release = this.journal.hold();
      try {
        for (const note of leftNotes(this.journal.folder)) await this.recoverNote(note);
      } finally {
        release();
      }
    });
  }

  /** Resolves once the changes of the jobs that have been stopped are logged. */
  async drain(): Promise<void> {
    await Promise.all([...this.following, this.inTurn(() => Promise.resolve())]);
  }

  /** When the changes cannot be stored or logged, the note stays, and `recover` logs them later. */
  private async log(
    note: OpenNote,
    finding: Promise<Difference>,
    options: { gaps?: Gap[]; build?: boolean },
  ): Promise<void> {
    const endedAt = Date.now();
    try {
      const found = await finding;
      const event = changeEvent(this.roots, note.about.callId, note.about.job ? ofJob(found) : found, options);
      if (event) this.journal.append(event);
      note.remove();
    } catch (error) {
      note.leaveForLater(endedAt);
      const remedy = 'The checkpoint from before it is kept, and undo will use it once Belay can write again.';
      throw new StorageError(`The call ran, but what it changed could not be recorded. ${messageOf(error)} ${remedy}`);
    }
  }

  private follow(checkpoint: Checkpoint, note: OpenNote, gone: Promise<unknown>): void {
    const logged = gone
      .then(() => this.log(note, checkpoint.end(), {}))
      // Another process may be running the conversation by now. Its note has been left for later.
      .catch(() => undefined)
      .finally(() => this.following.delete(logged));
    this.following.add(logged);
  }

  private async recoverNote(note: LeftNote): Promise<void> {
    const { callId, began, job } = note.about;
    const found = await this.checkpoints.since(note).catch((error: unknown) => {
      throw new StorageError(`What an earlier call changed cannot be recorded yet. ${messageOf(error)}`);
    });
    const missing = !found ? 'some changes' : began === undefined ? 'new files' : undefined;
    const gaps = missing ? [{ name: missing, reason: DOUBTS.crash }] : [];
    const own = this.withoutLogged(callId, whileItRan(found ?? NOTHING, note));
    const event = changeEvent(this.roots, callId, job ? ofJob(own) : own, { gaps });
    if (event) this.journal.append(event);
    rmSync(note.file, { force: true });
  }

  /** Belay may have ended between logging the changes and removing the note. */
  private withoutLogged(callId: string, found: Difference): Difference {
    const logged = this.journal.events.flatMap((event) =>
      event.type === 'files_changed' && event.callId === callId ? [...event.files, ...(event.byproducts ?? [])] : [],
    );
    const key = ({ path, before, after }: Difference['files'][number]): string => `${before} ${after} ${path}`;
    const known = new Set(logged.map(key));
    return { ...found, files: found.files.filter((file) => !known.has(key(file))) };
  }
}

function mayWriteAnywhere(effect: Effect): boolean {
  if (effect.kind === 'command') return !effect.staged && (effect.risk.class !== 'read' || !effect.sandboxed);
  return effect.kind === 'mcp' && effect.risk !== 'read';
}

/** A job can run for hours, so none of what changed in that time is certain, and what it builds is left out. */
function ofJob({ files, folders }: Difference): Difference {
  const kept = files.filter(({ ignored, after }) => !ignored || !after);
  const holding = new Set(kept.flatMap(({ path }) => foldersAbove(path)));
  return {
    files: kept.map((file) => ({ ...file, uncertain: file.uncertain === DOUBTS.later ? file.uncertain : DOUBTS.job })),
    folders: folders.filter(({ path, change }) => change === 'create' && holding.has(path)),
    uncovered: [],
  };
}

/**
 * Anyone may have changed the files since the note was left. What appeared later is not the call's at all, and a change
 * is certain only if Belay saw the call end and the file has not been touched since.
 */
function whileItRan({ files, folders, uncovered }: Difference, { about, ended, until }: LeftNote): Difference {
  const inTime = (target: string): boolean => {
    const changedAt = [target, ...foldersAbove(target)].map(statOf).find(Boolean)?.ctimeMs ?? Infinity;
    return about.began !== undefined && changedAt <= until;
  };
  const doubtAbout = ({ path, after, uncertain }: Difference['files'][number]): string | undefined => {
    // A deletion has only its folder's time, which any later file there changes too.
    if (about.began !== undefined && after && !inTime(path)) return DOUBTS.later;
    return ended && inTime(path) ? uncertain : DOUBTS.crash;
  };
  return {
    files: files
      .filter(({ path, before }) => before ?? inTime(path))
      .map((file) => ({ ...file, uncertain: doubtAbout(file) })),
    folders: folders.filter(({ path }) => inTime(path)),
    uncovered: uncovered.filter(({ path }) => inTime(path)),
  };
}
