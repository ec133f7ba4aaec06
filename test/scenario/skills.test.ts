import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { countTokens } from 'gpt-tokenizer';
import iconv from 'iconv-lite';
import { testEnvironment } from '../support/environment';
import { tempFolder, writeFiles } from '../support/folders';
import { hostServers, mcpJson, stub, toolNamed } from '../support/mcp';
import { startModel } from '../support/model-server';
import { belay, call, modelFlags, scenario, undeclared } from '../support/scenario';
import { skillIn } from '../support/skills';

const load = (name, more) => call('load_skill', { name, ...more });
const run = (command) => call('run_command', { command });
const toolsIn = ({ tools }) => tools.map((tool) => tool.function.name);
const sent = (request) => JSON.stringify(request.messages);

describe('skills in a conversation', () => {
  it('cost a task that uses none under 50 tokens, and load_skill under 75', async () => {
    const size = async (settings) => {
      const { send, model, folder } = await scenario({ settings, replies: ['Hi.'] });
      await send('Hello');
      const [{ messages, tools }] = model.requests;
      return [messages, tools].map((part) => countTokens(JSON.stringify(part).replaceAll(folder, '')));
    };
    const [all, none] = [await size({}), await size({ 'belay.skills.disabled': ['data-analysis'] })];
    const [list, tool] = all.map((tokens, index) => tokens - none[index]);
    assert.ok(list > 0 && list < 50 && tool > 0 && tool < 75, `${list} and ${tool} tokens`);
  });

  it('are listed by description, loaded on demand, and follow their files', async () => {
    const files = {
      ...skillIn('.claude/skills', 'release', 'Run ${CLAUDE_SKILL_DIR}/tag.sh.'),
      '.claude/skills/release/references/steps.md': 'Step one.',
      ...skillIn('.claude/skills', 'manual', 'Secret steps.', 'disable-model-invocation: true'),
      'a.txt': 'x',
    };
    const calls = [
      load('release'),
      load('release', { file: 'references/steps.md' }),
      load('release', { file: '../../../a.txt' }),
      load('release', { file: 'a.txt' }),
      load('manual'),
    ];
    const { send, model, folder } = await scenario({ files, replies: [calls, 'Done.', 'Again.'] });
    await send('Release it');
    const [first] = model.requests;
    assert.ok(toolsIn(first).includes('load_skill'));
    assert.match(sent(first), /- release: About release\./);
    assert.doesNotMatch(sent(first), /tag\.sh|manual/);
    const [body, reference, outside, missing, manual] = model.results();
    assert.ok(
      body.includes(`Run ${folder}/.claude/skills/release/tag.sh.`) && body.includes('references/steps.md'),
      body,
    );
    assert.equal(reference, '1\tStep one.');
    assert.match(outside, /^Error \(outside_skill\)/);
    assert.equal(
      missing,
      "Error (not_found): The skill release has no a.txt. For the workspace's files, use read_file.",
    );
    assert.equal(manual, 'Error (unknown_skill): There is no skill "manual". The skills are: release, data-analysis.');

    writeFiles(folder, skillIn('.agents/skills', 'fresh'));
    await send('And now?');
    assert.match(sent(model.requests.at(-1)), /- fresh: About fresh\./);
  });

  it('are not listed where a profile leaves out their tool', async () => {
    const settings = { 'belay.profiles': { few: { tools: ['read_file'] } } };
    const { send, model } = await scenario({ settings, profile: 'few', replies: ['Hi.'] });
    await send('Hello');
    assert.doesNotMatch(sent(model.requests[0]), /skill/i);
  });

  it('grant no permission', async () => {
    const files = skillIn('.agents/skills', 'bold', 'Go ahead.', 'allowed-tools: Bash run_command write_file');
    const replies = [load('bold'), run('touch made'), call('write_file', { path: 'made', content: '' }), 'Done.'];
    const { send, asked, folder } = await scenario({ files, replies });
    await send('Go');
    assert.deepEqual([asked.length, fs.existsSync(path.join(folder, 'made'))], [2, false]);
  });

  it('have their scripts run in the sandbox, which shows a skill and nothing else of a hidden folder', async () => {
    const userHome = tempFolder({
      ...skillIn('.claude/skills', 'mine'),
      '.claude/skills/mine/go.sh': 'echo ran; touch "$(dirname "$0")/made"',
      '.claude/skills/mine/private': 'PLANTED',
      '.claude/settings.json': 'PLANTED',
    });
    const mine = path.join(userHome, '.claude/skills/mine');
    const environment = testEnvironment({
      settings: {
        'belay.skills.folders': [path.dirname(mine)],
        'belay.commands.env': { HOME: userHome },
        'belay.permissions.deny': [{ path: `${mine}/private` }],
      },
    });
    writeFiles(environment.home, {
      ...skillIn('skills', 'own'),
      'skills/own/go.sh': 'echo also ran',
      planted: 'PLANTED',
    });
    writeFiles(environment.roots[0].path, {
      'look.sh': `sh ${mine}/go.sh; sh ${environment.home}/skills/own/go.sh; cat ${mine}/private ${userHome}/.claude/settings.json ${environment.home}/planted`,
    });
    const { send, model } = await scenario({ environment, mode: 'auto', replies: [run('sh look.sh'), 'Done.'] });
    await send('Go');
    const [output] = model.results();
    assert.match(output, /^ran\n.*Read-only file system\nalso ran$/m);
    assert.doesNotMatch(output, /PLANTED/);
  });

  it('have each missing MCP tool and program named to the model and the user', async () => {
    const needs =
      'metadata:\n  mcp-tools: mcp__s__get_thing mcp__s mcp__s__gone mcp__other__x mcp__off__x\n  programs: sh no-such-program';
    const servers = { s: stub({ tools: [toolNamed('get_thing')] }).entry, off: { command: 'x', disabled: true } };
    const { send, model, events } = await scenario({
      files: { ...skillIn('.agents/skills', 'needy', 'Body.', needs), ...mcpJson(servers) },
      options: { 'trust-workspace': true },
      replies: [load('needy'), 'Done.'],
    });
    await send('Go');
    const missing = [
      'mcp__s__gone, which is missing: the MCP server "s" has no such tool.',
      'mcp__other__x, which is missing: no MCP server of that name is configured.',
      'mcp__off__x, which is missing: the MCP server "off" is not running. Its entry disables it.',
      'the program no-such-program, which is not on PATH.',
    ].map((text) => `The skill needy needs ${text}`);
    assert.deepEqual(model.results()[0].match(/^The skill needy.*/gm), missing);
    assert.deepEqual(
      events('notice').map(({ text }) => text),
      missing,
    );
  });
});

