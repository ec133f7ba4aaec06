// The one way in which Belay changes the user's files: edits, patches, undo and the apply of staged work all come here.
//
// A set of writes counts once its event is in the conversation's log. Until then its plan lies in Belay's home, and if
// the process fails or is killed, whoever writes next takes the writes back.
import { existsSync, rmSync } from 'node:fs';
import path from 'node:path';
import { oneAtATime } from '../common/async';
import { codeOf, isDiskFull, reasonOf, Refusal, StorageError } from '../common/errors';
import { listNames } from '../common/text';
import type { Event } from '../protocol/events';
import type { Journal } from '../protocol/journal';
import { claimWhenFree } from '../store/lock';
import { Log, LOG_FILE } from '../store/log';
import { mountedFiles } from '../store/postings';
import { displayPath, rootOf } from '../workspace/paths';
import type { FileVersions } from './file-versions';
import type { Write } from './put';
import { isFolder, netChanges, type Change } from './version';
import { newWriteId, openPlans, planFile, planPath, recordWrites, writesFolder, type Plan } from './write-log';
import { ChangedMeanwhile, withFolders, Writes } from './writes';

type ChangeEvent = Extract<Event, { type: 'files_changed' | 'files_restored' }>;

export interface Transaction {
  kind: Plan['kind'];
  /** The writes, in order, with their content in the snapshots. No other Belay process writes from here to the end. */
  plan(): Promise<readonly Write[]> | readonly Write[];
  /** Whether the others go on after this write has failed. Otherwise all are taken back. */
  goesOnAfter?(error: unknown): boolean;
  /** The event that records the outcome, if there is anything to record. */
  event(outcome: Outcome): Promise<ChangeEvent | undefined> | ChangeEvent | undefined;
}

export interface Outcome {
  /** One for each path that is different now. */
  changes: Change[];
  /** Why each path that was left as it is could not be written. A folder that is not empty is always left. */
  failed: Map<string, unknown>;
}

/** Writes that a crash cut short, and that have been taken back. */
export interface Interrupted extends Pick<Plan, 'conversation' | 'kind'> {
  /** For the user. */
  message: string;
}

export class Writer {
  private readonly inTurn = oneAtATime();

  /** `versions` keeps its content in the snapshots. */
  constructor(
    private readonly home: string,
    readonly versions: FileVersions,
  ) {}

  /**
   * Throws a `Refusal` when a file cannot be written, and a `StorageError` when Belay's own records cannot. Its message
   * says whether every file is as it was.
   */
  async write(journal: Journal, transaction: Transaction): Promise<Outcome> {
    const outcome = await this.locked(async () => {
      await this.takeBackInterrupted(journal);
      return this.transact(journal, transaction);
    });
    await this.versions.workspace.written?.(outcome.changes.map((change) => change.path));
    return outcome;
  }

  /** Takes back what a crash left half written in this workspace. `journal` is a log that this process has open. */
  async recover(journal?: Journal): Promise<Interrupted[]> {
    return this.ownPlans().length ? this.locked(() => this.takeBackInterrupted(journal)) : [];
  }

  private locked<T>(action: () => Promise<T>): Promise<T> {
    return this.inTurn(async () => {
      const release = await claimWhenFree(writesFolder(this.home));
      try {
        return await action();
      } finally {
        release();
      }
    });
  }

  private async transact(journal: Journal, transaction: Transaction): Promise<Outcome> {
    const work = new Writes(this.versions, mountedFiles(this.home));
    const plan: Plan = { id: newWriteId(), conversation: journal.folder, kind: transaction.kind, writes: [] };
    const begun: Write[] = [];
    let stuck = new Map<string, unknown>();
    try {
      plan.writes = withFolders(this.versions, await transaction.plan());
      planFile(planPath(this.home, plan.id)).write(plan);
      const outcome = await this.makeAll(work, plan.writes, transaction, begun);
      const event = await transaction.event(outcome);
      if (event) journal.append({ ...event, write: plan.id }, { durable: true });
      return outcome;
    } catch (error) {
      stuck = await work.takeBack(begun);
      const state = stuck.size ? this.describeStuck(stuck) : 'No file was changed.';
      if (error instanceof StorageError) throw new StorageError(`${error.message} ${state}`, { cause: error });
      throw error instanceof Refusal && plan.writes.length
        ? new Refusal(error.code, `${error.message} ${state}`)
        : error;
    } finally {
      this.close(plan, work, stuck);
    }
  }

