const core = [
  'runtime',
  'context',
  'policy',
  'tools',
  'edits',
  'shell',
  'models',
  'mcp',
  'skills',
  'syntax',
  'state',
  'store',
  'workspace',
];

/** What each folder of `src` may import, beside itself and `protocol`. */
const layers = {
  protocol: [],
  runtime: [],
  store: [],
  syntax: [],
  webview: [],
  models: ['store'],
  workspace: ['edits'],
  edits: ['store', 'workspace'],
  shell: ['store', 'workspace'],
  policy: ['store', 'syntax', 'workspace'],
  context: ['store', 'syntax', 'workspace'],
  mcp: ['shell', 'store', 'workspace'],
  skills: ['edits', 'mcp', 'shell', 'store', 'workspace'],
  state: ['store', 'workspace'],
  tools: ['state', 'context', 'edits', 'policy', 'shell', 'skills', 'store', 'workspace'],
  host: core,
  cli: [...core, 'host'],
  editor: [...core, 'host'],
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
      to: { path: '^src/', pathNot: `^src/(${[folder, 'protocol', ...allowed].join('|')})/` },
    })),
    confine('vscode-in-editor', '(^|@types/)vscode($|/)', '^src/(editor/|extension\\.ts)'),
    confine('model-sdks-in-models', '(^|node_modules/)(openai|@anthropic-ai/sdk)($|/)', '^src/models/'),
    confine('mcp-sdk-in-mcp', '@modelcontextprotocol/sdk', '^src/mcp/'),
    {
      name: 'no-node-in-browser-code',
      severity: 'error',
      from: { path: '^src/(webview|protocol)/' },
      to: { dependencyTypes: ['core'] },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
  },
};
