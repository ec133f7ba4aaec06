// A small MCP server over stdio: `node example-server.worker.mjs [FOLDER]`. It builds to one self-contained file.
import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import path from 'node:path';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import * as z from 'zod';
import { sliceText } from '../../common/text';
import { isInside } from '../../workspace/paths';

const MAX_BYTES = 256 * 1024;
const MAX_MATCHES = 100;
const project = await realpath(process.argv[2] ?? '.');

/** Hidden files hold keys and history, and dependencies are not the project's own. */
const isPrivate = (name: string): boolean => name.startsWith('.') || name === 'node_modules';

async function readText(name: string): Promise<string> {
  const file = await realpath(path.resolve(project, name)).catch(() => undefined);
  if (!file || !isInside(project, file) || path.relative(project, file).split(path.sep).some(isPrivate)) {
    throw new Error(`${name} is not a file of the project.`);
  }
  const stats = await stat(file);
  if (!stats.isFile() || stats.size > MAX_BYTES) throw new Error(`${name} is not a file of at most 256 KB.`);
  const bytes = await readFile(file);
  if (bytes.includes(0)) throw new Error(`${name} is not UTF-8 text.`);
  return new TextDecoder().decode(bytes);
}

async function* filesIn(folder: string): AsyncGenerator<string> {
  const entries = await readdir(path.join(project, folder), { withFileTypes: true }).catch(() => []);
  for (const entry of entries.filter(({ name }) => !isPrivate(name))) {
    const name = path.posix.join(folder, entry.name);
    if (entry.isDirectory()) yield* filesIn(name);
    else if (entry.isFile()) yield name;
  }
}

async function search(text: string, signal: AbortSignal): Promise<string> {
  const matches: string[] = [];
  for await (const name of filesIn('')) {
    signal.throwIfAborted();
    const lines = (await readText(name).catch(() => '')).split(/\r?\n/);
    for (const [index, line] of lines.entries()) {
      if (!line.toLowerCase().includes(text.toLowerCase())) continue;
      if (matches.length === MAX_MATCHES) return `${matches.join('\n')}\nThere are more matches.`;
      matches.push(`${name}:${index + 1}: ${sliceText(line.trim(), 0, 300)}`);
    }
  }
  return matches.join('\n') || 'No matches.';
}

const server = new McpServer({ name: 'belay-example', version: '1.0.0' });
server.registerTool(
  'read_project_file',
  {
    description: 'Reads one text file of the project.',
    inputSchema: { path: z.string().describe('Relative to the project') },
    annotations: { readOnlyHint: true },
  },
  async (args) => ({ content: [{ type: 'text', text: await readText(args.path) }] }),
);
server.registerTool(
  'search_project_text',
  {
    description: 'Finds the lines of the project that contain a text, in any case.',
    inputSchema: { query: z.string().min(1) },
    annotations: { readOnlyHint: true },
  },
  async ({ query }, { signal }) => ({ content: [{ type: 'text', text: await search(query, signal) }] }),
);
await server.connect(new StdioServerTransport());