  /** Keeps in `begun` the writes that may have changed something. */
  private async makeAll(work: Writes, writes: Write[], transaction: Transaction, begun: Write[]): Promise<Outcome> {
    const changes: Change[] = [];
    const failed = new Map<string, unknown>();
    for (const write of writes) {
      const before = work.attempts;
      try {
        const to = await work.make(write);
        changes.push({ path: write.path, from: write.from, to });
        if (work.attempts > before) begun.push({ ...write, to });
      } catch (error) {
        const stuck = work.attempts > before ? await work.takeBack([write]) : undefined;
        const notEmpty = isFolder(write.from) && codeOf(error) === 'ENOTEMPTY';
        if (!stuck?.size && (notEmpty || transaction.goesOnAfter?.(error))) {
          failed.set(write.path, failed.get(write.path) ?? error);
          continue;
        }
        if (stuck?.size) begun.push(write);
        const code =
          error instanceof ChangedMeanwhile ? 'file_changed' : error instanceof Refusal ? error.code : 'write_failed';
        throw new Refusal(code, `${this.nameOf(write.path)} cannot be written: ${reasonOf(error)}.`);
      }
    }
    work.setFolderModes(writes.filter((write) => !failed.has(write.path)));
    return { changes: netChanges(changes), failed };
  }

  /** Under the lock, a plan that is still there belongs to a process that has ended. */
  private async takeBackInterrupted(open?: Journal): Promise<Interrupted[]> {
    const found: Interrupted[] = [];
    for (const plan of this.ownPlans()) {
      const { conversation, kind, writes } = plan;
      const journal = open?.folder === conversation ? open : logIn(conversation);
      // Read from the disk, since an open log may not have caught up with the process that ended.
      const counts = logIn(conversation)?.events.some((event) => 'write' in event && event.write === plan.id);
      const work = new Writes(this.versions, mountedFiles(this.home));
      const stuck = counts ? new Map<string, unknown>() : await work.takeBack(writes);
      this.close(plan, work, stuck, counts ? writes : []);
      if (counts) continue;
      const names = listNames([
        ...new Set(writes.filter(({ to }) => !isFolder(to)).map((each) => this.nameOf(each.path))),
      ]);
      const state = stuck.size ? this.describeStuck(stuck) : 'That change has been taken back whole.';
      const message = `Belay ended while it was writing ${names}. ${state}`;
      found.push({ conversation, kind, message });
      // Staging begins an interrupted apply again, and says so itself.
      if (kind !== 'apply' || stuck.size) tell(journal, 'both', message);
      if (open !== journal) tell(open, 'user', message);
    }
    return found;
  }

  /** A plan whose files could not be put back for lack of space stays, and is tried again at the next write. */
  private close({ id }: Plan, work: Writes, stuck: Map<string, unknown>, earlier: Change[] = []): void {
    recordWrites(this.home, id, [...earlier, ...work.made]);
    if (![...stuck.values()].some(isDiskFull)) rmSync(planPath(this.home, id), { force: true });
  }

  private ownPlans(): Plan[] {
    return openPlans(this.home).filter(({ writes }) =>
      writes.every((write) => rootOf(this.versions.roots, write.path)),
    );
  }

  private describeStuck(stuck: ReadonlyMap<string, unknown>): string {
    const names = [...stuck].map(([file, error]) => `${this.nameOf(file)} (${reasonOf(error)})`);
    return `These could not be put back: ${listNames(names)}.`;
  }

  private nameOf(file: string): string {
    return displayPath(this.versions.roots, file);
  }
}

function logIn(folder: string): Log | undefined {
  return existsSync(path.join(folder, LOG_FILE)) ? new Log(folder) : undefined;
}

/** The files are put back even when their conversation cannot be told, because it is running elsewhere. */
function tell(journal: Journal | undefined, to: 'user' | 'both', text: string): void {
  try {
    journal?.append({ type: 'notice', to, text });
  } catch (error) {
    if (!(error instanceof StorageError)) throw error;
  }
}
