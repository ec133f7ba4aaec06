import type { JobHandle } from '../protocol/tool';

/** The commands that keep an overlay standing, each until it has gone and what it wrote has been taken in. */
export class OverlayJobs {
  private readonly leaving = new Map<JobHandle, Promise<void>>();

  get anyAlive(): boolean {
    return [...this.leaving.keys()].some((job) => job.alive);
  }

  /** Calls `leave` once the job has gone. A harvest that fails there is made again, and reported, at the next read. */
  follow(job: JobHandle, leave: () => Promise<void>): void {
    const left = job.gone.then(leave).catch(() => undefined);
    this.leaving.set(
      job,
      left.then(() => void this.leaving.delete(job)),
    );
  }

  /** Returns how many were running. */
  async stop(): Promise<number> {
    const running = [...this.leaving.keys()].filter((job) => job.alive);
    await Promise.all([...running.map((job) => job.stop('user')), this.allLeft()]);
    return running.length;
  }

  async allLeft(): Promise<void> {
    await Promise.all(this.leaving.values());
  }
}
