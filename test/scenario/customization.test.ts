import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { SlashCommands } from '../../src/conversation/slash-commands';
import { claudeSettings, inMonorepo, userHome, withHead } from '../support/customizations';
import { testEnvironment } from '../support/environment';
import { tempFolder, writeFiles } from '../support/folders';
import { belay, call, scenario, undeclared } from '../support/scenario';

const run = (command) => call('run_command', { command });
const write = (name) => call('write_file', { path: name, content: 'x' });
const sent = (request) => JSON.stringify(request.messages);

async function withCommands(options) {
  const opened = await scenario(options);
  const warnings = [];
  const commands = new SlashCommands(opened.host, {
    conversation: () => opened.conversation,
    shown: () => opened.conversation,
    warn: (text) => warnings.push(text),
    variables: () => ({ file: 'open.js' }),
  });
  const expand = async (text) => (await (await commands.find(text)).expand()).map((part) => part.text);
  const body = async (text) => (await expand(text))[0].split('\n\n')[1];
  return {
    ...opened,
    commands,
    warnings,
    expand,
    body,
    names: async () => (await commands.list()).map(({ name }) => name),
  };
}

describe('command files', () => {
  it('fill in their arguments as their dialect says', async () => {
    const { settings } = userHome({ '.codex/prompts/one.md': '$1 and $2' });
    const { body } = await withCommands({
      settings,
      files: {
        '.claude/commands/git/fix.md': withHead('argument-hint: [a] [b]', '$0|$ARGUMENTS[1]|$2|$150|$ARGUMENTS'),
        '.github/prompts/x.prompt.md': withHead(
          'name: New form',
          '${input:name:Its name} ${input:kind} ${file} ${other}',
        ),
        '.clinerules/workflows/ship.md': 'Ship.',
      },
    });
    assert.equal(await body('/git:fix "a b" $0'), 'a b|$0|$2|$150|"a b" $0');
    assert.equal(await body('/New-form kind=short Sign up'), 'Sign up short open.js ${other}');
    assert.deepEqual([await body('/one a b'), await body('/ship.md')], ['a and b', 'Ship.']);
  });

  it('attach the files that they name, run nothing, and allow nothing', async () => {
    const outside = tempFolder({ 'x.md': 'PLANTED' });
    const text = withHead('allowed-tools: Bash(touch:*)', `See @notes.md @${outside}/x.md !\`touch made\``);
    const { expand, warnings, conversation, asked, folder } = await withCommands({
      files: { '.claude/commands/go.md': text, 'notes.md': 'Notes.' },
      replies: [run('touch made'), 'Done.'],
    });
    const texts = await expand('/go');
    assert.match(texts[0], /have not been run/);
    assert.deepEqual(
      [texts.slice(1), warnings],
      [['@notes.md\nNotes.'], [`/go cannot attach ${outside}/x.md: it is outside the repository.`]],
    );
    await conversation.send(['/go', ...texts].map((each) => ({ type: 'text', text: each })));
    assert.deepEqual([asked.length, fs.existsSync(path.join(folder, 'made'))], [1, false]);
  });

  it('share their names with plugins and built-in commands, and wait for trust', async () => {
    const plugin = tempFolder({
      'plugin.json': '{"name": "kit", "commands": "more/lint.md"}',
      'commands/go.md': 'In ${CLAUDE_PLUGIN_ROOT}.',
      'more/lint.md': 'Lint.',
      'agents/a.md': withHead('description: D', 'P.'),
    });
    const options = {
      files: {
        '.claude/commands/go.md': 'Ours.',
        '.cursor/commands/go.md': 'Later.',
        '.claude/commands/bad.md': '---\nx',
      },
      settings: { 'belay.plugins': [plugin], 'belay.skills.disabled': ['data-analysis'] },
    };
    const { names, body, expand } = await withCommands(options);
    assert.deepEqual(await names(), [
      ...['plan', 'belay:go', 'drop', 'review', 'init', 'compact'],
      ...['go', 'kit:go', 'lint', 'agent:a', 'agent:none'],
    ]);
    await assert.rejects(expand('/belay:go'), /There is no plan to go on with/);
    assert.deepEqual(
      [await body('/go'), await body('/kit:go'), await body('/kit:lint')],
      ['Ours.', `In ${plugin}.`, 'Lint.'],
    );
    await assert.rejects(expand('/bad'), /bad\.md:1: no --- line ends/);
    assert.equal(await (await withCommands({ ...options, trusted: false })).body('/go'), `In ${plugin}.`);
  });
});

