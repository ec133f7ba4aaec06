// Finds the servers that a job runs, and keeps each open to the user's browser for as long as it listens.
import { oneAtATime } from '../common/async';
import { bracketed } from '../net/addresses';
import type { Address } from '../protocol/jobs';
import type { JobHandle } from '../protocol/tool';
import { plainText, readable } from './excerpt';
import type { JobOutput } from './output';
import type { Forward } from './sandbox/bridge';
import type { Listener } from './sockets';

const MAX_PORTS = 8;
/** A server usually begins to listen soon after it starts, so the first looks come sooner. */
const EARLY = { looks: 40, ms: 250 };
const LATER_MS = 1_000;
/** The system picks a port from here up for a program that asks for any. */
const FIRST_PICKED_PORT = 32_768;
const AMPERSAND = /(?<![&>|])&(?![&>])/;
const BANNER_BYTES = 32 << 10;
const PRINTED = /\b(https?):\/\/(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d+)(\/[\w./~-]{0,200}[\w/])?/g;

/** What is needed of a job. */
interface Watched extends Pick<JobHandle, 'alive' | 'gone'> {
  label: { command: string; background: boolean };
  output: JobOutput;
  listeners(): Promise<Listener[]>;
  /** Absent where the job uses the machine's own network. */
  forward: Forward | undefined;
}

interface Open {
  hosts: string;
  /** Where the user reaches it, as `host:port`. */
  place: string;
  close(): void;
}

export class JobServers {
  /** Lowest port first. */
  addresses: Address[] = [];
  /** It has had a server at some time, if not now. */
  served = false;
  private readonly open = new Map<number, Open>();
  /** A server that restarts gets the port on the machine that it had before. */
  private readonly given = new Map<number, number>();
  private readonly inTurn = oneAtATime();
  private timer?: NodeJS.Timeout;

  /** `changed` is called whenever `addresses` has. */
  constructor(
    private readonly job: Watched,
    private readonly changed: () => void,
  ) {
    void job.gone.then(() => {
      clearTimeout(this.timer);
      this.keepOnly(new Map());
      this.addresses = [];
    });
    void this.watch(0);
  }

  /** Brings `addresses` up to date. Never rejects: a port that cannot be opened is tried again at the next look. */
  look(): Promise<void> {
    return this.inTurn(() => this.update()).catch(() => undefined);
  }

  private async watch(looks: number): Promise<void> {
    await this.look();
    if (this.job.alive)
      this.timer = setTimeout(() => void this.watch(looks + 1), looks < EARLY.looks ? EARLY.ms : LATER_MS).unref();
  }

  private async update(): Promise<void> {
    const { job } = this;
    const wanted = this.choose(await job.listeners());
    this.keepOnly(wanted);
    for (const [port, hosts] of wanted) {
      if (job.alive && !this.open.has(port)) this.open.set(port, await this.reach({ hosts, port }));
    }
    if (!job.alive) this.keepOnly(new Map());
    const banner = this.open.size ? job.output.read(0, Math.min(BANNER_BYTES, readable(job.output, 0).to)) : undefined;
    const printed = banner ? [...plainText(banner).matchAll(PRINTED)] : [];
    const addresses = [...this.open].map(([port, { place }]) => {
      // Only the address that a server prints tells whether it speaks https, and under which path.
      const [, scheme = 'http', , path = '/'] = printed.find((found) => found[2] === String(port)) ?? [];
      return { port, url: `${scheme}://${place}${path}` };
    });
    addresses.sort((a, b) => a.port - b.port);
    if (JSON.stringify(addresses) === JSON.stringify(this.addresses)) return;
    this.addresses = addresses;
    this.served = true;
    this.changed();
  }

  /** The hosts of each port that is worth opening. */
  private choose(listeners: readonly Listener[]): Map<number, string[]> {
    const { background, command } = this.job.label;
    // A build tool can leave a daemon behind unasked, as Gradle does. Its port serves only the tool.
    const asked = background || AMPERSAND.test(command);
    const ports = new Map<number, string[]>();
    for (const { port, hosts } of listeners.toSorted((a, b) => a.port - b.port)) {
      if (asked || port < FIRST_PICKED_PORT) ports.set(port, [...(ports.get(port) ?? []), ...hosts]);
    }
    return new Map([...ports].slice(0, MAX_PORTS));
  }

  private async reach({ hosts, port }: Listener): Promise<Open> {
    const { forward } = this.job;
    if (!forward) {
      const [first = ''] = hosts;
      const host = hosts.some((each) => ['127.0.0.1', '::1'].includes(each)) ? 'localhost' : bracketed(first);
      return { hosts: hosts.join(), place: `${host}:${port}`, close: () => undefined };
    }
    const opened = await forward({ hosts, port }, this.given.get(port) ?? port);
    this.given.set(port, opened.port);
    return { hosts: hosts.join(), place: `localhost:${opened.port}`, close: () => opened.close() };
  }

  private keepOnly(wanted: ReadonlyMap<number, string[]>): void {
    for (const [port, open] of this.open) {
      if (wanted.get(port)?.join() !== open.hosts && this.open.delete(port)) open.close();
    }
  }
}
