import * as z from 'zod';
import { cached } from '../common/collections';
import { defineTool } from '../common/define-tool';
import { success } from '../common/results';
import { listNames, sliceText } from '../common/text';
import type { Tool } from '../protocol/tool';
import { searchTools, topicsOf } from './tool-search';

const MAX_FOUND = 5;
/** Keeps the description near 200 tokens, however many servers there are. */
const MAX_CATALOGUE_LENGTH = 600;
const MAX_ARRIVING_LENGTH = 210;

/**
 * Searches `deferred`. `displacedBy` names the loaded tools that would make way for these.
 * `arriving` are the MCP servers that are still starting, and so have not listed their tools.
 */
export function findTools(
  deferred: readonly Tool[],
  displacedBy: (ids: string[]) => string[],
  arriving: readonly string[] = [],
): Tool {
  const pending = arriving.length
    ? ` MCP servers still starting: ${namesWithin([...arriving].sort(), MAX_ARRIVING_LENGTH)}.`
    : '';
  return defineTool({
    id: 'find_tools',
    description: `Finds more tools by name or purpose and loads their schemas. ${catalogue(deferred)}${pending && `${pending} A search waits for them.`}`,
    sideEffect: 'read',
    args: z.object({ query: z.string() }),
    prepare: ({ query }, { journal }) => ({
      title: `Find tools for "${sliceText(query, 0, 80)}"`,
      effects: [],
      run() {
        const found = searchTools(deferred, query.slice(0, 2000), MAX_FOUND);
        if (!found.length)
          return Promise.resolve(success(`None of the ${deferred.length} deferred tools matches.${pending}`));
        const tools = found.map(({ id }) => id);
        const displaced = displacedBy(tools);
        journal.append({ type: 'tools_loaded', tools });
        const lines = ['Loaded, best match first:', ...found.map((tool) => `${tool.id}: ${summary(tool)}`)];
        if (displaced.length) lines.push(`Deferred again to make room, and still callable: ${displaced.join(', ')}`);
        if (pending) lines.push(pending.trim());
        return Promise.resolve(success(lines.join('\n')));
      },
    }),
  });
}

function summary({ description }: Tool): string {
  return sliceText(description.trim().split(/(?<=\.)\s|\n/)[0] ?? '', 0, 160);
}

function catalogue(tools: readonly Tool[]): string {
  const builtin: string[] = [];
  const servers = new Map<string, Tool[]>();
  for (const tool of tools) {
    if (tool.source.kind === 'builtin') builtin.push(tool.id);
    else cached(servers, tool.source.server, (): Tool[] => []).push(tool);
  }
  const lines = builtin.length ? [`Built in: ${builtin.join(', ')}.`] : [];
  if (servers.size) lines.push(`MCP servers: ${describeServers([...servers])}.`);
  return lines.join(' ');
}

/** Gives up topics first, then servers, until the text fits. */
function describeServers(servers: [string, Tool[]][]): string {
  for (const topics of [24, 12, 6, 3, 1]) {
    const text = servers
      .map(([name, tools]) => `${name} (${tools.length}: ${topicsOf(tools, topics).join(' ')})`)
      .join(', ');
    if (Buffer.byteLength(text) <= MAX_CATALOGUE_LENGTH) return text;
  }
  return namesWithin(
    servers.map(([name]) => name),
    MAX_CATALOGUE_LENGTH,
  );
}

function namesWithin(names: readonly string[], maxBytes: number): string {
  let length = 0;
  const fitting = names.filter((name) => (length += Buffer.byteLength(name) + 2) <= maxBytes);
  return listNames(names, fitting.length);
}
