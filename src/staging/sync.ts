// Keeps one conversation's layer, its overlay and the user's files in step, one task at a time.
import { oneAtATime } from '../common/async';
import { StorageError } from '../common/errors';
import type { Journal } from '../protocol/journal';
import type { OverlayView } from '../protocol/overlay';
import type { JobHandle } from '../protocol/tool';
import { removeTree } from '../store/files';
import { FileVersions } from '../versions/file-versions';
import { recoverApply } from './apply';
import { OverlayJobs } from './jobs';
import type { Layer } from './layer';
import { Mount } from './mount';
import type { StagingNeeds } from './needs';
import { Ownership } from './ownership';
import { rebase, type Conflicts } from './rebase';
import { Upper, type LayerParts } from './upper';

export class LayerSync implements LayerParts {
  readonly upper: Upper;
  readonly versions: FileVersions;
  readonly power: LayerParts['power'];
  conflicts: Conflicts = new Map();
  readonly queue = oneAtATime();
  /** Held by a command until its call returns, and by whatever writes to the user's files. */
  private readonly tree = oneAtATime();
  private readonly jobs = new OverlayJobs();
  private readonly ownership: Ownership;
  private readonly mount: Mount;

  constructor(
    readonly needs: StagingNeeds,
    readonly layer: Layer,
    readonly journal: Journal,
    private readonly notify: () => void,
  ) {
    const store = { ...layer.content, keep: (content: Uint8Array) => layer.content.put(content) };
    this.upper = new Upper(layer.folder, needs.roots);
    this.versions = new FileVersions(needs.roots, needs.writer.versions.workspace, store, new Map());
    this.power = needs.power;
    this.ownership = new Ownership(layer.folder);
    this.mount = new Mount(this, needs.overlay, this.ownership, notify);
  }

  get views(): readonly OverlayView[] | undefined {
    return this.mount.views;
  }

  /** Runs `task` on the layer as it is now. */
  read<T>(task: () => Promise<T> | T): Promise<T> {
    return this.queue(() => this.refresh().then(task));
  }

  /** Stores all that `task` does to the layer, or none of it. With `mounted`, the overlay takes it in at once. */
  change<T>(task: () => Promise<T> | T, { mounted = false } = {}): Promise<T> {
    return this.queue(async () => {
      const release = this.ownership.hold();
      try {
        await this.refresh();
        return await (mounted ? this.withViews(() => this.commit(task)) : this.commit(task));
      } finally {
        release();
        await this.tidy();
        this.notify();
      }
    });
  }

  /** A `change` with no overlay standing: it waits for the command that runs, and stops the jobs. */
  changeAlone<T>(task: (stopped: number) => Promise<T> | T): Promise<T> {
    return this.tree(async () => {
      const stopped = await this.jobs.stop();
      await this.mount.unmounted;
      return this.change(() => task(stopped));
    });
  }

  /** Runs a command in the overlay. A job that is given to `follow` keeps the overlay until it has gone. */
  command<T>(action: (views: readonly OverlayView[], follow: (job: JobHandle) => void) => Promise<T>): Promise<T> {
    return this.tree(async () => {
      const views = await this.read(() => this.mount.enter());
      const follow = (job: JobHandle): void => {
        this.mount.share();
        this.jobs.follow(job, () => this.leave());
      };
      try {
        return await action(views, follow);
      } finally {
        await this.leave();
      }
    });
  }

  /** Whether a command would see anything but the files on disk. */
  differs(): boolean {
    this.layer.load();
    return !this.layer.empty || this.views !== undefined || this.versions.workspace.unsaved().size > 0;
  }

  /** Runs `task` with the overlay mounted. Only for a task that is already in the queue. */
  async withViews<T>(task: (views: readonly OverlayView[]) => Promise<T> | T): Promise<T> {
    const views = await this.mount.enter();
    try {
      return await task(views);
    } finally {
      this.mount.leave();
      await this.mount.unmounted;
    }
  }

  /** Removes the layer, even a damaged one. Returns how many jobs were stopped. */
  async erase(): Promise<number> {
    const stopped = await this.jobs.stop();
    return this.tree(async () => {
      const more = await this.jobs.stop();
      await this.queue(async () => {
        await this.mount.unmounted;
        const release = this.ownership.hold();
        try {
          await recoverApply(this, this.notify).catch((error: unknown) => {
            if (!(error instanceof StorageError)) throw error;
          });
          removeTree(this.layer.folder);
        } finally {
          release();
          this.notify();
        }
      });
      return stopped + more;
    });
  }

  async close(): Promise<void> {
    await this.jobs.allLeft();
    await this.queue(async () => {
      await this.mount.unmounted;
      await this.tidy();
    });
  }

  private leave(): Promise<void> {
    return this.queue(() => {
      this.mount.leave();
      // A command that ends with its call leaves twice in a row, and the second time takes in what it wrote.
      if (this.jobs.anyAlive) this.mount.take();
      return Promise.resolve();
    });
  }

  private async commit<T>(task: () => Promise<T> | T): Promise<T> {
    let result: T;
    try {
      result = await task();
      this.conflicts = await rebase(this.layer, this.versions);
      this.layer.save();
    } catch (error) {
      this.layer.load({ again: true });
      throw error;
    }
    await this.mount.show();
    return result;
  }

  private async refresh(): Promise<void> {
    this.layer.load();
    if (this.views) this.mount.take();
    else await this.recover();
    this.conflicts = await rebase(this.layer, this.versions);
    await this.mount.show();
  }

  /** After a crash: takes in what the last command wrote, and finishes an apply. */
  private async recover(): Promise<void> {
    this.upper.load();
    const interrupted = this.upper.open ?? this.layer.applying;
    if (!interrupted || this.ownership.elsewhere) return;
    await this.mount.unmounted;
    const release = this.ownership.hold();
    try {
      await recoverApply(this, this.notify);
      if (this.upper.open) await this.mount.recover();
    } finally {
      release();
    }
  }

  /** With nothing staged, nothing is kept. */
  private async tidy(): Promise<void> {
    if (this.views || !this.layer.empty) return;
    await this.mount.unmounted;
    const unfinished = this.upper.open ?? (this.layer.stored || this.layer.applying);
    if (!unfinished && !this.ownership.elsewhere) removeTree(this.layer.folder);
  }
}
