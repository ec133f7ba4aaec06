// How a command that writes with git runs: on a layer, of which all or nothing is kept, or else after a forecast.
import os from 'node:os';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf, Refusal, StorageError } from '../common/errors';
import { failure } from '../common/results';
import { pathMatcher } from '../policy/path-rules';
import { readRules, ruleDecision } from '../policy/rules';
import type { Answer } from '../protocol/approval';
import type { CommandRisk } from '../protocol/command';
import type { Environment } from '../protocol/environment';
import type { ToolResult } from '../protocol/results';
import type { CallOutcome, CallScope, Running } from '../protocol/tool';
import { firstBlocked } from '../shell/git-layer/forecast';
import { judgeLayer, storeOf, type Limits } from '../shell/git-layer/judge';
import { checkKeeping, keepChanges, refreshCommand } from '../shell/git-layer/keep';
import { mayWrite, openGitLayer, type GitLayer } from '../shell/git-layer/layer';
import type { Job } from '../shell/job';
import { profileOf, type Access } from '../shell/sandbox/profile';
import type { Shell } from '../shell/shell';
import { mountedFiles } from '../store/postings';
import type { LogOutside } from '../undo/outside';
import { workTreeOf } from '../workspace/git';
import { displayPath, isInside, rootOf } from '../workspace/paths';
import { gitQuestion } from './git-question';

const REFRESH_MS = 60_000;
const SCANNED_BYTES = 1 << 20;
const NOTHING_KEPT =
  'The command ran on a copy of the repository, and none of its changes to files, refs or settings was kept.';
/** How git reports a write beyond the layer, or to a hidden file. It may well go on after one. */
const BLOCKED_WRITE =
  /^(error|fatal|warning): (unable to|could not|cannot|failed to) (unlink|create|rmdir|remove|move).*: (Read-only file system|Device or resource busy|Invalid cross-device link)$/m;

export interface GitParts extends Environment {
  shell: Pick<Shell, 'overlay' | 'running' | 'start' | 'environment'>;
  logOutside?: LogOutside;
}

interface GitRun {
  command: string;
  background: boolean;
  risk: CommandRisk;
  access: Access | undefined;
  call: CallScope;
  running: Running;
}

/** Called once the command has ended, and before its result is made. */
export type Settle = (job: Job) => Promise<void>;

/** Any other command than one that writes with git to the user's files simply runs. */
export async function guardingGit(
  host: GitParts,
  order: GitRun,
  run: (access: Access | undefined, settle?: Settle) => Promise<CallOutcome>,
): Promise<CallOutcome> {
  const { command, access } = order;
  if (!access?.git || access.views) return run(access);
  // A layer is settled when its command ends, and a job goes on.
  const lasts = order.background || /(?<![&<>|])&(\s|\)|$)/.test(withoutQuoted(command));
  const layer = lasts ? undefined : await openGitLayer(host, host.shell, command);
  if (!layer) {
    await refuseIfBlocked(host, order, access, lasts);
    return run(access);
  }
  try {
    let refusal: Refusal | undefined;
    const outcome = await run({ ...access, layer: layer.access }, async (job) => {
      if (job.ending?.kind === 'unstarted') return;
      if (job.ending?.kind !== 'exited') return void job.notes.push(NOTHING_KEPT);
      await settle(host, order, access, layer, job).catch((error: unknown) => {
        if (error instanceof StorageError) throw error;
        refusal = error instanceof Refusal ? error : new Refusal('write_failed', `${messageOf(error)}.`);
      });
    });
    return refusal ? { ...outcome, ...discarded(outcome, refusal) } : outcome;
  } finally {
    await layer.close();
  }
}

