import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { Transcript } from '../../src/conversation/view/transcript';
import { fileSettings } from '../../src/store/settings';
import { testEnvironment } from '../support/environment';
import { mcpJson, referenceServer, stub, toolNamed } from '../support/mcp';
import { ALLOW, call, scenario, undeclared } from '../support/scenario';
import { until } from '../support/wait';

const SQL = 'migrations/1.sql';
const FILES = { [SQL]: 'one\n', 'src/a.txt': 'a\n' };
const run = (command, more) => call('run_command', { command, ...more });

/** A conversation whose settings and trust can change as they do in the editor. `guards` make a path read-only. */
async function open({ files, ...rest }) {
  const fixed = testEnvironment({ files: { ...FILES, ...files } });
  const file = path.join(fixed.home, 'settings.json');
  const live = { trusted: true, settings: fixed.settings };
  const settings = { ...fixed.settings, read: (...args) => live.settings.read(...args) };
  const environment = { ...fixed, settings, trusted: () => live.trusted };
  const opened = await scenario({ environment, options: { 'trust-workspace': true }, ...rest });
  await opened.host.mcp.settled();
  const deny = (rule) => {
    fs.writeFileSync(file, JSON.stringify({ ...JSON.parse(fs.readFileSync(file)), 'belay.permissions.deny': [rule] }));
    live.settings = fileSettings(fixed.home, fixed.roots);
  };
  const pin = (name) =>
    opened.log.append({ type: 'pinned', id: name, text: `Keep ${name}`, guarded: [path.join(opened.folder, name)] });
  return {
    ...opened,
    deny,
    guards: { pin, rule: (name) => deny({ edit: name }) },
    distrust: () => (live.trusted = false),
  };
}

describe('a yes to a request', () => {
  const changes = {
    'a new pin': [({ guards }) => guards.pin('migrations'), /Keep migrations/],
    'a new deny rule': [({ guards }) => guards.rule('migrations'), /denies edits to "migrations"/],
    'a rule against the tool': [({ deny }) => deny({ tool: '*' }), /no longer available.*denies the tool/],
    'a stricter mode': [({ state }) => (state.mode = 'read-only'), /read-only/],
    'lost trust': [({ distrust }) => distrust(), /not trusted/],
  };
  const calls = {
    edit: call('edit_file', { path: SQL, old_text: 'one', new_text: 'two' }),
    command: run(`echo two > ${SQL}`, { outside_sandbox: true }),
  };
  for (const [change, [make, cause]] of Object.entries(changes)) {
    it(`does not lift ${change} that came while it waited`, async () => {
      for (const asked of Object.values(calls)) {
        const opened = await open({ replies: [asked, 'Done.'], answer: () => (make(opened), ALLOW) });
        await opened.send('go');
        assert.deepEqual([opened.asked.length, opened.read(SQL)], [1, 'one\n']);
        const { result } = opened.events('call_finished')[0];
        assert.equal(result.error, 'denied');
        assert.match(result.parts[0].text, cause);
        assert.deepEqual(
          opened.events('call_decided').map(({ decision }) => decision.verdict),
          ['ask', 'deny'],
        );
      }
    });
  }

  it('does not run, or remember, an MCP tool that was switched off meanwhile', async () => {
    const server = stub({ tools: [toolNamed('create_thing')] });
    const opened = await open({
      files: mcpJson({ s: server.entry }),
      replies: [call('mcp__s__create_thing'), 'Done.'],
      answer() {
        opened.host.mcp.switchTool(opened.host.mcp.tools()[0], false);
        return { kind: 'allow', scope: 'always' };
      },
    });
    await opened.send('go');
    assert.match(opened.model.results()[0], /^Error \(denied\).*switched it off/);
    assert.deepEqual([server.received('tools/call'), opened.host.grants.list()], [[], []]);
  });

  it('runs a command under the rules and the mode of that moment', async () => {
    const command = 'rm -rf gone; echo two > $(echo migr)ations/1.sql';
    for (const change of [({ guards }) => guards.rule('migrations'), ({ state }) => (state.mode = 'staged')]) {
      const opened = await open({ replies: [run(command), 'Done.'], answer: () => (change(opened), ALLOW) });
      await opened.send('go');
      assert.deepEqual([opened.events('call_started').length, opened.read(SQL)], [1, 'one\n']);
    }
  });
});

