// Keeps one conversation's layer, its overlay and the user's files in step, one task at a time.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { oneAtATime } from '../../protocol/async';
import { messageOf, StorageError } from '../../protocol/errors';
import type { Journal } from '../../protocol/journal';
import type { Mounted, OverlayView } from '../../protocol/overlay';
import { Refusal } from '../../protocol/results';
import { makePrivateFolder, removeTree } from '../../store/files';
import { claim, isClaimed } from '../../store/lock';
import { finishApply } from './apply';
import { harvest, type Mirror } from './harvest';
import { APPLY_FILE, type Layer } from './layer';
import type { StagingNeeds, StagedJob } from './needs';
import { Originals } from './originals';
import { project, prune } from './project';
import { rebase, type Conflicts } from './rebase';
import { Upper } from './upper';

export class Core implements Mirror {
  readonly upper: Upper;
  readonly originals: Originals;
  readonly power: Mirror['power'];
  conflicts: Conflicts = new Map();
  readonly queue = oneAtATime();
  /** Held by a command until its call returns, and by whatever writes to the user's files. */
  private readonly tree = oneAtATime();
  /** The overlay stands only while something uses it, so that no layer changes under it otherwise. */
  private mount?: { mounted: Mounted; users: number; unlock: () => void };
  private unmounting: Promise<void> = Promise.resolve();
  private readonly jobs = new Map<StagedJob, Promise<void>>();
  private lock?: { holds: number; release: () => void };

  constructor(
    readonly needs: StagingNeeds,
    readonly layer: Layer,
    readonly journal: () => Journal,
    private readonly notify: () => void,
  ) {
    this.upper = new Upper(layer.folder, needs.roots);
    this.originals = new Originals(needs, layer);
    this.power = needs.power;
  }

  get views(): readonly OverlayView[] | undefined {
    return this.mount?.mounted.views;
  }

  /** Runs `task` on the layer as it is now. */
  read<T>(task: () => Promise<T> | T): Promise<T> {
    return this.queue(() => this.refresh().then(task));
  }

  /** Stores all that `task` does to the layer, or none of it. With `mounted`, the overlay takes it in at once. */
  change<T>(task: () => Promise<T> | T, { mounted = false } = {}): Promise<T> {
    return this.queue(async () => {
      const unlock = this.own();
      try {
        await this.refresh();
        return await (mounted ? this.withViews(() => this.commit(task)) : this.commit(task));
      } finally {
        unlock();
        await this.tidy();
        this.notify();
      }
    });
  }

  /** A `change` with no overlay standing: it waits for the command that runs, and stops the jobs. */
  changeAlone<T>(task: (stopped: number) => Promise<T> | T): Promise<T> {
    return this.tree(async () => {
      const stopped = await this.stopJobs();
      await this.unmounting;
      return this.change(() => task(stopped));
    });
  }

  /** Runs a command in the overlay. A job that is given to `follow` keeps the overlay until it has gone. */
  command<T>(action: (views: readonly OverlayView[], follow: (job: StagedJob) => void) => Promise<T>): Promise<T> {
    return this.tree(async () => {
      const views = await this.read(() => this.enter());
      const follow = (job: StagedJob): void => {
        if (this.mount) this.mount.users++;
        const left = job.gone.then(() => this.queue(() => this.leave()));
        // A harvest that fails is made again when the layer is next read, and is reported then.
        this.jobs.set(
          job,
          left.catch(() => undefined).then(() => void this.jobs.delete(job)),
        );
      };
      try {
        return await action(views, follow);
      } finally {
        await this.queue(() => this.leave());
      }
    });
  }

  /** Whether a command would see anything but the files on disk. */
  differs(): boolean {
    this.layer.load();
    return !this.layer.empty || this.mount !== undefined || this.needs.workspace.unsaved().size > 0;
  }

  /** For a task in the queue. */
  async withViews<T>(task: (views: readonly OverlayView[]) => Promise<T> | T): Promise<T> {
    const views = await this.enter();
    try {
      return await task(views);
    } finally {
      await this.leave();
      await this.unmounting;
    }
  }

  /** Returns how many were running. */
  async stopJobs(): Promise<number> {
    const running = [...this.jobs.keys()].filter((job) => job.alive);
    await Promise.all([...running.map((job) => job.stop('user')), ...this.jobs.values()]);
    return running.length;
  }

  /** Removes the layer without reading it, so that a damaged one can be discarded too. */
  async erase(): Promise<number> {
    const stopped = await this.stopJobs();
    return this.tree(async () => {
      const more = await this.stopJobs();
      await this.queue(async () => {
        await this.unmounting;
        const unlock = this.own();
        try {
          await this.recoverApply().catch((error: unknown) => {
            if (!(error instanceof StorageError)) throw error;
          });
          removeTree(this.layer.folder);
        } finally {
          unlock();
          this.notify();
        }
      });
      return stopped + more;
    });
  }

