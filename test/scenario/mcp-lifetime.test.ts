import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { testEnvironment } from '../support/environment';
import { writeFiles } from '../support/folders';
import { afterTest, hostServers, isRunning, mcpJson, stub, toolNamed } from '../support/mcp';
import { startModel } from '../support/model-server';
import { ALLOW, call, modelFlags, scenario, startBelay, undeclared } from '../support/scenario';
import { until } from '../support/wait';

const THING = 'mcp__s__get_thing';
const impatient = { 'belay.mcpPolicy': { s: { timeoutSeconds: 1 } } };
/** A shell that stays between Belay and the server, as `npx` does. */
const wrapped = ({ command, args }) => ({ command: 'sh', args: ['-c', '"$0" "$@"; :', command, ...args] });

describe('the lifetime of an MCP server', () => {
  it('lets the chat and the healthy servers work while one never answers', async () => {
    const { send, model, host } = await scenario({
      files: mcpJson({ mute: stub({ silent: true }).entry, s: stub().entry }),
      options: { 'trust-workspace': true },
      replies: [undeclared(THING), 'Done.'],
    });
    assert.deepEqual(await send('Go.'), { kind: 'completed' });
    assert.deepEqual(model.results(), ['get_thing {}']);
    assert.deepEqual(host.mcp.notices(), ['MCP server "mute": It is still starting.']);
  });

  for (const profile of [undefined, 'only']) {
    it(`names a server that is still starting, and lets a search wait for it (profile: ${profile})`, async () => {
      const { command, args } = stub().entry;
      const held = {
        command: 'sh',
        args: ['-c', 'until [ -e go ]; do sleep 0.05; done; exec "$0" "$@"', command, ...args],
      };
      const { send, model, host, log, folder } = await scenario({
        files: mcpJson({ s: held, idle: { ...held, disabled: true } }),
        settings: { 'belay.profiles': { only: { tools: ['mcp__s__*'] } } },
        profile,
        options: { 'trust-workspace': true },
        replies: [call('find_tools', { query: 'get thing' }), call(THING), 'Done.'],
      });
      log.subscribe(({ type }) => type === 'assistant_message' && writeFiles(folder, { go: '' }));
      await host.mcp.settled(1);
      assert.deepEqual(await send('Go.'), { kind: 'completed' });
      assert.match(JSON.stringify(model.requests[0].tools), /MCP servers still starting: s\. /);
      assert.match(model.results()[0], /^Loaded: mcp__s__get_thing/);
      assert.equal(model.results()[1], 'get_thing {}');
      assert.doesNotMatch(JSON.stringify(model.requests[1]), /still starting/);
    });
  }

  it('starts once its missing envFile is made', async () => {
    const { mcp, server, folder } = hostServers({ servers: { s: { ...stub().entry, envFile: '.env' } } });
    await mcp.settled();
    assert.equal(server('s').state, 'failed');
    writeFiles(folder, { '.env': 'A=1' });
    await until(() => server('s').state === 'running');
  });

  it('says when an address is a web page', async () => {
    const site = http.createServer((_, response) => response.setHeader('content-type', 'text/html').end('<p>Hi'));
    await once(site.listen(0, '127.0.0.1'), 'listening');
    afterTest(() => site.close().closeAllConnections());
    const servers = { s: { url: `http://127.0.0.1:${site.address().port}/` } };
    const { mcp, server } = hostServers({ servers, timing: { firstRetryMs: 600_000 } });
    await mcp.settled();
    assert.equal(server('s').detail, 'The address answers with a web page, not with MCP.');
  });

  it('gives up on a start that takes too long, and ends that process', async () => {
    const mute = stub({ silent: true });
    const { server } = hostServers({ servers: { s: mute.entry }, timing: { startMs: 500, firstRetryMs: 600_000 } });
    await until(() => server('s').state === 'failed');
    assert.equal(server('s').detail, 'The server did not answer within 0.5 s.');
    assert.ok(!mute.pids().some(isRunning));
  });

  it('names the cause of each start that fails', async () => {
    const { mcp, server } = hostServers({
      timing: { firstRetryMs: 600_000 },
      servers: {
        missing: { command: 'no-such-program' },
        joined: { command: '/usr/bin/node server.js' },
        plain: { command: './.mcp.json' },
        elsewhere: { command: 'node', cwd: 'gone' },
        crashes: stub({ crashAtStart: true }).entry,
        future: stub({ version: '2026-07-28' }).entry,
        unset: { command: '${BELAY_TEST_UNSET}' },
        input: { command: '${input:api-key}' },
        dotenv: { command: 'node', envFile: 'gone.env' },
      },
    });
    await mcp.settled();
    assert.match(server('missing').detail, /"no-such-program" was not found. PATH is /);
    assert.match(server('joined').detail, /Its arguments belong in "args"/);
    assert.match(server('plain').detail, /is not an executable file/);
    assert.match(server('elsewhere').detail, /The folder .*gone does not exist/);
    assert.equal(server('crashes').detail, 'The server exited with status 3 (Error: no database).');
    assert.match(server('future').detail, /revision of MCP that Belay does not have .*2026-07-28.* speaks 2025-11-25/);
    assert.equal(server('unset').detail, 'The environment variable BELAY_TEST_UNSET is not set.');
    assert.equal(server('input').detail, 'It needs the input "api-key". Set BELAY_INPUT_API_KEY.');
    assert.match(server('dotenv').detail, /gone\.env: it does not exist/);
  });

  it('backs off between tries, and stops trying', async () => {
    const { server } = hostServers({ servers: { s: { command: 'false' } }, timing: { firstRetryMs: 1 } });
    await until(() => server('s').detail.endsWith('stopped trying.'));
    const waits = [
      ...server('s')
        .log.text()
        .matchAll(/next try is in ([\d.]+) s/g),
    ].map(([, wait]) => wait * 1000);
    assert.deepEqual(waits, [1, 2, 4, 8, 16, 32, 64]);
  });

  it('reports a crash in mid-call truthfully, keeps the tools, and serves the next call', async () => {
    const crashing = stub();
    const { run, ids } = hostServers({ servers: { s: crashing.entry }, timing: { firstRetryMs: 600_000 } });
    const { text } = await run(THING, { exit: 9 });
    assert.equal(text, 'Error (server_lost): The server exited with status 9. The call may have had effects.');
    assert.deepEqual(ids(), [THING]);
    assert.equal((await run(THING)).text, 'get_thing {}');
    assert.equal(crashing.received('tools/call').length, 2);
  });

  it('replaces a server that stops answering health checks', async () => {
    const deaf = stub();
    const timing = { pingEveryMs: 50, pingTimeoutMs: 500, firstRetryMs: 1 };
    const { run, server } = hostServers({ servers: { s: deaf.entry }, timing });
    await run(THING, { deaf: true });
    await until(() => deaf.pids().length > 1);
    assert.match(server('s').log.text(), /did not answer a health check/);
    assert.ok(!isRunning(deaf.pids()[0]));
  });

  it('tells the server to stop at a time-out and at a cancellation', async () => {
    const slow = stub();
    const { run } = hostServers({ servers: { s: slow.entry }, settings: impatient });
    assert.match((await run(THING, { hang: true })).text, /^Error \(timeout\): The server was silent for 1 s/);
    const stop = new AbortController();
    const stopped = run(THING, { hang: true }, { signal: stop.signal });
    stopped.catch(() => {});
    await until(() => slow.received('tools/call').length === 2);
    stop.abort();
    await stopped.catch(() => {});
    await until(() => slow.received('notifications/cancelled').length === 2);
  });

  it('does not time out while there is progress, or while the user fills in a form', async () => {
    const { run, shown } = hostServers({ servers: { s: stub().entry }, settings: impatient });
    const elicit = { message: 'Sure?', requestedSchema: { type: 'object', properties: {} } };
    const { text } = await run(THING, { progress: 12, elicit }, { escalate: () => sleep(1200, ALLOW) });
    assert.equal(text, '{"action":"accept","content":{}}');
    assert.equal(shown.at(-1), '12/12\n');
  });

  it('reads every page, takes an empty list, and leaves pages that never end', async () => {
    const tools = ['a', 'b', 'c', 'd', 'e'].map((name) => toolNamed(name));
    const { mcp, server } = hostServers({
      servers: {
        paged: stub({ tools, pageSize: 2 }).entry,
        empty: stub({ tools: [] }).entry,
        endless: stub({ tools, pageSize: 2, endlessPages: true }).entry,
      },
    });
    await mcp.settled();
    const seen = mcp.list().map((each) => `${each.state} ${mcp.catalogue(each).tools.length}`);
    assert.deepEqual(seen, ['running 5', 'running 0', 'running 5']);
    assert.match(server('endless').log.text(), /repeats itself/);
  });

  it('works with a noisy server, keeps its log small, and survives its malformed answers', async () => {
    const { run, server } = hostServers({ servers: { s: stub({ noisy: true }).entry } });
    assert.equal((await run(THING)).text, 'get_thing {}');
    await until(() => server('s').log.text().includes('xxxx…'));
    assert.ok(server('s').log.text().length < 50_000);
    assert.match((await run(THING, { raw: { result: 5 } })).text, /server_error.*not valid JSON-RPC/);
    assert.equal((await run(THING, { raw: { error: { code: 1, message: 'No.' } } })).text, 'Error (server_error): No.');
    assert.match((await run(THING, { flood: 34_000_000 })).text, /sent a message over 32 MB/);
    assert.equal((await run(THING)).text, 'get_thing {}');
  });

  it('keeps the good tools beside bad ones', async () => {
    const tools = [
      toolNamed('get_a', {}, { outputSchema: {} }),
      toolNamed('get_b'),
      toolNamed('get_b'),
      toolNamed('dangling', { x: { $ref: '#/$defs/gone' } }),
      toolNamed('untyped', { x: { type: 'text' } }),
      { name: 'text', inputSchema: { type: 'string' } },
      { name: 'get_bare' },
      null,
    ];
    const { mcp, ids, run, server } = hostServers({ servers: { s: stub({ tools }).entry } });
    assert.equal((await run('mcp__s__get_a')).text, 'get_a {}');
    assert.deepEqual(ids(), ['mcp__s__get_a', 'mcp__s__get_b', 'mcp__s__get_bare']);
    assert.equal(mcp.catalogue(server('s')).problems.length, 5);
  });

  it('applies a changed file without a reload, and leaves the other servers alone', async () => {
    const [kept, removed, added] = [stub(), stub(), stub()];
    const { mcp, ids, folder } = hostServers({ servers: { kept: kept.entry, removed: removed.entry } });
    await mcp.settled();
    writeFiles(folder, {
      ...mcpJson({ kept: kept.entry }),
      '.cursor/mcp.json': mcpJson({ added: added.entry })['.mcp.json'],
    });
    await until(() => ids().join() === 'mcp__kept__get_thing,mcp__added__get_thing');
    await until(() => !removed.pids().some(isRunning));
    assert.equal(kept.pids().length, 1);
  });

  it('leaves no process behind, though a wrapped server ignores both its input closing and TERM', async () => {
    const [stubborn, parent] = [stub({ stubborn: true }), stub({ detachedChild: true })];
    const { mcp, server } = hostServers({ servers: { s: wrapped(stubborn.entry), parent: parent.entry } });
    await mcp.settled();
    await server('s').restart();
    await Promise.all([1, 2, 3, 4].map(() => server('s').restart()));
    assert.deepEqual(stubborn.pids().map(isRunning), [false, false, true]);
    await mcp.close();
    assert.deepEqual([...stubborn.pids(), ...parent.pids()].filter(isRunning), []);
  });

  it('leaves no process behind when the host is killed', async () => {
    const stubborn = stub({ stubborn: true });
    const environment = testEnvironment({ files: mcpJson({ s: wrapped(stubborn.entry) }) });
    const model = await startModel([undeclared(THING, { hang: true })]);
    const { child, ended } = startBelay(environment, ['run', ...modelFlags(model), '--trust-workspace', 'Go.']);
    await until(() => stubborn.received('tools/call').length);
    child.kill('SIGKILL');
    await ended;
    model.close();
    await until(() => !stubborn.pids().some(isRunning));
  });

  it('holds a server to the sandbox that the setting names', async () => {
    const { entry } = stub({ journal: undefined });
    const settings = { 'belay.mcpPolicy': { s: { sandbox: 'on' }, reader: { sandbox: 'read-only' } } };
    const { run, folder, environment } = hostServers({ servers: { s: entry, reader: entry }, settings });
    const outside = path.join(environment.home, 'escaped');
    assert.equal((await run(THING, { write: 'inside' })).text, 'written');
    await run(THING, { write: outside });
    assert.equal((await run('mcp__reader__get_thing', { write: 'refused' })).text, 'EROFS');
    assert.deepEqual([path.join(folder, 'inside'), outside].map(fs.existsSync), [true, false]);
  });
});
