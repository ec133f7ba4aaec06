import * as z from 'zod';
import { unlessAborted } from '../common/async';
import { defineTool } from '../common/define-tool';
import { Refusal } from '../common/errors';
import { sliceText } from '../common/text';
import { hardRules } from '../policy/hard-rules';
import { deniedPaths, missingPaths } from '../policy/path-rules';
import { raiseRisk } from '../policy/risk';
import { CommandClass, MAX_TIMEOUT_S, type Classifier, type CommandRisk, type ScratchUse } from '../protocol/command';
import type { Grant } from '../protocol/decision';
import type { Redactor } from '../protocol/policy';
import type { CallOutcome, CallScope, Running, Tool } from '../protocol/tool';
import type { Workspace } from '../protocol/workspace';
import { attend } from '../shell/attend';
import type { Job } from '../shell/job';
import type { Jobs } from '../shell/jobs';
import { describeAccess, type Access } from '../shell/sandbox/profile';
import type { Shell } from '../shell/shell';
import { tryLstat } from '../store/look';
import { isInside, outermost } from '../workspace/paths';
import { allowableFolders, makeFolders } from './allowed-folders';
import { inFolder } from './command-folder';
import { commandResult, readAsLog } from './command-result';
import { guardingGit, type GitParts, type Settle } from './git-command';
import { readOutput, stopJob } from './jobs';
import { ruleDenial } from './rule-denial';
import { routeOf, type CommandStaging } from './staged-command';

const DEFAULT_TIMEOUT_S = 120;
/** Long enough to see a background command fail at once. */
const BACKGROUND_WAIT_S = 1;
/** Linux takes at most 128 KiB in one argument. */
const MAX_COMMAND_BYTES = 100_000;
/** Given an open input and no path, these search the input instead of the folder. */
const SEARCHES_INPUT = /(^|\/)(rg|ag|ack)$/;
const OUTSIDE = 'Outside the sandbox: it can do anything that you can.';

export interface CommandParts extends GitParts {
  shell: GitParts['shell'] & Pick<Shell, 'status' | 'describePath' | 'withheld'>;
  jobs: Jobs;
  workspace: Workspace;
  classifier: Classifier;
  redactor: Redactor;
  commandStaging?: CommandStaging;
  /** What the user has allowed for the conversation and for the workspace. */
  granted?: () => readonly Grant[];
}

const Args = z.object({
  command: z.string(),
  cwd: z.string().optional(),
  timeout_s: z.number().positive().optional().describe(`Default ${DEFAULT_TIMEOUT_S}`),
  background: z.boolean().optional().describe('For servers and watchers'),
  risk: CommandClass.optional().describe('Only if riskier than it looks'),
  outside_sandbox: z.boolean().optional().describe('Always asks the user'),
  /** A folder outside the workspace that the command needs. A result names it when the sandbox has stopped a write. */
  write_to: z.string().optional(),
  /** How long a background command is waited for. */
  wait_s: z.number().min(0).max(MAX_TIMEOUT_S).optional(),
});
type Args = z.infer<typeof Args>;

export function commandTools(host: CommandParts): Tool[] {
  return [runCommand(host), readOutput(host), stopJob(host)];
}

function runCommand(host: CommandParts): Tool {
  const language = process.platform === 'win32' ? 'PowerShell' : 'sandboxed bash';
  return defineTool({
    id: 'run_command',
    description: `Runs a ${language} command, each in a new shell, at cwd or the workspace root. For builds, tests and git; not for reading or editing files.`,
    sideEffect: 'exec',
    args: Args,
    unlisted: ['wait_s', 'write_to'],
    async prepare(given, call) {
      validate(host, given);
      const [status, frozen] = await Promise.all([
        unlessAborted(host.shell.status(), call.signal),
        deniedPaths(host, 'edit'),
      ]);
      const sandboxed = status.ok && !given.outside_sandbox;
      const command = given.cwd ? await inFolder(host, given.cwd, given.command, sandboxed) : given.command;
      const args = { ...given, command };
      const order = { risk: await riskOf(host, args, sandboxed), sandboxed, background: args.background ?? false };
      const route = await routeOf(host, call.ownerCall, { ...order, rated: args.risk });
      const { risk, applies } = route;
      const workspace = risk.class === 'read' ? 'read-only' : 'writable';
      const allowable = await allowableFolders(host);
      const wanted = args.write_to && sandboxed && risk.class !== 'read' ? [allowable.resolve(args.write_to)] : [];
      // Staged work changes nothing of the user's unasked, so a remembered folder does not count there.
      const remembered = route.overlay ? [] : allowable.granted(host.granted?.() ?? []);
      const asked = wanted.filter((folder) => !remembered.some((other) => isInside(other, folder)));
      const access = (views: Access['views'], frozen: string[]): Access => ({
        workspace,
        git: risk.writesGit,
        guards: call.guards(),
        frozen,
        folders: outermost([...remembered, ...asked]),
        views,
        ...route.access,
      });
      const outside = status.ok ? OUTSIDE : `${OUTSIDE} ${status.detail} ${status.remedy}`;
      const sandbox = sandboxed ? describeAccess(access(route.overlay ? [] : undefined, frozen)) : outside;
      return {
        title: `Run ${args.outside_sandbox ? 'outside the sandbox: ' : ''}${opening(command)}`,
        effects: [
          ...asked.map((path) => ({ kind: 'folder', path }) as const),
          ...route.effects,
          { kind: 'command', command, risk, sandboxed, ...(route.overlay && { staged: true }) },
        ],
        preview: {
          kind: 'command',
          command,
          class: risk.class,
          reason: risk.reason,
          sandbox,
          ...(applies && { applies }),
        },
        before: route.before,
        run: (running) =>
          route.run(async (views, follow) => {
            // The rules may have changed while the user was asked.
            const now = sandboxed ? withAbsent(host, access(views, await deniedPaths(host, 'edit')), order) : undefined;
            return guardingGit(host, { ...order, command, risk, call, running, access: now }, (access, settle) =>
              run(host, { args, risk, call, running, follow, settle, access }),
            );
          }),
      };
    },
  });
}

