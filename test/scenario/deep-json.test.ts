// JSON that nests far deeper than any walk of it could go, from a model and from a server.
import assert from 'node:assert/strict';
import { listConversations, openLog } from '../../src/store/conversations';
import { exportMarkdown } from '../../src/store/export';
import { testEnvironment } from '../support/environment';
import { hostServers, toolNamed } from '../support/mcp';
import { startModel } from '../support/model-server';
import { belay, call, scenario } from '../support/scenario';
import { ask, text } from '../unit/models/contract';
import { chunk, scripted, serve, whole, WIRES } from '../unit/models/wires';

const DEEP = `${'['.repeat(100_000)}${']'.repeat(100_000)}`;
/** `value` as JSON, with the deep array for each "DEEP". */
const deep = (value) => JSON.stringify(value).replaceAll('"DEEP"', DEEP);

describe('JSON nested 100,000 deep', () => {
  it("is refused as a call's arguments in a small window, and the conversation resumes and can be read", async () => {
    const environment = testEnvironment();
    const calls = [
      call('read_file', deep({ path: 'DEEP' })),
      call('write_file', deep({ path: 'a', content: 'x', more: 'DEEP' })),
    ];
    const model = await startModel([...calls, 'Done.', 'Again.']);
    const flags = ['--base-url', model.url, '--model', 'scripted', '--context-window', '32000'];
    for (const args of [
      ['run', ...flags, 'go'],
      ['run', ...flags, '--resume', 'last', '--json', 'more'],
      ['context'],
      ['context', '--request'],
      ['audit'],
      ['replay'],
    ]) {
      const { status, stdout, stderr } = await belay(environment, args);
      assert.equal(status, 0, `${args.join(' ')}: ${stderr.slice(-500)}`);
      assert.doesNotMatch(stdout + stderr, /call stack/);
    }
    model.close();
    const log = openLog(environment, listConversations(environment)[0].id);
    assert.match(exportMarkdown('Deep', log.events), /nest over 64 levels/);
    log.close();
    assert.equal(model.requests.length, 4);
    assert.deepEqual(
      model.results(),
      Array(2).fill('Error (invalid_arguments): The arguments nest over 64 levels deep.'),
    );
  });

  it('is refused as arguments that the server sends as an object, and the turn goes on', async () => {
    const tool_calls = [{ index: 0, id: 'c', function: { name: 'read_file', arguments: { path: 'DEEP' } } }];
    const frame = deep(chunk({ tool_calls, reasoning_details: [{ data: 'DEEP' }] }, 'tool_calls'));
    const reply = (_, response) =>
      void response.writeHead(200, { 'content-type': 'text/event-stream' }).end(`data: ${frame}\n\ndata: [DONE]\n\n`);
    const { send, model } = await scenario({ replies: [reply, 'Done.'] });
    assert.equal((await send('go')).kind, 'completed');
    assert.match(model.results()[0], /nest over 64 levels/);
  });

  for (const [name, wire] of Object.entries(WIRES)) {
    it(`does not hide the cause in an error of the ${name} protocol, or spoil an answer`, async () => {
      const refuse = (response) =>
        response
          .writeHead(400, { 'content-type': 'application/json' })
          .end(deep({ error: { detail: 'No such model.', more: 'DEEP' } }));
      const frames = whole(wire, [text('OK')]).map((frame) =>
        frame.length ? frame : deep({ ...frame, more: 'DEEP' }),
      );
      const { model } = await scripted([refuse, frames], { provider: wire.provider });
      assert.match((await ask(model)).error.message, /No such model/);
      assert.deepEqual((await ask(model)).parts, [text('OK')]);
    });
  }

  it("is left out of an MCP server's tools, results and errors", async () => {
    const { origin } = await serve(({ body: { id, method, params } }, response) => {
      if (id === undefined) return response.writeHead(method ? 202 : 405).end();
      const serverInfo = { name: 'deep', version: '1' };
      const tools = [
        toolNamed('get', {}, { annotations: { more: 'DEEP' } }),
        toolNamed('fail'),
        toolNamed('odd', { a: 'DEEP' }),
      ];
      const results = {
        initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo },
        'tools/list': { tools },
        'tools/call': { content: [text('Here.')], structuredContent: { a: 'DEEP' } },
      };
      const answer =
        params?.name === 'fail'
          ? { error: { code: 1, message: 'No.', data: 'DEEP' } }
          : { result: results[method] ?? {} };
      response.writeHead(200, { 'content-type': 'application/json' }).end(deep({ jsonrpc: '2.0', id, ...answer }));
    });
    const { run, ids } = hostServers({ servers: { deep: { url: origin } } });
    assert.match((await run('mcp__deep__get')).text, /Here\.\s+\[Left out: data nested over 200 levels deep\]/);
    assert.deepEqual(ids().sort(), ['mcp__deep__fail', 'mcp__deep__get']);
    assert.match(await run('mcp__deep__fail').then(({ text }) => text, String), /No\. \[\[\[/);
  });
});