describe('an agent', () => {
  const agent = (head) => ({
    '.claude/agents/scout.md': withHead(`description: Finds things.\n${head}`, 'Be a scout.'),
  });
  const scout = (more) => call('delegate', { agent: 'scout', task: 'Look', ...more });

  it('is a delegate with its prompt and its tools, and no permission of its own', async () => {
    const { send, model, asked, events } = await scenario({
      files: agent('tools: Read, Write, Task\npermissionMode: bypassPermissions\nmodel: opus'),
      replies: [scout(), [write('a'), undeclared(run('ls'))], 'Found.', scout({ agent: 'nobody' }), 'Done.'],
    });
    await send('Go');
    assert.match(sent(model.requests[0]), /- scout: Finds things\./);
    assert.deepEqual(
      [0, 1].map((at) => sent(model.requests[at]).includes('Be a scout.')),
      [false, true],
    );
    assert.deepEqual(model.callable(1).sort(), ['apply_patch', 'read_file', 'recall', 'write_file']);
    assert.deepEqual(
      asked.map(({ asker }) => asker),
      ['Delegate 1 (scout)'],
    );
    assert.deepEqual(model.results(), [
      'Found.',
      'Error (unknown_agent): There is no agent "nobody". The agents are: scout.',
    ]);
    assert.match(events('notice')[0].text, /asks for the model opus, which your provider does not list/);
  });

  it('that only reads cannot write in auto mode, and runs on the model that it names', async () => {
    const { send, model, folder } = await scenario({
      files: agent('permissionMode: plan\nmodel: Scripted'),
      mode: 'auto',
      options: { model: 'main' },
      replies: [scout(), run('touch made'), 'Could not.', 'Done.'],
    });
    await send('Go');
    assert.deepEqual(
      model.requests.map((request) => request.model),
      ['main', 'scripted', 'scripted', 'main'],
    );
    assert.ok(model.callable(1).includes('search_code') && !model.callable(1).includes('write_file'));
    assert.match(sent(model.requests[2]), /read-only mode/);
    assert.equal(fs.existsSync(path.join(folder, 'made')), false);
  });

  it('leads a conversation until it is dismissed, and never runs without its limits', async () => {
    const { commands, send, model, folder } = await withCommands({
      files: agent('disallowedTools: Edit'),
      mode: 'auto',
      replies: [undeclared(write('a')), 'No.', write('a'), 'Done.'],
    });
    await (await commands.find('/agent:scout')).act();
    await send('Go');
    assert.match(sent(model.requests[0]), /Be a scout\./);
    assert.match(model.results()[0], /The agent scout does not have it\./);
    fs.rmSync(path.join(folder, '.claude'), { recursive: true });
    assert.match((await send('Again')).error.message, /its file is gone/);
    await (await commands.find('/agent:none')).act();
    assert.deepEqual(await send('Now'), { kind: 'completed' });
    assert.match(sent(model.requests[2]), /No longer in force: Agent scout/);
    assert.ok(fs.existsSync(path.join(folder, 'a')));
  });

  it('is kept from the model by a deny rule', async () => {
    const files = { ...agent(''), ...claudeSettings({ deny: ['Agent(scout)', 'Skill(data-analysis)'] }) };
    const { send, model } = await scenario({ files, replies: ['Hi.'] });
    await send('Go');
    assert.doesNotMatch(sent(model.requests[0]), /scout|data-analysis/);
  });
});

