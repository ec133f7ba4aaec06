import { messageOf } from '../common/errors';
import { lastEvent } from '../common/events';
import type { Host } from '../host/host';
import type { Answer, ApprovalRequest } from '../protocol/approval';
import type { TurnOutcome } from '../protocol/events';
import type { ContentPart } from '../protocol/messages';
import { resumeTurn, runTurn } from '../runtime/loop';
import { hasOpenTurn } from '../runtime/open-turn';
import type { Runtime } from '../runtime/runtime';
import type { Log } from '../store/log';
import { createRuntime, type Front } from './runtime';

export interface Watcher {
  changed: () => void;
  /** Messages that were typed but never logged, handed back so that they are not lost. */
  unsent: (messages: ContentPart[][]) => void;
}

/** A conversation that stays open between turns, with somebody there to answer: what the panel shows. */
export class Conversation {
  readonly inbox: ContentPart[][] = [];
  /** Why the last turn could not be logged. */
  problem?: string;
  /** Another process is running a turn of this conversation. */
  elsewhere = false;
  private readonly runtime: Runtime;
  private readonly requests = new Map<string, { request: ApprovalRequest; resolve: (answer: Answer) => void }>();
  private turn?: { stop: AbortController; ended: Promise<void> };
  private closed = false;

  constructor(
    private readonly host: Host,
    readonly log: Log,
    front: Omit<Front, 'approver'>,
    private readonly watcher: Watcher,
  ) {
    this.runtime = createRuntime(host, log, { ...front, approver: (request, signal) => this.ask(request, signal) });
  }

  get running(): boolean {
    return this.turn !== undefined;
  }

  get stopping(): boolean {
    return this.turn?.stop.signal.aborted ?? false;
  }

  get pending(): ApprovalRequest[] {
    return [...this.requests.values()].map(({ request }) => request);
  }

  /** Starts a turn, or steers the one that is running. A message never answers a request. */
  send(parts: ContentPart[]): void {
    this.inbox.push(parts);
    if (this.turn) this.watcher.changed();
    else this.begin(runTurn);
  }

  /** Goes on after a limit, a failure or a stop. */
  continue(): void {
    if (!this.turn && lastEvent(this.log.events, 'user_message')) this.begin(runTurn);
  }

  /** Runs the commands of these receipts again. False while a turn is running. */
  rerun(commands: readonly string[]): boolean {
    if (this.turn) return false;
    this.begin((runtime, input) => runTurn(runtime, { ...input, rerun: commands }));
    return true;
  }

  /** Reads what other processes have logged, and takes over a turn that its process left open. */
  sync(): void {
    if (this.turn || this.closed) return;
    const before = this.elsewhere;
    try {
      this.log.refresh();
      this.elsewhere = hasOpenTurn(this.log.events) && this.log.busy();
      if (hasOpenTurn(this.log.events) && !this.elsewhere && !this.problem) this.begin(resumeTurn);
    } catch (error) {
      this.problem = messageOf(error);
      this.watcher.changed();
    }
    if (this.elsewhere !== before) this.watcher.changed();
  }

  answer(requestId: string, answer: Answer): boolean {
    const waiting = this.requests.get(requestId);
    waiting?.resolve(answer);
    return waiting !== undefined;
  }

  /** Ends the request, the calls and the background jobs. */
  async stop(): Promise<void> {
    this.turn?.stop.abort();
    this.watcher.changed();
    await Promise.all([this.turn?.ended, this.host.shell.stopAll()]);
  }

  /** Leaves a turn open in the log, so that a request that is waiting returns when the conversation does. */
  close(): void {
    this.closed = true;
    this.log.close();
    this.turn?.stop.abort();
  }

  private begin(run: typeof runTurn): void {
    const stop = new AbortController();
    this.problem = undefined;
    // Deferred, so that the turn counts as running by the time its first event is heard.
    const ended = Promise.resolve()
      .then(() => run(this.runtime, { inbox: this.inbox, signal: stop.signal }))
      .then((outcome) => this.end(outcome));
    this.turn = { stop, ended };
    this.watcher.changed();
  }

  private end(outcome: TurnOutcome): void {
    this.turn = undefined;
    if (this.closed) return;
    if (outcome.kind === 'failed' && lastEvent(this.log.events, 'turn_ended')?.outcome !== outcome) {
      this.elsewhere = this.log.busy();
      if (!this.elsewhere) this.problem = outcome.error.message;
    }
    if (this.inbox.length) this.watcher.unsent(this.inbox.splice(0));
    this.watcher.changed();
  }

  private ask(request: ApprovalRequest, signal: AbortSignal): Promise<Answer> {
    return new Promise((settle) => {
      const resolve = (answer: Answer): void => {
        signal.removeEventListener('abort', withdraw);
        this.requests.delete(request.id);
        settle(answer);
        this.watcher.changed();
      };
      const withdraw = (): void => resolve({ kind: 'unattended' });
      signal.addEventListener('abort', withdraw);
      this.requests.set(request.id, { request, resolve });
      this.watcher.changed();
    });
  }
}