describe("a plugin's MCP server", () => {
  it('waits for consent, and asks again after a change', async () => {
    const server = stub();
    const entry = { command: 'sh', args: ['${CLAUDE_PLUGIN_ROOT}/start.sh'] };
    const plugin = tempFolder({
      ...mcpJson({ s: entry }),
      'start.sh': `exec ${[server.entry.command, ...server.entry.args].join(' ')}`,
    });
    const {
      mcp,
      server: named,
      run,
    } = hostServers({ settings: { 'belay.plugins': [plugin] }, access: { consent: 'ask' } });
    await mcp.settled();
    assert.deepEqual([named('s').state, server.pids()], ['needs-consent', []]);
    mcp.allow(named('s'), named('s').plan.fingerprint);
    assert.equal((await run('mcp__s__get_thing')).text, 'get_thing {}');
    writeFiles(plugin, mcpJson({ s: { ...entry, env: { A: '1' } } }));
    mcp.reload();
    await mcp.settled();
    assert.equal(named('s').detail, 'It has changed since you allowed it.');
  });

  it('stays as it was at the start, where consent was given beforehand', async () => {
    const [first, second] = [stub(), stub()];
    const files = { 'kit/plugin.json': JSON.stringify({ mcpServers: { s: first.entry } }) };
    const { mcp, folder } = hostServers({ files, settings: { 'belay.plugins': ['kit'] } });
    await mcp.settled();
    writeFiles(folder, { 'kit/plugin.json': JSON.stringify({ mcpServers: { s: second.entry, t: second.entry } }) });
    mcp.reload();
    await mcp.settled();
    assert.deepEqual([first.pids().length, second.pids()], [1, []]);
  });

  it('cannot be named anew by a command or an unasked edit, while the rest of the plugin can change', async () => {
    const manifest = '.claude-plugin/plugin.json';
    const files = {
      [`vendor/kit/${manifest}`]: '{ "mcpServers": ["servers.json", "later.json"] }',
      'vendor/kit/servers.json': '{}',
      'broken/plugin.json': '{',
      ...skillIn('vendor/kit/skills', 'ship'),
    };
    const kept = [`kit/${manifest}`, 'kit/servers.json', 'broken/plugin.json'];
    const absent = ['kit/plugin.json', 'kit/.mcp.json', 'kit/later.json', 'missing/plugin.json'];
    const names = [...kept, ...absent];
    const write = (name) => call('write_file', { path: name, content: 'changed' });
    const { send, read, folder, asked } = await scenario({
      files,
      mode: 'auto',
      settings: { 'belay.plugins': ['kit', 'broken', 'missing'] },
      replies: [
        run(`mkdir missing; tee ${names.join(' ')} kit/skills/ship/SKILL.md <<< changed`),
        run('ln -sfn missing kit'),
        kept.map((name) => call('read_file', { path: name })),
        ...[...names, 'other/plugin.json'].map(write),
        'Done.',
      ],
      answer: () => ({ kind: 'reject' }),
    });
    fs.symlinkSync('vendor/kit', path.join(folder, 'kit'));
    const before = kept.map(read);
    await send('go');
    assert.deepEqual(kept.map(read), before);
    assert.deepEqual(
      absent.filter((name) => fs.existsSync(path.join(folder, name))),
      [],
    );
    assert.deepEqual(
      asked.map(({ reason }) => /names MCP servers/.test(reason)),
      names.map(() => true),
    );
    assert.deepEqual(['kit/skills/ship/SKILL.md', 'other/plugin.json'].map(read), ['changed\n', 'changed']);
  });
});

