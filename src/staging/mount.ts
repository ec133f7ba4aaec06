// The overlay's lifetime. It stands only while something uses it, so that no layer changes under it otherwise.
import { messageOf, Refusal, StorageError } from '../common/errors';
import type { Mounted, OverlayView } from '../protocol/overlay';
import { harvest } from './harvest';
import type { StagingNeeds } from './needs';
import type { Ownership } from './ownership';
import { project } from './project';
import { prune } from './prune';
import type { LayerParts } from './upper';

/** Its methods are called one at a time. */
export class Mount {
  /** Settles once the last overlay has been taken down, which no command waits for. */
  unmounted: Promise<void> = Promise.resolve();
  private standing?: { mounted: Mounted; users: number; release: () => void };

  constructor(
    private readonly parts: LayerParts,
    private readonly mount: StagingNeeds['overlay'],
    private readonly ownership: Ownership,
    private readonly notify: () => void,
  ) {}

  get views(): readonly OverlayView[] | undefined {
    return this.standing?.mounted.views;
  }

  /** Each call is matched by a `leave`. */
  async enter(): Promise<readonly OverlayView[]> {
    if (this.standing) {
      await this.standing.mounted.renew().catch(refuse);
      this.share();
      return this.standing.mounted.views;
    }
    await this.unmounted;
    const { upper } = this.parts;
    const release = this.ownership.hold();
    let mounted: Mounted | undefined;
    try {
      prune(this.parts);
      mounted = await this.mount(upper.layers);
      await project(this.parts, mounted.views);
      const now = Date.now() + 1;
      upper.open = { mountedAt: now, readAt: now };
      upper.save();
    } catch (error) {
      await mounted?.unmount();
      release();
      return refuse(error);
    }
    this.standing = { mounted, users: 1, release };
    return mounted.views;
  }

  /** Adds a user to an overlay that stands. */
  share(): void {
    if (this.standing) this.standing.users++;
  }

  /** The last to leave takes in what was written. */
  leave(): void {
    const { standing } = this;
    if (!standing || --standing.users > 0) return;
    try {
      this.takeLast(standing.mounted.views);
    } finally {
      this.standing = undefined;
      this.unmounted = standing.mounted.unmount().finally(standing.release);
    }
  }

  /** Stages what commands have written. */
  take(views = this.views): void {
    const { layer, upper } = this.parts;
    try {
      if (!views || !harvest(this.parts, views)) return;
      layer.save();
    } catch (error) {
      // Otherwise what was noted but not staged would be passed over the next time.
      layer.load({ again: true });
      upper.load();
      throw error;
    }
    this.notify();
  }

  /** Shows commands what the layer has become. */
  async show(): Promise<void> {
    if (!this.views) return;
    await project(this.parts, this.views).catch(refuse);
    this.parts.upper.save();
  }

  /** Takes in what the command wrote that ran when its host ended. */
  async recover(): Promise<void> {
    const mounted = await this.mount(this.parts.upper.layers).catch(refuse);
    try {
      this.takeLast(mounted.views);
    } finally {
      await mounted.unmount();
    }
  }

  private takeLast(views: readonly OverlayView[]): void {
    this.take(views);
    this.parts.upper.open = undefined;
    this.parts.upper.save();
  }
}

function refuse(error: unknown): never {
  if (error instanceof StorageError) throw error;
  throw new Refusal('overlay_failed', `The staged files could not be shown to commands: ${messageOf(error)}`);
}
