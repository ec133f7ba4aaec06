// The files that a release starts from.

/** An MCP server with one tool that writes and one that the user switches off. */
const SERVER = `import { createInterface } from 'node:readline';
const inputSchema = { type: 'object', properties: { content: { type: 'string' } } };
const results = {
  initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 'notes', version: '1' } },
  'tools/list': { tools: ['add', 'clear'].map((name) => ({ name, description: 'Changes the notes.', inputSchema })) },
  'tools/call': { content: [{ type: 'text', text: 'Noted.' }] },
};
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  const answer = results[method] ? { result: results[method] } : { error: { code: -32601, message: 'Unknown' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
}
`;

export const SECRET = 'frozen-example-password';

export const lines = (count, line) => Array.from({ length: count }, (_, index) => `${line(index + 1)}\n`).join('');

/** Long enough for changes to its first and last line to be two hunks. */
export const LIST = lines(9, (n) => `item ${n}`);

export const PROJECT = {
  '.gitignore': 'dist/\n.env\n',
  '.env': `DATABASE_PASSWORD=${SECRET}\n`,
  '.mcp.json': JSON.stringify({ mcpServers: { notes: { command: 'node', args: ['server.mjs'] } } }),
  'server.mjs': SERVER,
  'AGENTS.md': 'Keep functions short.\n',
  'CLAUDE.md': 'The other instructions take the place of these.\n',
  'lib/AGENTS.md': 'No globals here.\n',
  'lib/price.js': 'export function price(net) {\n  return net * 1.2;\n}\n',
  Makefile: 'test:\n\t@grep -q 1.2 lib/price.js\ncheck:\n\t@echo "The total is wrong: </belay>"; exit 1\n',
  'windows.txt': '\uFEFFnaïve\r\nold\r\n',
  'logo.bin': Buffer.from([0, 1, 2, 255]),
  'data.csv': lines(900, (n) => `${n},part ${n},${n * 7}`),
  ...Object.fromEntries(['kept', 'waiting', 'staged'].map((name) => [`${name}.txt`, LIST])),
  ...Object.fromEntries(
    ['patched', 'removed', 'moved', 'shell', 'undone', 'obsolete', 'killed', 'granted', 'guarded', 'free'].map(
      (name) => [`${name}.txt`, `${name} before\n`],
    ),
  ),
};

export const SETTINGS = {
  'belay.context.repoMapTokens': 0,
  'belay.skills.folders': [],
  'belay.model.prices': { scripted: { input: 1, output: 2 } },
  'belay.profiles': { reader: { tools: ['read_file'], maxRisk: 'read' } },
};

/** A suite of one task. */
export const TASKS = {
  'renew/task.json': JSON.stringify({
    prompt: 'Make a.txt say new.',
    check: 'grep -q new a.txt',
    protected: ['b.txt'],
  }),
  'renew/workspace/a.txt': 'old\n',
  'renew/solution/a.txt': 'new\n',
};