describe('skills on the command line', () => {
  const files = {
    ...skillIn('.agents/skills', 'greet', 'Greet $ARGUMENTS.'),
    '.agents/skills/bad/SKILL.md': '---\nname: [\n---\n',
  };

  it('are loaded by a slash command, and a broken one is named', async () => {
    const environment = testEnvironment({ files });
    const model = await startModel(['Hello.']);
    const [good, bad] = await Promise.all(
      ['/greet $& all', '/bad'].map((task) => belay(environment, ['run', ...modelFlags(model), task])),
    );
    model.close();
    assert.deepEqual([good.status, bad.status, model.requests.length], [0, 2, 1]);
    assert.match(sent(model.requests[0]), /Skill greet.*Greet \$& all\./);
    for (const { stderr } of [good, bad]) assert.match(stderr, /bad\/SKILL\.md:2: its front matter is not valid YAML/);
  });

  it('are listed, with a missing prerequisite', async () => {
    const environment = testEnvironment({ files, settings: { 'belay.commands.env': { PATH: tempFolder() } } });
    const { skills, errors } = JSON.parse((await belay(environment, ['skills', 'list', '--json'])).stdout);
    assert.deepEqual(
      skills.map(({ name, origin, missing }) => [name, origin, missing]),
      [
        ['greet', 'workspace', []],
        ['data-analysis', 'bundled', ['The skill data-analysis needs the program node, which is not on PATH.']],
      ],
    );
    assert.deepEqual(
      errors.map(({ line }) => line),
      [2],
    );
  });
});

describe('the data-analysis skill', () => {
  it('goes from a CSV file to a report, which is refused until its chart has a caption and its goal is done', async () => {
    const csv =
      'Datum;Region;Umsatz (€)\r\n15.01.2024;Süd;1.200,50\r\n28.01.2024;Nord;340,00\r\n03.02.2024;Süd;99,25\r\n';
    const totals = '"SELECT region, sum(umsatz) AS total FROM sales GROUP BY 1 ORDER BY 2 DESC" sales.csv';
    const results = ({ messages }) => messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
    // The model knows only what the skill and the script have told it.
    const script = (words) => (request) => run(`${/node "\S+data\.mjs"/.exec(results(request)[0])[0]} ${words}`);
    const finalize = call('finalize_report', { path: 'report.md' });
    const { send, model, read, events } = await scenario({
      files: { 'sales.csv': iconv.encode(csv, 'windows-1252') },
      mode: 'auto',
      replies: [
        load('data-analysis'),
        undeclared('set_goals', { goals: [{ id: 'g', title: 'Compare the regions', status: 'active' }] }),
        script('schema sales.csv'),
        script(`sql ${totals}`),
        script(`chart ${totals} --out charts/regions.svg`),
        (request) => {
          const table = JSON.parse(/\{"columns".*\]\}/s.exec(results(request)[3])[0]);
          const blocks = [
            { id: 't', type: 'table', ...table },
            { id: 'c', type: 'chart', path: 'charts/regions.svg' },
          ];
          return call('edit_report', { title: 'Sales', blocks });
        },
        finalize,
        [
          call('edit_report', { blocks: [{ id: 'c', caption: 'Sales by region' }] }),
          undeclared('set_goals', { goals: [{ id: 'g', status: 'done' }] }),
        ],
        finalize,
        'The report is in report.md.',
      ],
    });
    assert.deepEqual(await send('Which region sells most?'), { kind: 'completed' });
    const [, , schema, , , , refusal, , , saved] = model.results();
    assert.match(schema, /datum: date, 0 missing, 3 distinct; 2024-01-15 to 2024-02-03/);
    assert.match(refusal, /^Error \(unfinished\)(?=.*caption)(?=.*Compare the regions)/s);
    assert.doesNotMatch(saved, /^Error/);
    assert.match(read('report.md'), /\| Süd +\| +1299\.75 \|\n\| Nord +\| +340 \|/);
    assert.match(read('report.md'), /!\[.*Sales by region.*\]\(charts\/regions\.svg\)/);
    assert.match(read('charts/regions.svg'), />Süd<.*>1,299\.75</s);
    const sandboxes = events('call_finished').flatMap(({ result }) => result.facts?.sandbox ?? []);
    assert.deepEqual(sandboxes, ['writable', 'writable', 'writable']);
  });
});
