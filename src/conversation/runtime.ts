import os from 'node:os';
import { createContext, type ContextOptions } from '../context/context';
import { pinsAsExtras } from '../context/pins';
import type { Host } from '../host/host';
import { createActivation } from '../policy/activation';
import { createPolicy } from '../policy/policy';
import type { Journal } from '../protocol/journal';
import type { Exposure } from '../protocol/policy';
import type { Scope } from '../protocol/scope';
import type { Tool } from '../protocol/tool';
import type { Runtime } from '../runtime/runtime';
import { applyPatch } from '../tools/apply-patch';
import { editFile } from '../tools/edit-file';
import { languageTools } from '../tools/language/tools';
import { readFile } from '../tools/read-file';
import { commandTools } from '../tools/run-command';
import { searchCode } from '../tools/search-code';
import { writeFile } from '../tools/write-file';
import { delegateTool } from './delegate';
import { skillSections, skillTools } from './skills';
import { stagedHost } from './staged';
import { stateSections, stateTools } from './state';

/** What a front end decides for a conversation. */
export interface Front
  extends Pick<Runtime, 'model' | 'approver' | 'limits' | 'live'>, Pick<Scope, 'mode' | 'profile'> {
  /** Globs of the tools whose calls need no approval. */
  allow?: readonly string[];
  /** Tools that only this front end has. */
  tools?: readonly Tool[];
}

export function createRuntime(shared: Host, journal: Journal, given: Front): Runtime {
  const { host, mode, beforeStep } = stagedHost(shared, journal, given.mode);
  const front = { ...given, mode, tools: [...stateTools(host, journal, given.limits), ...(given.tools ?? [])] };
  const delegate = delegateTool({
    parent: () => runtime,
    spawn: (log, names) =>
      assemble(host, log, front, {
        guards: runtime.scope.guards,
        sections: () => Promise.resolve(pinsAsExtras(journal.events)),
        select: (tools) =>
          tools
            .filter(({ id }) => names.includes(id))
            .map((tool) => (tool.deferred ? { ...tool, deferred: false } : tool)),
      }),
  });
  const runtime = assemble(host, journal, front, {
    sections: () => Promise.resolve(stateSections(host, journal)),
    select: (tools) => [...tools, delegate],
  });
  const { context } = runtime;
  runtime.context = { ...context, build: (input) => beforeStep().then(() => context.build(input)) };
  return runtime;
}

/** How a conversation and a delegate differ: which of the tools they get, and whose pins bind them. */
interface Role extends ContextOptions {
  select: (tools: Tool[]) => Tool[];
  guards?: Scope['guards'];
}

function assemble(
  host: Host,
  journal: Journal,
  { mode, profile, allow = [], tools = [], ...front }: Front,
  role: Role,
): Runtime {
  const context = createContext(host, journal, {
    sections: async (budget) => [
      ...(await skillSections(host, budget, exposures)),
      ...((await role.sections?.(budget)) ?? []),
    ],
  });
  const scope: Scope = {
    journal,
    mode: () => (host.trusted() ? mode() : 'read-only'),
    profile,
    guards: role.guards ?? (() => context.guards()),
  };
  const policy = createPolicy({ ...host, allow: [...allow] }, scope);
  const activation = createActivation({ ...host, policy }, scope);
  const builtin = [...workspaceTools(host), ...context.tools, ...tools];
  const skills = skillTools(host);
  const exposures = async (): Promise<Exposure[]> =>
    activation.expose(role.select([...builtin, ...(await skills()), ...host.mcp.tools()]));
  return {
    ...front,
    scope,
    context,
    policy,
    redactor: host.redactor,
    checkpoints: host.checkpoints,
    receipts: host.receipts,
    user: userName(),
    async exposures(wanted) {
      if (wanted) await Promise.all(wanted.names.map((name) => host.mcp.awaited(name, wanted.signal)));
      return exposures();
    },
  };
}

/** The tools over files and commands. */
function workspaceTools(host: Host): Tool[] {
  const { language } = host;
  return [
    readFile(host),
    searchCode(host),
    editFile(host),
    writeFile(host),
    applyPatch(host),
    ...commandTools(host),
    ...(language ? languageTools({ ...host, language }) : []),
  ];
}

function userName(): string {
  try {
    return os.userInfo().username;
  } catch {
    // A container's user may have no entry in the password file.
    return 'user';
  }
}
