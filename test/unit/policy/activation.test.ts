import assert from 'node:assert/strict';
import { countTokens } from 'gpt-tokenizer';
import { textOf } from '../../../src/common/messages';
import { createActivation } from '../../../src/policy/activation';
import { searchTools } from '../../../src/policy/tool-search';
import { createLog } from '../../../src/store/conversations';
import { testEnvironment } from '../../support/environment';

const builtin = (id, sideEffect, more) => ({
  id,
  description: id,
  schema: {},
  sideEffect,
  source: { kind: 'builtin' },
  ...more,
});
const external = (server, name, description = name) =>
  builtin(`mcp__${server}__${name}`, 'read', { description, source: { kind: 'mcp', server } });
const BUILTIN = [builtin('read', 'read'), builtin('edit', 'write'), builtin('command', 'exec')];
const many = (count, servers = 1) =>
  Array.from({ length: count }, (_, index) => external(`service-${index % servers}`, `get_record_${index}`));

function activate({ profile, forbids = () => undefined, ...options } = {}) {
  const environment = testEnvironment(options);
  const journal = createLog(environment);
  const { expose } = createActivation(
    { ...environment, policy: { forbids } },
    { journal, mode: () => 'review', profile: () => profile },
  );
  const finder = (tools) => expose(tools).find(({ tool }) => tool.id === 'find_tools').tool;
  return {
    journal,
    expose,
    finder,
    active: (tools) => expose(tools).flatMap(({ tool, state }) => (state === 'active' ? tool.id : [])),
    find: async (tools, query) => textOf((await (await finder(tools).prepare({ query }, { journal })).run()).parts),
  };
}

describe('activation', () => {
  it('leaves only built-in tools that read in an untrusted workspace', () => {
    assert.deepEqual(activate({ trusted: false }).active([...BUILTIN, external('s', 'get')]), ['read']);
  });

  it('defers a rare built-in tool, names it, and loads it until the conversation is rewound', async () => {
    const tools = [builtin('stop_job', 'exec', { deferred: true }), ...BUILTIN];
    const { active, finder, find, journal } = activate();
    assert.deepEqual(active(BUILTIN), ['read', 'edit', 'command']);
    assert.match(finder(tools).description, /Built in: stop_job\.$/);
    await find(tools, 'kill a job');
    assert.deepEqual(active(tools), ['stop_job', 'read', 'edit', 'command', 'find_tools']);
    journal.append({ type: 'rewound', toSeq: 1 });
    assert.deepEqual(active(tools), ['read', 'edit', 'command', 'find_tools']);
  });

  it('neither names nor finds a hidden tool', async () => {
    const tools = [...many(50), external('vault', 'get_secret')];
    const { finder, find } = activate({ forbids: ({ id }) => (id.includes('vault') ? 'Denied.' : undefined) });
    assert.doesNotMatch(finder(tools).description, /vault|secret/);
    assert.equal(await find(tools, 'secret'), 'None of the 50 deferred tools matches.');
  });

  it('loads every tool that a query names, and says which need no loading', async () => {
    const rare = ['remember', 'observe', 'forget', 'set_goals'].map((id) => builtin(id, 'read', { deferred: true }));
    const tools = [...rare, builtin('read_output', 'read'), ...many(50)];
    const find = (query) => activate().find(tools, query);
    assert.equal(await find('remember, observe and set_goals'), 'Loaded: remember, observe, set_goals.');
    assert.equal(await find('forget observe'), 'Loaded: forget, observe.');
    assert.equal(await find('read_output observe'), 'Loaded: observe.\nAlready available: read_output.');
    assert.equal(await find('set_goals, so as not to forget anything'), 'Loaded: set_goals.');
    const seven = [0, 1, 2, 3, 4, 5, 6].map((n) => `get_record_${n}`);
    assert.equal(await find(seven.join(' ')), `Loaded: ${seven.map((name) => `mcp__service-0__${name}`).join(', ')}.`);
  });

  it('keeps 40 tools loaded at most, and says which made way', async () => {
    const tools = many(130);
    const { active, find } = activate();
    let answer;
    for (let first = 0; first <= 40; first += 5) {
      answer = await find(
        tools,
        tools
          .slice(first, first + 5)
          .map(({ id }) => id)
          .join(),
      );
    }
    assert.equal(active(tools).length, 41);
    assert.match(answer, /Unloaded to make room: mcp__service-0__get_record_0,/);
  });

  it('describes 200 tools in under 400 tokens, over however many servers, and in any order', () => {
    for (const servers of [1, 10, 100]) {
      const { description, schema } = activate().finder(many(200, servers));
      assert.ok(countTokens(JSON.stringify({ description, schema })) < 400, description);
      assert.equal(activate().finder(many(200, servers).reverse()).description, description);
    }
  });

  it("lets a workspace narrow the user's profile, not widen it", () => {
    const profiles = (p) => ({ 'belay.profiles': { p } });
    const active = (mine, theirs) =>
      activate({
        profile: 'p',
        settings: profiles(mine),
        files: { '.vscode/settings.json': JSON.stringify(profiles(theirs)) },
      }).active(BUILTIN);
    assert.deepEqual(active({ maxRisk: 'write' }, { maxRisk: 'exec', tools: ['!read'] }), ['edit']);
    assert.deepEqual(active({ tools: [] }, { tools: ['*'] }), []);
    assert.deepEqual(active({ maxRsk: 'read' }, {}), []);
  });

  it('hides every tool under a profile that does not exist', () => {
    const [{ state, reason }] = activate({ profile: 'gone' }).expose(BUILTIN);
    assert.deepEqual([state, reason], ['hidden', 'There is no profile "gone" in belay.profiles. It defines none.']);
  });

  it('finds tools that are described without spaces', () => {
    const tools = [external('s', 'a', '查询天气预报'), external('s', 'b', '发送邮件')];
    assert.deepEqual(searchTools(tools, '明天的天气', 5), [tools[0]]);
  });
});
