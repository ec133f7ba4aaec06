import assert from 'node:assert/strict';
import { toolsNamed } from '../../../src/customization/agents/tool-names';
import { openCustomizations } from '../../../src/customization/customizations';
import { pickModel } from '../../../src/models/named';
import { withHead } from '../../support/customizations';
import { testEnvironment } from '../../support/environment';

const open = (files) => openCustomizations({ ...testEnvironment({ files }), hidden: () => undefined });

describe('an agent file', () => {
  const RUN = ['run_command', 'read_output', 'stop_job'];
  const cases = [
    [
      '.claude/agents/team/x.md',
      withHead(
        'name: a\ndescription: Use: now\nuser: "hi"\n<example>\ntools: Read, Bash(git log:*), WebSearch\nmodel: haiku',
        'P.',
      ),
      {
        name: 'a',
        description: 'Use: now user: "hi" <example>',
        tools: ['read_file', ...RUN],
        unknownTools: ['WebSearch'],
        models: ['haiku'],
      },
    ],
    [
      '.github/agents/a.agent.md',
      withHead(
        "name: C# Expert\ntools: ['web/fetch', 'github/*', 'db/query']\nmodel: ['GPT-5', 'o3']\nuser-invocable: false",
        'P.',
      ),
      { name: 'a', tools: ['web_fetch', 'mcp__github__*', 'mcp__db__query'], models: ['GPT-5', 'o3'], forUser: false },
    ],
    ['.github/agents/a.md', withHead('description: D\ntools: []', 'P.'), { tools: [] }],
    ['.cursor/agents/a.md', withHead('readonly: true\ntools:', 'P.'), { readOnly: true, tools: undefined }],
    ['.cline/agents/a.yml', withHead('tools: execute_command\nmaxIterations: 3', 'P.'), { tools: RUN, maxSteps: 3 }],
    ['.cline/agents/a.yaml', 'name: b\nmodelId: m\nsystemPrompt: |\n  P.\n', { name: 'b', models: ['m'] }],
  ];
  for (const [file, content, expected] of cases) {
    it(`is read from ${file}`, async () => {
      const [agent] = await open({ [file]: content, '.claude/agents/README.md': 'Ours.' }).agents();
      assert.deepEqual(agent, { ...agent, ...expected, prompt: 'P.' });
    });
  }

  it('is listed with what Belay does not act on, such as its hooks', async () => {
    const own = open({ '.claude/agents/a.md': withHead('description: D\nhooks:\n  Stop: []', 'P.') });
    const { remark } = (await own.list()).entries.find(({ group }) => group === 'agents');
    assert.equal(remark, 'Belay does not act on its hooks.');
  });

  it('whose limits cannot be read is refused, with its line', async () => {
    const own = open({
      '.claude/agents/a.md': withHead('description: D\ntools: [Read', 'P.'),
      '.claude/agents/b.md': withHead('description: D\nmaxTurns: many', 'P.'),
      '.claude/agents/c.md': withHead('description: D\ntools:\n  Read: true', 'P.'),
    });
    const { problems } = await own.list();
    assert.deepEqual([await own.agents(), problems.map(({ line }) => line)], [[], [3, 3, 3]]);
  });

  it("may name tools as any host does, Belay's own too", () => {
    const names = ['mcp__my server', 'mcp__plugin_kit_db__query', 'read/problems', 'search_code', 'vscode/memory'];
    assert.deepEqual(names.map(toolsNamed), [
      ['mcp__my_server__*'],
      ['mcp__plugin_kit_db__query', 'mcp__db__query'],
      ['get_diagnostics'],
      ['search_code'],
      [],
    ]);
  });

  it('gets the first of its models that the provider lists', () => {
    const offered = [
      'claude-3-5-haiku-20241022',
      'claude-haiku-4-5-20251001',
      'claude-sonnet-4-5-20250929',
      'gpt-5-mini',
    ];
    const picks = [['haiku'], ['GPT-5', 'Claude Sonnet 4.5 (copilot)'], ['opus'], ['sonnet']];
    assert.deepEqual(
      picks.map((wanted) => pickModel(wanted, offered, 'claude-sonnet-4')),
      [offered[1], offered[2], undefined, 'claude-sonnet-4'],
    );
  });
});
