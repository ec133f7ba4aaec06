import { Refusal } from '../common/errors';
import type { Journal } from '../protocol/journal';
import type { Job } from './job';
import type { Order, Shell } from './shell';

const MAX_RUNNING = 16;
const KEPT_OUTPUTS = 32;

/** One conversation's commands, its delegates' included. Their questions and the hosts granted to them are its alone. */
export class Jobs {
  private jobs: Job[] = [];
  private readonly starting = new Set<Promise<Job>>();
  private lastId = 0;
  /** The number of the log's last event when each job started. */
  private readonly startedAt = new WeakMap<Job, number>();

  constructor(
    private readonly shell: Pick<Shell, 'start'>,
    private readonly journal: Pick<Journal, 'id' | 'events'>,
  ) {}

  /** Those that run, and the latest that have ended, oldest first. */
  all(): readonly Job[] {
    return this.jobs;
  }

  running(): Job[] {
    return this.jobs.filter(({ alive }) => alive);
  }

  async start(order: Omit<Order, 'id' | 'conversation'>): Promise<Job> {
    const ids = this.running().map(({ label }) => label.id);
    if (ids.length >= MAX_RUNNING)
      throw new Refusal('too_many_jobs', `${MAX_RUNNING} jobs are running, which is the limit: ${ids.join(', ')}.`);
    // The log only grows, so a number from before a reload never names a new job.
    const at = this.journal.events.at(-1)?.seq ?? 0;
    this.lastId = Math.max(at, this.lastId + 1);
    const started = this.shell.start({ ...order, id: this.lastId, conversation: this.journal.id }).then((job) => {
      const old = this.jobs.filter(({ alive }) => !alive).slice(0, 1 - KEPT_OUTPUTS);
      for (const each of old) each.output.close();
      this.jobs = [...this.jobs.filter((each) => !old.includes(each)), job];
      this.startedAt.set(job, at);
      return job;
    });
    this.starting.add(started);
    return started.finally(() => this.starting.delete(started));
  }

  /** Stops those that started once the log had the event `since`. */
  async stop(by: 'user' | 'shutdown', since = 0): Promise<void> {
    await Promise.allSettled(this.starting);
    await Promise.all(this.jobs.filter((job) => (this.startedAt.get(job) ?? 0) >= since).map((job) => job.stop(by)));
  }

  /** Stops them all, and lets go of their output. */
  async close(): Promise<void> {
    await this.stop('shutdown');
    for (const job of this.jobs.splice(0)) job.output.close();
  }
}
