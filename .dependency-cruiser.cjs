const everywhere = ['protocol', 'common', 'wording'];
const core = [
  'runtime',
  'context',
  'policy',
  'tools',
  'edits',
  'versions',
  'undo',
  'staging',
  'shell',
  'models',
  'net',
  'mcp',
  'customization',
  'syntax',
  'state',
  'store',
  'workspace',
];

/** What each folder of `src` may import, beside itself and the `everywhere` folders. */
const layers = {
  net: [],
  runtime: [],
  store: [],
  syntax: [],
  webview: [],
  models: ['net', 'store'],
  workspace: ['store'],
  versions: ['store', 'workspace'],
  edits: ['store', 'versions', 'workspace'],
  undo: ['edits', 'store', 'versions', 'workspace'],
  staging: ['edits', 'store', 'undo', 'versions', 'workspace'],
  shell: ['net', 'store', 'workspace'],
  policy: ['net', 'store', 'syntax', 'workspace'],
  context: ['store', 'syntax', 'workspace'],
  mcp: ['net', 'shell', 'store', 'workspace'],
  customization: ['mcp', 'shell', 'store', 'syntax', 'workspace'],
  state: ['store', 'workspace'],
  tools: [
    'state',
    'context',
    'edits',
    'net',
    'policy',
    'shell',
    'customization',
    'staging',
    'store',
    'undo',
    'versions',
    'workspace',
  ],
  host: core,
  conversation: [...core, 'host'],
  cli: [...core, 'host', 'conversation'],
  editor: [...core, 'host', 'conversation'],
};

const confine = (name, dependency, folder) => ({
  name,
  severity: 'error',
  from: { path: '^src/', pathNot: folder },
  to: { path: dependency },
});

module.exports = {
  forbidden: [
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    ...Object.entries(layers).map(([folder, allowed]) => ({
      name: `layer-${folder}`,
      severity: 'error',
      from: { path: `^src/${folder}/` },
      to: { path: '^src/', pathNot: `^src/(${[folder, ...everywhere, ...allowed].join('|')})/` },
    })),
    ...everywhere.map((folder, index) => ({
      name: `layer-${folder}`,
      severity: 'error',
      from: { path: `^src/${folder}/` },
      to: { path: '^src/', pathNot: `^src/(${everywhere.slice(0, index + 1).join('|')})/` },
    })),
    confine('vscode-in-editor', '(^|@types/)vscode($|/)', '^src/(editor/|extension\\.ts)'),
    confine('model-sdks-in-models', '(^|node_modules/)(openai|@anthropic-ai/sdk)($|/)', '^src/models/'),
    confine('proxy-agents-in-net', 'https?-proxy-agent', '^src/net/'),
    confine('mcp-sdk-in-mcp', '@modelcontextprotocol/sdk', '^src/mcp/'),
    {
      name: 'no-node-in-browser-code',
      severity: 'error',
      from: { path: '^src/(webview|protocol|common|wording)/' },
      to: { dependencyTypes: ['core'] },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
  },
};
