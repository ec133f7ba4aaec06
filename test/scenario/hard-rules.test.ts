import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { fileSettings } from '../../src/store/settings';
import { testEnvironment } from '../support/environment';
import { mcpJson, stub, toolNamed } from '../support/mcp';
import { ALLOW, call, scenario } from '../support/scenario';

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
    const command = `rm -rf gone; f=migr; echo two > \${f}ations/1.sql`;
    for (const change of [({ guards }) => guards.rule('migrations'), ({ state }) => (state.mode = 'staged')]) {
      const opened = await open({ replies: [run(command), 'Done.'], answer: () => (change(opened), ALLOW) });
      await opened.send('go');
      assert.deepEqual([opened.events('call_started').length, opened.read(SQL)], [1, 'one\n']);
    }
  });
});
