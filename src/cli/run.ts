import { text as readAll } from 'node:stream/consumers';
import { unlessAborted } from '../common/async';
import { lastEvent } from '../common/events';
import { Conversation, withConversation } from '../conversation/conversation';
import { defaultMode, preferenceProblems, turnLimits } from '../conversation/preferences';
import { ALL_EDITS, allowsAllEdits, revokeHere } from '../policy/grants';
import { profileProblem } from '../policy/profiles';
import { Mode } from '../protocol/decision';
import type { TurnOutcome } from '../protocol/events';
import type { ContentPart } from '../protocol/messages';
import { createLog, openLog } from '../store/conversations';
import { describeDamage } from '../store/log';
import { describeOutcome } from '../wording/outcomes';
import { hasTerminal, terminalApprover } from './approver';
import { EXIT, positiveInteger, UsageError, type Command, type Invocation } from './command';
import { withHost } from './host';
import { cliModel, cliNamedModel } from './model';
import { jsonPrinter, textPrinter, warn } from './printer';
import { waitForServers } from './servers';
import { cliSideModel } from './side-model';
import { reportSilence } from './silence';
import { describePlanning, messageFor } from './slash';

/** How long the first request waits for MCP servers. A slower one joins a later request. */
const SERVER_WAIT_MS = 2000;

/** Long enough for the first request to have left. */
const WARM_UP_MS = 300;

const STATUS: Record<TurnOutcome['kind'], number> = {
  completed: EXIT.completed,
  failed: EXIT.failed,
  stuck: EXIT.failed,
  limit: EXIT.limit,
  interrupted: EXIT.interrupted,
};

export const runCommand: Command = {
  usage: 'run [options] TASK',
  summary: 'Runs one turn. A TASK of - is read from standard input; with --resume it may be left out.',
  async run(invocation) {
    const { options, environment, signal } = invocation;
    const mode = modeOf(invocation);
    const limits = turnLimits(environment.settings);
    limits.steps = positiveInteger('max-steps', options['max-steps']) ?? limits.steps;
    const unusable = options.profile === undefined ? undefined : profileProblem(environment.settings, options.profile);
    if (unusable) throw new UsageError(unusable);
    const task = await taskOf(invocation);
    const model = await cliModel(invocation);
    const sideModel = cliSideModel(invocation);
    const problems = preferenceProblems(environment.settings);
    problems.forEach(warn);

    const log = options.resume === undefined ? createLog(environment) : openLog(environment, options.resume);
    if (log.id.includes('.')) throw new UsageError(`${log.id} is a delegate's conversation, which cannot be resumed.`);
    if (!task && !lastEvent(log.events, 'user_message')) throw new UsageError('A TASK is needed.');
    const printer = options.json ? jsonPrinter(log.id) : textPrinter(log.events);
    log.subscribe(printer.event);
    if (mode === 'review' && allowsAllEdits(log)) {
      if (options.mode) revokeHere(environment, log, ALL_EDITS);
      else warn('All edits are allowed in this conversation. --mode review takes that back.');
    }

    const outcome = await withHost(invocation, async (host) => {
      await host.mcp.settled(SERVER_WAIT_MS, signal);
      host.mcp
        .notices()
        .filter((notice) => !problems.includes(notice))
        .forEach(warn);
      for (const { text } of (await host.customizations.list()).problems) if (!problems.includes(text)) warn(text);
      const conversation = new Conversation(host, log, {
        model: () => Promise.resolve(model),
        sideModel,
        namedModel: cliNamedModel(invocation, () => Promise.resolve(model)),
        profile: () => options.profile,
        limits: () => limits,
        allow: options.allow,
        approver: (request, withdrawn) => terminalApprover(host, request, withdrawn),
        rehearses: hasTerminal,
        live: printer.live,
      });
      // Probing the sandbox takes a moment, which the wait for the first answer hides.
      const unsubscribe = log.subscribe(({ type }) => {
        if (type !== 'step_started') return;
        unsubscribe();
        setTimeout(() => void host.shell.status(), WARM_UP_MS).unref();
      });
      reportSilence(conversation, printer.note);
      conversation.choices.mode = mode;
      return withConversation(conversation, async ({ stage, jobs }) => {
        const message = task && (await messageFor(host, conversation, task, signal));
        if (task && !message) return { kind: 'completed' } as const;
        const ended = await conversation.send(message, signal);
        const planning = describePlanning(conversation);
        if (planning) printer.note(planning);
        if (stage.pending()) await (await import('./staged')).reportStaged(stage, log.id);
        // Whatever reads a pipe waits for the end of the run, so only a terminal is kept waiting.
        const watched = process.stdout.isTTY && process.stderr.isTTY;
        if (watched && ended.kind === 'completed') await waitForServers(jobs, signal, printer.note);
        return ended;
      });
    });
    for (const problem of [describeDamage(log), describeOutcome(outcome)]) if (problem) warn(problem);
    if (outcome.kind !== 'completed') warn(`To go on, run again with --resume ${log.id}`);
    return STATUS[outcome.kind];
  },
};

function modeOf({ options, environment }: Invocation): Mode {
  if (options.mode === undefined) return defaultMode(environment.settings);
  const mode = Mode.safeParse(options.mode).data;
  if (!mode) throw new UsageError(`--mode is one of ${Mode.options.join(', ')}, not "${options.mode}".`);
  return mode;
}

async function taskOf({ operands, options, signal }: Invocation): Promise<ContentPart[] | undefined> {
  const written = operands.join(' ');
  const text = written === '-' ? await unlessAborted(readAll(process.stdin), signal) : written;
  if (text.trim()) return [{ type: 'text', text }];
  if (options.resume === undefined) throw new UsageError('A TASK is needed, as in: belay run "fix the failing test"');
  return undefined;
}