function withoutQuoted(command: string): string {
  return command.replace(/<<-?\s*(['"]?)(\w+)\1[^]*?\n\s*\2$/gm, '').replace(/\\.|'[^']*'|"(\\.|[^"\\])*"/g, '');
}

/** Throws a `Refusal` when nothing has been kept. */
async function settle(host: GitParts, order: GitRun, access: Access, layer: GitLayer, job: Job): Promise<void> {
  const { call, running, command } = order;
  if (job.alive) {
    await job.stop('model');
    job.notes.push('The processes that the command left running were ended, since it ran on a copy of the repository.');
  }
  const result = await layer.read();
  const limits = limitsOf(host, access);
  const { kept, asked } = await judgeLayer(result, limits);
  const [blocked] = BLOCKED_WRITE.exec(job.output.read(0, Math.min(job.output.total, SCANNED_BYTES)).toString()) ?? [];
  if (blocked && kept.length) throw new Refusal('denied', 'The sandbox kept git from finishing.');
  if (asked.length) {
    await checkKeeping(result, kept, limits.nameOf);
    const intent = gitQuestion(host, command, asked, limits.nameOf);
    const answer = await running.escalate(intent);
    if (answer.kind !== 'allow') throw declined(answer, intent.title);
  }
  await checkKeeping(result, kept, limits.nameOf);
  const files = kept.filter((change) => !storeOf(result.stores, change.path));
  host.logOutside?.(call.ownerCall, files);
  const mounted = new Set([
    ...mountedFiles(host.home),
    ...(host.shell.running().length ? result.profile.readOnly : []),
  ]);
  job.notes.push(...keepChanges(result, kept, mounted, limits.nameOf));

  const refresh = refreshCommand(result, files);
  if (!refresh) return;
  const quiet = await host.shell.start({ ...job.label, command: refresh, access, input: false, unlisted: true });
  await Promise.race([quiet.ended, delay(REFRESH_MS, undefined, { ref: false })]);
  await quiet.stop('deadline');
  quiet.output.close();
}

function limitsOf({ roots, settings }: GitParts, { guards }: Access): Limits {
  const rules = readRules(settings, 'deny')
    .rules.filter(({ subject }) => subject === 'edit' || subject === 'path')
    .map((rule) => ({ rule, matches: pathMatcher(roots, rule) }));
  const tree = workTreeOf(roots[0].path) ?? roots[0].path;
  return {
    nameOf: (file) =>
      !rootOf(roots, file) && isInside(tree, file) ? path.relative(roots[0].path, file) : displayPath(roots, file),
    forbids(file) {
      const guard = guards.find((each) => isInside(each.path, file));
      if (guard) return `It is read-only because the user pinned: "${guard.pin}".`;
      const found = rules.find(({ matches }) => matches(file));
      return found && ruleDecision(found.rule).reason;
    },
  };
}

function declined(answer: Answer, title: string): Refusal {
  if (answer.kind === 'unattended')
    return new Refusal('denied', `This needs the user's approval, and nobody is there to ask: ${title}.`);
  const reason = answer.kind === 'reject' && answer.reason ? ` Their reason: ${answer.reason}` : '';
  return new Refusal('rejected', `The user rejected this: ${title}.${reason}`);
}

/** The exit code is that of the run on the copy, so it is no fact about the user's files. */
function discarded({ parts, facts }: ToolResult, { code, message }: Refusal): ToolResult {
  const output = parts.flatMap((part) => (part.type === 'text' ? part.text : []));
  const text = [`${message} ${NOTHING_KEPT} On the copy, it gave:`, ...output].join('\n');
  return failure(code, text, facts?.kind === 'command' ? { ...facts, exitCode: undefined } : facts);
}

async function refuseIfBlocked(host: GitParts, { risk }: GitRun, access: Access, lasts: boolean): Promise<void> {
  const profile = profileOf(host, (await host.shell.environment()).HOME ?? os.homedir(), access);
  const limits = limitsOf(host, access);
  const parts = risk.parts.map(({ words }) => words);
  const blocked = await firstBlocked(
    parts,
    host.roots[0].path,
    (file) => mayWrite(profile, file) && !limits.forbids(file),
  );
  if (!blocked) return;
  const way = lasts
    ? 'A command that starts no job can change it.'
    : "A run with outside_sandbox needs the user's approval.";
  throw new Refusal(
    'denied',
    `Git could stop half way at ${limits.nameOf(blocked)}, which is read-only for this command. ${limits.forbids(blocked) ?? way} Nothing ran.`,
  );
}
