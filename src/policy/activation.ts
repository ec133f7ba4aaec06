// Which tools a request may see. It hides and defers; whether a call may run is policy's decision.
import { standing } from '../common/events';
import type { Environment } from '../protocol/environment';
import type { Logged } from '../protocol/events';
import type { Exposure, Policy } from '../protocol/policy';
import type { Scope } from '../protocol/scope';
import type { Tool } from '../protocol/tool';
import { findTools } from './find-tools';
import { profileFilter } from './profiles';

/** MCP schemas are all sent while they total at most this many bytes, about 1,000 tokens. */
const SCHEMA_BUDGET = 4500;
/** With the built-in tools, well under the 128 that providers accept. */
const MAX_LOADED = 40;

export interface Activation {
  /**
   * The same tools in any order give the same result. It includes `find_tools` when a tool is deferred or a server is
   * starting.
   */
  expose(tools: readonly Tool[]): Exposure[];
}

interface Needs extends Pick<Environment, 'settings' | 'trusted'> {
  policy: Pick<Policy, 'forbids'>;
  mcp?: { switchedOff(tool: Tool): boolean; arriving?(): string[] };
}

export function createActivation(needs: Needs, scope: Scope): Activation {
  const loaded = followLoaded(scope.journal.events);
  const displacedBy = (ids: string[]): string[] => {
    const kept = withLoaded(loaded(), ids);
    return loaded().filter((id) => !kept.includes(id));
  };
  let finder: { tool: Tool; over: Tool[]; arriving: string } | undefined;
  let announced = false;

  return {
    expose(tools) {
      const profile = scope.profile();
      const leftOut = profile === undefined ? undefined : profileFilter(needs.settings, profile);
      const judged = inStableOrder(tools).map((tool) => ({
        tool,
        hidden: hiddenBy(needs, scope, tool) ?? leftOut?.(tool),
      }));
      const permitted = judged.filter(({ hidden }) => hidden === undefined).map(({ tool }) => tool);
      const external = permitted.filter(isMcp);
      const overBudget = external.length > MAX_LOADED || !withinBudget(external);
      const defers = (tool: Tool): boolean => tool.deferred === true || (overBudget && isMcp(tool));
      const basis = `Permitted in ${scope.mode()} mode${profile === undefined ? '' : ` by the profile "${profile}"`}`;
      const found = new Set(loaded());

      const exposures = judged.map(({ tool, hidden }): Exposure => {
        if (hidden !== undefined) return { tool, state: 'hidden', reason: hidden };
        if (!defers(tool)) return { tool, state: 'active', reason: `${basis}.` };
        if (found.has(tool.id)) return { tool, state: 'active', reason: `${basis}, and loaded by find_tools.` };
        const why = tool.deferred ? 'it is rarely needed' : `${external.length} MCP tools are over the schema budget`;
        return { tool, state: 'deferred', reason: `${basis}. Its schema waits behind find_tools: ${why}.` };
      });

      const deferred = permitted.filter(defers);
      // A delegate's tools are fixed, and none of them is of the deferred kind.
      const arriving = tools.some((tool) => tool.deferred) ? (needs.mcp?.arriving?.() ?? []) : [];
      // Once a server has been announced, a search must find its tools even if they turn out to fit the budget.
      announced ||= arriving.length > 0;
      if (!deferred.length && !announced) return exposures;
      const over = [...deferred, ...(announced && !overBudget ? external : [])];
      const same = finder?.over.length === over.length && finder.over.every((tool, index) => tool === over[index]);
      if (!same || finder?.arriving !== arriving.join()) {
        finder = { tool: findTools(over, displacedBy, arriving), over, arriving: arriving.join() };
      }
      const forbidden = needs.policy.forbids(finder.tool);
      const search: Exposure = {
        tool: finder.tool,
        state: forbidden === undefined ? 'active' : 'hidden',
        reason:
          forbidden ??
          (deferred.length
            ? `The schemas of ${deferred.length} permitted tools are deferred.`
            : 'An MCP server was still starting.'),
      };
      return [...exposures, search];
    },
  };
}

function hiddenBy({ trusted, policy, mcp }: Needs, scope: Scope, tool: Tool): string | undefined {
  if (!trusted() && (tool.sideEffect !== 'read' || tool.remote || isMcp(tool))) return 'The workspace is not trusted.';
  // A built-in command tool stays: policy judges each command, and the sandbox holds it to reading.
  if (scope.mode() === 'read-only' && (isMcp(tool) ? tool.sideEffect !== 'read' : tool.sideEffect === 'write')) {
    return 'The mode is read-only.';
  }
  if (isMcp(tool) && mcp?.switchedOff(tool)) return 'The user switched it off.';
  return policy.forbids(tool);
}

function isMcp(tool: Tool): boolean {
  return tool.source.kind === 'mcp';
}

/** Built-in tools as registered, then MCP tools by name: the order in which servers connect must not show. */
function inStableOrder(tools: readonly Tool[]): Tool[] {
  return [...tools.filter((tool) => !isMcp(tool)), ...tools.filter(isMcp).sort((a, b) => (a.id < b.id ? -1 : 1))];
}

function withinBudget(tools: readonly Tool[]): boolean {
  let bytes = 0;
  return tools.every(
    ({ id, description, schema }) =>
      (bytes += Buffer.byteLength(id + description + JSON.stringify(schema))) <= SCHEMA_BUDGET,
  );
}

/** The tools that `find_tools` has loaded, oldest first. Reads each event once, unless the conversation is rewound. */
function followLoaded(events: readonly Logged[]): () => string[] {
  let read = 0;
  let ids: string[] = [];
  return () => {
    let fresh = events.slice(read);
    read = events.length;
    if (fresh.some(({ type }) => type === 'rewound')) [ids, fresh] = [[], standing(events)];
    for (const event of fresh) if (event.type === 'tools_loaded') ids = withLoaded(ids, event.tools);
    return ids;
  };
}

function withLoaded(earlier: readonly string[], ids: readonly string[]): string[] {
  return [...earlier.filter((id) => !ids.includes(id)), ...ids].slice(-MAX_LOADED);
}