/**
 * On Linux, whatever takes a guarded name that does not exist yet is set aside when the command ends. A job runs for so
 * long that it may be the user's own file, so a job's writes there are reported instead.
 */
function withAbsent(host: CommandParts, access: Access, { background }: { background: boolean }): Access {
  if (background && process.platform === 'linux' && !access.views)
    return { ...access, guards: access.guards.filter(({ path }) => tryLstat(path)) };
  return { ...access, frozen: [...(access.frozen ?? []), ...missingPaths(host)] };
}

async function riskOf(host: CommandParts, { command, risk }: Args, sandboxed: boolean): Promise<CommandRisk> {
  const classify = async (scratch?: ScratchUse): Promise<CommandRisk> =>
    raiseRisk(await host.classifier.classify(command, host.roots[0].path, scratch), risk);
  const place = host.workspace.scratch;
  if (!sandboxed || !place) return classify();
  const asReading = await classify({ place, workspace: 'read-only' });
  return asReading.class === 'read' ? asReading : classify({ place, workspace: 'writable' });
}

function validate({ trusted, redactor }: CommandParts, { command, timeout_s = 0 }: Args): void {
  const invalid = (why: string): Refusal => new Refusal('invalid_arguments', why);
  if (!trusted())
    throw new Refusal('untrusted_workspace', 'No command runs in a workspace that the user has not trusted.');
  if (!command.trim()) throw invalid('The command is empty.');
  if (command.includes('\0')) throw invalid('The command contains a NUL character.');
  if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) throw invalid(`The command is over ${MAX_COMMAND_BYTES} bytes.`);
  if (timeout_s > MAX_TIMEOUT_S) throw invalid(`timeout_s is in seconds, and at most ${MAX_TIMEOUT_S}.`);
  if (redactor.hasPlaceholder(command)) {
    throw new Refusal(
      'secret_placeholder',
      'The command contains the placeholder of a masked secret, which is never expanded. Nothing ran.',
    );
  }
}

interface Run {
  args: Args;
  risk: CommandRisk;
  call: CallScope;
  running: Running;
  access: Access | undefined;
  follow?: (job: Job) => void;
  settle?: Settle;
}

async function run(
  host: CommandParts,
  { args, risk, call, running, access, follow, settle }: Run,
): Promise<CallOutcome> {
  const { command, background = false, timeout_s, wait_s = BACKGROUND_WAIT_S } = args;
  const { ownerCall: callId, signal } = call;
  signal.throwIfAborted();
  if (access?.workspace === 'writable') makeFolders(access.folders ?? []);
  const job = await host.jobs.start({
    callId,
    command,
    background,
    access,
    input: !risk.parts.some(({ words }) => SEARCHES_INPUT.test(words[0] ?? '')),
  });
  if (risk.class !== 'read') readAsLog(job, host.redactor);
  follow?.(job);
  const seconds = timeout_s ?? DEFAULT_TIMEOUT_S;
  if (background && timeout_s !== undefined) {
    const deadline = setTimeout(() => void job.stop('deadline'), timeout_s * 1000);
    void job.gone.then(() => clearTimeout(deadline));
  }
  const ms = (background ? wait_s : seconds) * 1000;
  const waited = await attend(job, { running, signal, until: job.ended, ms });
  if (waited === 'aborted') await job.stop('user');
  else if (waited === 'time' && !background) await job.stop('deadline');
  await settle?.(job);
  const ruled = (output: string): Promise<string | undefined> =>
    ruleDenial(host.roots, hardRules(host, call.guards()), output);
  return { ...(await commandResult(host, job, { risk, access, seconds, ruled })), job };
}

function opening(command: string): string {
  const [first = ''] = command.trim().split('\n');
  return first.length > 100 || first !== command.trim() ? `${sliceText(first, 0, 100)} …` : first;
}