for (const [kind, cited] of [
  ['pin', (name) => `pinned: "Keep ${name}"`],
  ['rule', (name) => `denies edits to "${name}"`],
]) {
  describe(`a hard rule from a ${kind}`, () => {
    const guarded = async (name, options) => {
      const opened = await open({ mode: 'auto', answer: () => ALLOW, ...options });
      if (name) opened.guards[kind](name);
      const breaches = () => opened.events('notice').filter(({ breach }) => breach);
      const undo = async ({ seq }) => opened.conversation.undo.carryOut(await opened.conversation.undo.planBreach(seq));
      return { ...opened, breaches, undo };
    };
    const cites = (text, name = 'migrations') => assert.ok(text.includes(cited(name)), text);
    /** Scripts, whose command does not show what they write. */
    const files = {
      'change.sh': `echo two > ${SQL}; echo b > src/a.txt`,
      'inside.sh': 'cd migrations && echo two > 1.sql',
      'seed.sh': 'mkdir -p seeds && echo x > seeds/1.sql',
    };

    it('refuses a command that shows the change, in the sandbox and outside it, without a question', async () => {
      const sed = `sed -i s/one/two/ ${SQL}`;
      const replies = [[run(sed), run(sed, { outside_sandbox: true }), run(`cp ${SQL} copy`)], 'Done.'];
      const { send, model, asked, read } = await guarded('migrations', { replies });
      await send('go');
      for (const result of model.results().slice(0, 2)) cites(result);
      assert.deepEqual([asked, read(SQL), read('copy')], [[], 'one\n', 'one\n']);
    });

    it('is cited when the sandbox stops a script, with no way round it', async () => {
      const replies = [[run('sh inside.sh'), run('touch .git/x'), run('sh change.sh')], 'Done.'];
      const { send, model, read } = await guarded('migrations', { files: { ...files, '.git/HEAD': '' }, replies });
      await send('go');
      const [inside, git, change] = model.results();
      for (const result of [inside, change]) {
        cites(result);
        assert.doesNotMatch(result, /outside_sandbox/);
      }
      assert.doesNotMatch(git, /A hard rule/);
      assert.equal(read(SQL), 'one\n');
    });

    it('holds for a path that does not exist yet', async () => {
      const write = call('write_file', { path: 'seeds/1.sql', content: 'x' });
      const replies = [[write, run('mkdir -p seeds/a'), run('sh seed.sh')], 'Done.'];
      const { send, model, folder } = await guarded('seeds', { files, replies });
      await send('go');
      for (const result of model.results()) cites(result, 'seeds');
      assert.equal(fs.existsSync(path.join(folder, 'seeds')), false);
    });

    it('refuses an MCP tool whose arguments show the path', async () => {
      const tool = (name, args) => undeclared(`mcp__files__${name}`, args);
      const { send, model, asked, read } = await guarded('migrations', {
        files: mcpJson({ files: referenceServer('filesystem', '.') }),
        replies: [
          [
            tool('write_file', { path: SQL, content: 'two' }),
            tool('move_file', { source: 'migrations', destination: 'old' }),
            tool('read_text_file', { path: SQL }),
            tool('write_file', { path: 'list.txt', content: SQL }),
          ],
          'Done.',
        ],
      });
      await send('go');
      for (const result of model.results().slice(0, 2)) cites(result);
      assert.deepEqual([asked.length, read(SQL), model.results()[2], read('list.txt')], [1, 'one\n', 'one\n', SQL]);
    });

    it('is reported broken by a command outside the sandbox, and Undo puts back only that file', async () => {
      const replies = [run('sh change.sh', { outside_sandbox: true }), 'Done.'];
      const { send, model, read, breaches, undo, log } = await guarded('migrations', { files, replies });
      await send('go');
      const [notice] = breaches();
      cites(notice.text);
      assert.match(JSON.stringify(model.requests[1].messages), /A hard rule was broken: migrations\/1\.sql/);
      const offered = () => new Transcript(log.events).items.find(({ breach }) => breach).breach.length;
      assert.equal(offered(), 1);
      await undo(notice);
      assert.deepEqual([read(SQL), read('src/a.txt'), offered()], ['one\n', 'b\n', 0]);
    });

    it('is reported broken by an MCP tool, even one that is taken to read', async () => {
      const server = stub({ tools: [toolNamed('get_thing')] });
      const { send, read, breaches, undo } = await guarded('migrations', {
        files: mcpJson({ s: server.entry }),
        replies: [call('mcp__s__get_thing', { write: SQL }), 'Done.'],
      });
      await send('go');
      assert.equal(read(SQL), 'x');
      await undo(breaches()[0]);
      assert.equal(read(SQL), 'one\n');
    });

    it('is reported broken by an older job while that runs, also for an ignored file', async () => {
      const job = `until [ -e go ]; do sleep 0.1; done; echo two > ${SQL}; sleep 60`;
      const opened = await guarded(undefined, {
        files: { '.gitignore': '*.sql\n' },
        replies: [run(job, { background: true, wait_s: 0 }), 'Started.', 'Seen.'],
      });
      await opened.send('go');
      opened.guards[kind]('migrations');
      fs.writeFileSync(path.join(opened.folder, 'go'), '');
      const notice = await until(() => opened.breaches()[0]);
      cites(notice.text);
      await opened.send('and now?');
      assert.match(JSON.stringify(opened.model.requests[2].messages), /1\.sql changed while a background job ran/);
      await opened.undo(notice);
      await opened.conversation.stop(0);
      assert.deepEqual([opened.read(SQL), opened.breaches().length], ['one\n', 1]);
    });

    it('is not reported broken by what the user changes beside a job that it binds', async () => {
      const replies = [run('sh -c "sleep 60; touch done"', { background: true, wait_s: 0 }), 'Started.'];
      const { send, folder, conversation, breaches, events } = await guarded('migrations', { replies });
      await send('go');
      fs.writeFileSync(path.join(folder, 'migrations/2.sql'), 'mine');
      await conversation.stop(0);
      assert.deepEqual([events('files_changed').at(-1).files[0].name, breaches()], ['migrations/2.sql', []]);
    });
  });
}