  async close(): Promise<void> {
    await Promise.all(this.jobs.values());
    await this.queue(async () => {
      await this.unmounting;
      await this.tidy();
    });
  }

  private async commit<T>(task: () => Promise<T> | T): Promise<T> {
    let result: T;
    try {
      result = await task();
      this.conflicts = await rebase(this.layer, this.originals);
      this.layer.save();
    } catch (error) {
      this.layer.load({ again: true });
      throw error;
    }
    await this.show();
    return result;
  }

  private async refresh(): Promise<void> {
    this.layer.load();
    if (this.mount) this.take(this.mount.mounted.views);
    else await this.recover();
    this.conflicts = await rebase(this.layer, this.originals);
    await this.show();
  }

  private async show(): Promise<void> {
    if (!this.mount) return;
    await project(this, this.mount.mounted.views);
    this.upper.save();
  }

  private take(views: readonly OverlayView[]): void {
    let changed;
    try {
      changed = harvest(this, views);
      if (changed) this.layer.save();
    } catch (error) {
      // Otherwise what was noted but not staged would be passed over the next time.
      this.layer.load({ again: true });
      this.upper.load();
      throw error;
    }
    if (changed) this.notify();
  }

  /** After a crash: takes in what the last command wrote, and finishes an apply. */
  private async recover(): Promise<void> {
    this.upper.load();
    const interrupted = this.upper.open ?? existsSync(path.join(this.layer.folder, APPLY_FILE));
    if (!interrupted || (!this.lock && isClaimed(this.layer.folder))) return;
    await this.unmounting;
    const unlock = this.own();
    try {
      await this.recoverApply();
      if (!this.upper.open) return;
      const mounted = await this.mountOverlay();
      try {
        this.take(mounted.views);
        this.upper.open = undefined;
        this.upper.save();
      } finally {
        await mounted.unmount();
      }
    } finally {
      unlock();
    }
  }

  private async recoverApply(): Promise<void> {
    if (!existsSync(path.join(this.layer.folder, APPLY_FILE))) return;
    this.layer.load();
    this.upper.load();
    const journal = this.journal();
    const release = journal.hold();
    try {
      await finishApply(this, { interrupted: true });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      journal.append({ type: 'notice', to: 'user', text: error.message });
    } finally {
      release();
      this.notify();
    }
  }

  private async enter(): Promise<readonly OverlayView[]> {
    if (this.mount) {
      await this.mount.mounted.renew();
      this.mount.users++;
      return this.mount.mounted.views;
    }
    await this.unmounting;
    const unlock = this.own();
    let mounted: Mounted | undefined;
    try {
      prune(this);
      mounted = await this.mountOverlay();
      await project(this, mounted.views);
      const now = Date.now() + 1;
      this.upper.open = { mountedAt: now, readAt: now };
      this.upper.save();
    } catch (error) {
      await mounted?.unmount();
      unlock();
      throw error;
    }
    this.mount = { mounted, users: 1, unlock };
    return mounted.views;
  }

  private leave(): Promise<void> {
    const { mount } = this;
    if (!mount) return Promise.resolve();
    const last = --mount.users === 0;
    try {
      // A command that ends with its call leaves twice in a row, and once is enough to read what it wrote.
      if (last || [...this.jobs.keys()].some((job) => job.alive)) this.take(mount.mounted.views);
      if (last) this.upper.open = undefined;
      this.upper.save();
    } finally {
      if (last) {
        this.mount = undefined;
        this.unmounting = mount.mounted.unmount().finally(mount.unlock);
      }
    }
    return Promise.resolve();
  }

  private mountOverlay(): Promise<Mounted> {
    return this.needs.overlay(this.upper.layers).catch((error: unknown) => {
      throw new Refusal('overlay_failed', `The staged files could not be mounted: ${messageOf(error)}`);
    });
  }

  /** One process at a time changes the layer or has it mounted. */
  private own(): () => void {
    if (!this.lock) {
      makePrivateFolder(this.layer.folder);
      const lock = claim(this.layer.folder);
      if (lock.kind === 'taken') {
        throw new StorageError(
          `The staged changes are in use in another window or terminal (process ${lock.pid}). Stop its jobs, or go on there.`,
        );
      }
      this.lock = { holds: 0, release: lock.release };
    }
    const { lock } = this;
    lock.holds++;
    return () => {
      if (--lock.holds > 0) return;
      lock.release();
      this.lock = undefined;
    };
  }

  /** With nothing staged, nothing is kept. */
  private async tidy(): Promise<void> {
    if (this.mount || !this.layer.empty) return;
    await this.unmounting;
    const { folder } = this.layer;
    const unfinished =
      this.upper.open ?? ['layer.json', APPLY_FILE].some((name) => existsSync(path.join(folder, name)));
    if (!unfinished && !isClaimed(folder)) removeTree(folder);
  }
}