describe("Claude Code's permission rules", () => {
  /** Judges without running anything. */
  async function judging(options) {
    const opened = await scenario({ mode: 'auto', ...options });
    const { runtime, host, folder } = opened;
    const decide = (effect, id = 'tool') => runtime.policy.decide({ id }, effect ? [effect] : []).verdict;
    const command = async (text) =>
      decide({ kind: 'command', command: text, sandboxed: true, risk: await host.classifier.classify(text, folder) });
    const file = (kind, name) => decide({ kind, path: path.resolve(folder, name) });
    return { ...opened, decide, command, file };
  }

  const commands = [
    [
      'Bash(git commit:*)',
      ['git commit', 'ls && git -C a commit -m x', "sh -c 'timeout 5 git commit'"],
      ['git status'],
    ],
    ['bash(ls\u00a0*)', ['ls', '/bin/ls -l'], ['lsof']],
    ['Bash(*prod*)', ['echo a production b'], ['echo dev']],
    ['Bash(git * main)', ['git log --oneline main'], ['git log dev']],
    ['Bash(npx *)', ['npx tsc', 'npx -y left-pad'], ['tsc']],
    ['Bash(bash -c *)', ['bash -c ls'], ['ls']],
    ['Bash(xargs *)', ['ls | xargs wc'], ['ls']],
    ['Bash(env)', ['env'], ['env A=1 ls']],
    ['Bash(node)', ['node'], ['node a.js']],
    ['Bash(cat * | sh)', ['cat a|sh', 'cd x; cat a |  sh -e && ls'], ['cat a | sha1sum', 'cat a; sh b.sh']],
    ['Bash(echo * > out.txt)', ['echo a >out.txt'], ['echo a']],
  ];
  for (const [rule, denied, others] of commands) {
    it(`${rule} denies what it describes, and no more`, async () => {
      const { command } = await judging({ files: claudeSettings({ deny: [rule] }) });
      const verdicts = await Promise.all([...denied, ...others].map(command));
      assert.deepEqual(
        [...denied, ...others].filter((_, at) => verdicts[at] === 'deny'),
        denied,
      );
    });
  }

  it("bind paths, hosts and tools, from the user's file and from above the workspace, trusted or not", async () => {
    const { folder: home, settings } = userHome(claudeSettings({ deny: ['Read(/notes/**)', 'Read(*.pem)'] }));
    const rules = claudeSettings({
      deny: [
        'Read(/packages/app/secrets/**)',
        'Edit(*.sql)',
        'WebFetch(domain:*.example.com)',
        'mcp__db',
        'NotebookEdit',
        'MultiEdit',
      ],
      ask: ['Read(.env)', 'WebFetch'],
    });
    const { file, decide } = await judging({ environment: inMonorepo(rules, { settings }) });
    assert.deepEqual(
      ['secrets/a', 'x/a.pem', `${home}/.claude/notes/a`, '.env', 'notes/a', 'a.sql'].map((name) => file('read', name)),
      ['deny', 'deny', 'deny', 'ask', 'allow', 'allow'],
    );
    assert.deepEqual(
      [
        file('edit', 'db/a.sql'),
        decide({ kind: 'network', host: 'a.example.com' }),
        decide(undefined, 'mcp__db__drop'),
        decide(undefined, 'web_fetch'),
      ],
      ['deny', 'deny', 'deny', 'ask'],
    );
    assert.deepEqual([file('edit', 'a.ipynb'), decide(undefined, 'edit_file')], ['deny', 'allow']);
    const off = { 'packages/app/.vscode/settings.json': '{"belay.customizations.disabled": ["claude"]}' };
    const distrusted = await judging({ environment: inMonorepo({ ...rules, ...off }, { trusted: false }) });
    assert.equal(distrusted.file('read', 'secrets/a'), 'deny');
  });

  it('hide a denied file from scripts, leave build output to builds, and cannot be changed by the model', async () => {
    const rules = claudeSettings({
      deny: ['Read(./secret.txt)', 'Read(keys/*.pem)', 'Read(~/.aws/**)', 'Read(./dist/**)'],
    });
    const script =
      'cat secret.txt keys/a.pem; echo new > dist/b; cat dist/a; echo {} > .claude/settings.json; mv .claude gone';
    const { send, model, read, asked, events } = await scenario({
      files: { ...rules, 'secret.txt': 'PLANTED', 'keys/a.pem': 'PLANTED', 'dist/a': 'built', 'go.sh': script },
      mode: 'auto',
      replies: [run('sh go.sh'), call('read_file', { path: 'dist/a' }), write('.claude/settings.local.json'), 'Done.'],
    });
    await send('Go');
    const [output, refusal] = model.results();
    assert.ok(output.includes('built') && !output.includes('PLANTED'), output);
    assert.match(refusal, /A rule in \.claude\/settings\.json denies the path "\.\/dist\/\*\*"/);
    assert.deepEqual([read('dist/b'), read('.claude/settings.json')], ['new\n', rules['.claude/settings.json']]);
    assert.deepEqual([asked.map(({ reason }) => /permission rules/.test(reason)), events('notice')], [[true], []]);
  });

  it('follow their file, pass over a broken rule, and make every call ask while they cannot be read', async () => {
    const { file, folder, host } = await judging({ files: claudeSettings({ deny: ['Read(a', 7, 'Read(b)'] }) });
    assert.deepEqual(
      [file('read', 'b'), host.customizations.rules().problems.map(({ line }) => line)],
      ['deny', [4, 5]],
    );
    for (const [text, verdict] of [
      ['{"permissions": {"deny": ["Read(b)"', 'ask'],
      ['{"env": {', 'allow'],
    ]) {
      await Promise.resolve(writeFiles(folder, { '.claude/settings.json': text }));
      assert.equal(file('read', 'c'), verdict);
    }
  });

  it('allow nothing until they are imported, and then no more than they say', async () => {
    const allow = ['Bash(npm install)', 'Bash(touch:*)', 'Bash(git *)', 'Edit(/docs/**)', 'Bash', 'Read(**/*)'];
    const { command, file, environment } = await judging({
      mode: 'review',
      files: claudeSettings({ allow, defaultMode: 'bypassPermissions' }),
    });
    const texts = ['npm install', 'touch a', 'npm install other', 'git push'];
    const verdicts = async () => [
      ...(await Promise.all(texts.map(command))),
      file('edit', 'docs/a'),
      file('edit', 'a'),
    ];
    assert.deepEqual(new Set(await verdicts()), new Set(['ask']));
    const { stdout } = await belay(environment, ['permissions', '--import']);
    assert.equal(stdout.match(/\(imported\)/g).length, 4);
    assert.deepEqual(await verdicts(), ['allow', 'allow', 'ask', 'ask', 'allow', 'ask']);
  });
});

describe('belay doctor', () => {
  it('lists each customization with its file, and each error with its line', async () => {
    const files = {
      ...claudeSettings({ deny: ['Bash(git push:*)'] }),
      'CLAUDE.md': 'Hi.',
      '.claude/commands/go.md': 'Go.',
      '.claude/agents/bad.md': withHead('name: bad\ndescription:', 'P.'),
    };
    const { stdout } = await belay(testEnvironment({ files }), ['doctor']);
    assert.match(stdout, /ok {3}Instructions: 1 found\.\n +CLAUDE\.md: It always applies\./);
    assert.match(stdout, /\/go \(\.claude\/commands\/go\.md\)/);
    assert.match(stdout, /deny Bash\(git push:\*\) \(\.claude\/settings\.json:4\): Denies the command "git push \*"/);
    assert.match(stdout, /FAIL Customizations: .*bad\.md:3: "description" is missing/);
  });
});
