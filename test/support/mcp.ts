// MCP servers for tests: a stub that can misbehave, the real reference servers, and a host for them.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { CACHE } from '../../scripts/code-server.mjs';
import { cliMcpAccess } from '../../src/cli/mcp-access';
import { textOf } from '../../src/common/messages';
import { openHost } from '../../src/host/host';
import { McpServers } from '../../src/mcp/servers';
import { diskWorkspace } from '../../src/workspace/disk';
import { testEnvironment } from './environment';
import { REPOSITORY, tempFolder } from './folders';
import { until } from './wait';

export const MCP_FIXTURES = path.join(REPOSITORY, 'test/scenario/fixtures/mcp');
export const LOOPBACK_ONLY = ['--import', path.join(MCP_FIXTURES, 'loopback.mjs')];
const GIT_SERVER_VERSION = '2026.10.19';

const cleanups = [];
afterEach(async () => {
  for (const cleanup of cleanups.splice(0)) await cleanup();
});
/** Runs after the present test, in the order given. */
export const afterTest = (cleanup) => cleanups.push(cleanup);

export const toolNamed = (name, properties = {}, more = {}) => ({
  name,
  description: `The ${name} tool.`,
  // The stub takes its orders as further arguments.
  inputSchema: { type: 'object', properties, additionalProperties: true },
  ...more,
});

/** `entry` configures it. `received` are the messages of a method that it got, and `pids` each process that it was. */
export function stub(options = {}) {
  const folder = tempFolder({ journal: '' });
  const [journal, file] = ['journal', 'options.json'].map((name) => path.join(folder, name));
  fs.writeFileSync(file, JSON.stringify({ journal, ...options }));
  const notes = () => fs.readFileSync(journal, 'utf8').split('\n').slice(0, -1).map(JSON.parse);
  return {
    entry: {
      command: process.execPath,
      args: [path.join(MCP_FIXTURES, 'stub.mjs'), file],
    },
    received: (method) => notes().flatMap((note) => (note.method === method ? [note.params] : [])),
    pids: () => notes().flatMap(({ pid }) => pid ?? []),
  };
}

export const mcpJson = (mcpServers) => ({ '.mcp.json': JSON.stringify({ mcpServers }) });

export function isRunning(pid) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).startsWith('Z');
  } catch (error) {
    if (error.code === 'ENOENT') throw error;
    return false;
  }
}

/** One of `everything`, `filesystem` and `memory`. */
export const referenceServer = (name, ...args) => ({
  command: process.execPath,
  args: [path.join(REPOSITORY, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});

/** server-everything over `streamableHttp` or `sse`, until the test ends. */
export async function remoteEverything(transport, port = 0) {
  const { command, args } = referenceServer('everything', transport);
  const child = spawn(command, [...LOOPBACK_ONLY, ...args], {
    env: { PORT: String(port), PRINT_PORT: '1' },
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const exited = once(child, 'exit');
  const stop = () => (child.kill('SIGKILL'), exited);
  afterTest(stop);
  let output = '';
  child.stdout.on('data', (chunk) => (output += chunk));
  const bound = await until(() => /port=(\d+);/.exec(output)?.[1]);
  return { url: `http://127.0.0.1:${bound}/${transport === 'sse' ? 'sse' : 'mcp'}`, port: bound, stop };
}

/** Python's mcp-server-git, installed into the cache the first time. */
export function gitServer(repository) {
  const folder = path.join(CACHE, `mcp-server-git-${GIT_SERVER_VERSION}`);
  const bin = path.join(folder, process.platform === 'win32' ? 'Scripts' : 'bin');
  if (!fs.existsSync(path.join(folder, 'installed'))) {
    const run = (program, ...args) => execFileSync(program, args, { stdio: ['ignore', 'ignore', 'inherit'] });
    run('python3', '-m', 'venv', folder);
    run(path.join(bin, 'python'), '-m', 'pip', 'install', '--quiet', `mcp-server-git==${GIT_SERVER_VERSION}`);
    fs.writeFileSync(path.join(folder, 'installed'), '');
  }
  return { command: path.join(bin, 'mcp-server-git'), args: ['--repository', repository] };
}

/** The servers of a workspace, without a conversation. They are closed after the test. */
export function hostServers({ servers, files, settings, trusted, environment, access, timing } = {}) {
  environment ??= testEnvironment({ files: { ...(servers && mcpJson(servers)), ...files }, settings, trusted });
  const mcpAccess = { ...cliMcpAccess({ options: { 'trust-workspace': true } }), ...access };
  const host = openHost(environment, { workspace: diskWorkspace(environment), mcpAccess });
  const mcp = new McpServers({ ...host, access: mcpAccess, plugins: host.customizations.plugins }, timing);
  afterTest(() => Promise.all([mcp.close(), host.close()]));
  const shown = [];
  return {
    mcp,
    environment,
    folder: environment.roots[0].path,
    shown,
    server: (name) => mcp.list().find(({ config }) => config.name === name),
    ids: () => mcp.tools().map(({ id }) => id),
    /** Prepares and runs a call, as the pipeline does once it is allowed. */
    async run(id, args = {}, { signal = new AbortController().signal, escalate } = {}) {
      await mcp.awaited(id);
      const tool = mcp.tools().find((candidate) => candidate.id === id);
      if (!tool) throw new Error(`There is no ${id}. ${mcp.notices().join(' ')}`);
      const result = await (await tool.prepare(args, { signal })).run({ show: (text) => shown.push(text), escalate });
      return { ...result, text: textOf(result.parts) };
    },
  };
}
