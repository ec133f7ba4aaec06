// What a skill says that it needs, against what there is.
import { toolPrefix } from '../../mcp/names';
import type { McpServers } from '../../mcp/servers';
import type { Shell } from '../../shell/shell';
import { findProgram, searchPath } from '../../shell/variables';
import type { Skill } from './discover';

const SERVER_WAIT_MS = 15_000;

export interface Supplies {
  mcp: McpServers;
  shell: Pick<Shell, 'environment'>;
}

/** A sentence for each tool or program that is missing. Waits a while for a needed server that is starting. */
export async function missingFor({ mcp, shell }: Supplies, skill: Skill, signal?: AbortSignal): Promise<string[]> {
  const patience = AbortSignal.any([AbortSignal.timeout(SERVER_WAIT_MS), ...(signal ? [signal] : [])]);
  await Promise.all(skill.mcpTools.map((name) => mcp.awaited(`${name}__`, patience)));
  const tools = skill.mcpTools.flatMap((name) => {
    const cause = whyMissing(mcp, name);
    return cause ? [`The skill ${skill.name} needs ${name}, which is missing: ${cause}`] : [];
  });
  const folders = skill.programs.length ? searchPath(await shell.environment()) : [];
  const endings = process.platform === 'win32' ? ['.exe', '.cmd', '.bat'] : [''];
  const programs = skill.programs
    .filter((name) => !endings.some((ending) => findProgram(name + ending, folders)))
    .map((name) => `The skill ${skill.name} needs the program ${name}, which is not on PATH.`);
  return [...tools, ...programs];
}

function whyMissing(mcp: McpServers, name: string): string | undefined {
  const server = mcp.list().find(({ config }) => `${name}__`.startsWith(toolPrefix(config.name)));
  if (!server) return 'no MCP server of that name is configured.';
  const { config, state, detail } = server;
  const anyTool = `${name}__` === toolPrefix(config.name);
  const tools = mcp.catalogue(server).tools.filter(({ id }) => anyTool || id === name);
  if (state !== 'running')
    return `the MCP server "${config.name}" is not running. ${detail || 'It is still starting.'}`;
  if (!tools.length) return `the MCP server "${config.name}" has no such tool.`;
  return tools.every((tool) => mcp.switchedOff(tool)) ? 'the user switched it off.' : undefined;
}
