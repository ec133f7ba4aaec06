import assert from 'node:assert/strict';
import * as z from 'zod';
import { cliModel } from '../../src/cli/model';
import { defineTool } from '../../src/common/define-tool';
import { failure, success } from '../../src/common/results';
import { backoff } from '../../src/runtime/backoff';
import { room } from '../../src/runtime/room';
import { testEnvironment } from '../support/environment';
import { sendChunk, startModel } from '../support/model-server';
import { belay, call, modelFlags, scenario } from '../support/scenario';
import { starter, WIRES } from '../unit/models/wires';

const COMPLETED = { kind: 'completed' };
const reject =
  (status, message, headers = {}) =>
  (_, response) =>
    void response.writeHead(status, headers).end(JSON.stringify({ error: { message } }));
const BUSY = reject(503, 'Busy', { 'retry-after': '0' });
const WRITE = call('write_file', { path: 'new.txt', content: 'written' });
const raw =
  (...deltas) =>
  (_, response) => {
    for (const delta of deltas) sendChunk(response, delta);
    sendChunk(response, {}, 'stop');
    response.end('data: [DONE]\n\n');
  };
const rawCall = (id, name, args, index = 0) => ({
  tool_calls: [{ index, id, function: { name, arguments: JSON.stringify(args) } }],
});
const tool = (id, args = z.object({}), run = () => success('Done')) =>
  defineTool({
    id,
    description: id,
    sideEffect: 'read',
    args,
    prepare: async () => ({ title: id, effects: [], run: async () => run() }),
  });
const notices = (world) =>
  world
    .events('notice')
    .map(({ text }) => text)
    .join('\n');
const offered = (request) =>
  Object.fromEntries(request.tools.map(({ function: { name, parameters } }) => [name, parameters]));

describe('recovering from a failed request', () => {
  it('runs nothing of a cut stream, withdraws its text, and sends the same request again', async () => {
    const cut = (_, response) => {
      sendChunk(response, { content: 'Writing' });
      sendChunk(response, rawCall('c', WRITE.name, WRITE.args));
      response.socket.end();
    };
    const world = await scenario({ mode: 'auto', replies: [cut, 'Done'] });
    assert.deepEqual(await world.send('Write'), COMPLETED);
    assert.deepEqual(
      world.live.map(({ type }) => type),
      ['text', 'discard', 'text'],
    );
    assert.deepEqual(world.model.requests[1], world.model.requests[0]);
    assert.deepEqual([world.events('call_decided'), world.events('step_retried')[0].error.kind], [[], 'transient']);
  });

  it('gives up after a bounded number of tries, and Retry goes on with the same message', async () => {
    const world = await scenario({ replies: [...Array(5).fill(BUSY), 'Done'] });
    assert.match((await world.send('My words')).error.message, /503: Busy\. Belay tried 5 times\./);
    assert.deepEqual(
      world.events('step_retried').map(({ attempt }) => attempt),
      [1, 2, 3, 4],
    );
    assert.deepEqual(await world.send(), COMPLETED);
    assert.deepEqual(world.model.requests[5].messages, world.model.requests[0].messages);
  });

  it('waits as long as a rate limit says, shrinks nothing, and can be stopped meanwhile', async () => {
    const limited = (ms) => reject(429, 'Too many tokens: limit reached', { 'retry-after-ms': ms });
    const world = await scenario({ replies: [limited(5), limited(200_000)] });
    const stop = new AbortController();
    world.log.subscribe(({ attempt }) => attempt === 2 && stop.abort());
    assert.deepEqual(await world.send('Hi', stop.signal), { kind: 'interrupted' });
    assert.deepEqual(
      world.events('step_retried').map(({ waitMs }) => waitMs),
      [5, 200_000],
    );
    assert.deepEqual(world.model.requests[1], world.model.requests[0]);
  });

  it('backs off where no wait is named, and takes no wait of hours', () => {
    const waitAfter = backoff(() => 0);
    const limit = { kind: 'rate-limit', message: 'Slow.' };
    assert.deepEqual(
      [1, 2, 3].map(() => waitAfter(limit).waitMs),
      [2000, 4000, 8000],
    );
    assert.match(waitAfter({ ...limit, retryAfterMs: 7_200_000 }).error.message, /a wait of 120 minutes/);
  });

  it('waits longer each time when a rate limit outlasts the wait that it names', () => {
    const waitAfter = backoff();
    const waits = [1, 2, 3, 4].map(() => waitAfter({ kind: 'rate-limit', message: 'Slow.', retryAfterMs: 0 }).waitMs);
    assert.deepEqual(waits, [0, 1000, 2000, 4000]);
  });

  it('ends a wait when the model is replaced, even by one of the same name', async () => {
    const world = await scenario({ replies: [reject(429, 'Slow', { 'retry-after': '200' })] });
    const other = await scenario({ replies: ['Done'] });
    const replaced = new AbortController();
    const first = { ...(await world.runtime.model()), replaced: replaced.signal };
    world.runtime.model = async () => (replaced.signal.aborted ? other.runtime.model() : first);
    world.log.subscribe(({ type }) => type === 'step_retried' && setImmediate(() => replaced.abort()));
    assert.deepEqual(await world.send('Hi'), COMPLETED);
    assert.deepEqual([world.model.requests.length, other.model.requests.length], [1, 1]);
  });

  const final = {
    auth: [reject(401, 'Who?'), /BELAY_API_KEY/],
    billing: [reject(429, 'You exceeded your current quota'), /Add credit/],
    request: [reject(404, 'No endpoints found that support tool use.'), /a model that can call tools/],
    refusal: [{ parts: [WRITE], finish: 'content_filter' }, /declined/],
  };
  for (const [kind, [reply, remedy]] of Object.entries(final)) {
    it(`stops at once for ${kind}`, async () => {
      const world = await scenario({ mode: 'auto', replies: [reply, 'Never'] });
      const { error } = await world.send('Hi');
      assert.equal(error.kind, kind);
      assert.match(error.message, remedy);
      assert.deepEqual(
        [world.model.requests.length, world.events('step_started').length, world.events('call_decided')],
        [1, 1, []],
      );
    });
  }

  it('keeps the text that had arrived when the user stops', async () => {
    const world = await scenario({
      replies: [(_, response) => void sendChunk(response, { content: 'So far' }), 'Done'],
    });
    const stop = new AbortController();
    world.runtime.live = () => stop.abort();
    assert.deepEqual(await world.send('Hi', stop.signal), { kind: 'interrupted' });
    assert.deepEqual(await world.send(), COMPLETED);
    assert.equal(world.model.requests[1].messages.at(-2).content, 'So far');
    assert.equal(world.model.requests[1].messages.at(-1).role, 'user');
  });
});

describe('recovering from an overflow', () => {
  const lines = (tag) => Array.from({ length: 300 }, (_, line) => `${tag} has a line number ${line} in it`).join('\n');
  const files = Object.fromEntries([...'abcd'].map((name) => [name, lines(name)]));
  const reads = [...'abcd'].map((path) => call('read_file', { path }));

  for (const [what, message] of [
    ['names', 'maximum context length is 9000 tokens'],
    ['does not name', 'input exceeds the context window'],
  ]) {
    it(`rebuilds smaller and keeps to that, when the provider ${what} its window`, async () => {
      const world = await scenario({ files, replies: [...reads, reject(400, message), 'Done', 'Again'] });
      assert.deepEqual(await world.send('Read them all'), COMPLETED);
      const [refused, smaller] = world.model.requests.slice(-2).map(({ messages }) => JSON.stringify(messages));
      assert.ok(smaller.length < refused.length * 0.8, `${smaller.length} of ${refused.length}`);
      assert.match(smaller, /Read them all/);
      await world.send('More');
      const [rebuilt, later] = world.events('step_started').slice(-2);
      assert.equal(later.window, rebuilt.window);
      assert.ok(what === 'names' ? later.window === 9000 : later.window < 30_000);
    });
  }

  it('lowers the output cap where that is enough', async () => {
    const tooHigh = reject(400, 'This model supports at most 4096 completion tokens');
    const world = await scenario({ replies: [tooHigh, 'Done'] });
    assert.deepEqual(await world.send('Hi'), COMPLETED);
    assert.deepEqual(world.model.requests[1], { ...world.model.requests[0], max_tokens: 4096 });
  });

  it('ends with the cause when nothing fits', async () => {
    const world = await scenario({ replies: Array(9).fill(reject(400, 'prompt is too long')) });
    assert.equal((await world.send('Hi')).error.kind, 'overflow');
    assert.ok(world.model.requests.length <= 5);
  });

  it("allows for a tokenizer that counts more than Belay's, and keeps a guess only once it has worked", () => {
    const model = { window: 128_000, maxOutputTokens: 32_000 };
    const space = room(model);
    space.shrink({ window: 32_000, inputTokens: 40_000 }, 30_000, 32_000);
    assert.deepEqual([space.now(), room(model).now().window], [{ window: 24_000, maxOutputTokens: 8000 }, 32_000]);
    space.keep();
    assert.equal(room(model).now().window, 24_000);
  });

  it('warns once when the server reads far less than it was sent', async () => {
    const cut = { parts: ['OK'], usage: { prompt_tokens: 2000, completion_tokens: 1 } };
    const world = await scenario({ replies: [cut, cut, cut] });
    await world.send('Short');
    assert.equal(notices(world), '');
    await world.send(lines('a') + lines('b') + lines('c'));
    await world.send('More');
    assert.equal(notices(world).match(/reports reading 2000\. The server may be dropping/g).length, 1);
  });
});

describe('recovering from refused tools', () => {
  const tools = [tool('odd', z.object({ id: z.string().regex(/^x/) }))];
  const named = reject(400, "Invalid schema for function 'odd'");

  it('downgrades the one schema', async () => {
    const world = await scenario({ tools, replies: [named, 'Done'] });
    assert.deepEqual(await world.send('Hi'), COMPLETED);
    const [before, after] = world.model.requests.map(offered);
    assert.deepEqual(after, {
      ...before,
      odd: { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] },
    });
  });

  for (const [how, refusal] of [
    ['names', named],
    ['does not name', reject(400, 'JSON schema conversion failed')],
  ]) {
    it(`then turns off that tool alone and says so, when the provider ${how} it`, async () => {
      const picky = (body, response) => (offered(body).odd ? refusal(body, response) : 'Done');
      const world = await scenario({ tools, replies: Array(20).fill(picky) });
      assert.deepEqual(await world.send('Hi'), COMPLETED);
      const count = world.model.requests.length;
      await world.send('More');
      assert.equal(world.model.requests.length, count + 1);
      const names = (index) => Object.keys(offered(world.model.requests.at(index)));
      assert.deepEqual(
        names(-1),
        names(0).filter((name) => name !== 'odd'),
      );
      assert.equal(notices(world).match(/The tool odd is turned off/g).length, 1);
    });
  }

  it('keeps to 128 tools, and says which are left out', async () => {
    const world = await scenario({ replies: ['Done'] });
    const usual = (await world.runtime.exposures()).filter(({ state }) => state === 'active');
    const more = Array.from({ length: 130 - usual.length }, (_, n) => ({
      ...tool(`a${n}`),
      source: { kind: 'mcp', server: 's' },
    }));
    world.runtime.exposures = async () => [...more.map((tool) => ({ tool, state: 'active', reason: '' })), ...usual];
    await world.send('Hi');
    assert.equal(world.model.requests[0].tools.length, 128);
    assert.ok(
      notices(world).endsWith(
        `at most 128 tools in a request. These are left out: ${more.at(-2).id}, ${more.at(-1).id}.`,
      ),
    );
  });
});

describe('a model that goes wrong', () => {
  it('is told of a cut answer, of which no call runs, and is stopped after three', async () => {
    const world = await scenario({ mode: 'auto', replies: Array(4).fill({ parts: [WRITE], finish: 'length' }) });
    assert.match((await world.send('Write')).message, /cut off at the output limit 3 times/);
    assert.deepEqual([world.events('call_decided'), world.model.requests.length], [[], 3]);
    assert.match(world.model.results()[0], /output_cut/);
    assert.match(world.model.requests[1].messages.at(-1).content, /cut off at the limit of \d+ output tokens/);
  });

  it('gets one more try after a malformed call', async () => {
    const broken = (text) => call('read_file', text);
    const world = await scenario({
      files: { a: 'A' },
      replies: [broken('{"path":"a'), call('read_file', { path: 'a' }), broken('{"p'), broken('{"q'), 'Done'],
    });
    assert.equal((await world.send('Read')).kind, 'stuck');
    assert.match(world.model.results()[0], /invalid_json/);
    assert.equal(world.model.requests.length, 4);
    assert.deepEqual(await world.send(), COMPLETED);
  });

  it('is stopped when the same call fails a third time, though it looked at files between', async () => {
    const missing = ['{"path":"no","limit":1}', '{"limit": 1, "path": "no"}'].map((args) => call('read_file', args));
    const look = call('read_file', { path: 'a' });
    const world = await scenario({
      files: { a: 'A' },
      replies: [missing[0], look, missing[1], missing[0], missing[0], 'Done'],
    });
    assert.match((await world.send('Read')).message, /the same read_file call 3 times/);
    assert.equal(world.model.requests.length, 4);
    assert.deepEqual(await world.send(), COMPLETED);
  });

  it('is stopped when a command fails alike a third time, though it took another time or looked things up', async () => {
    const round = [
      call('run_command', { command: 'echo "1 failing (${RANDOM}ms)"; exit 2' }),
      call('find_tools', { query: 'x' }),
      call('repo_map', {}),
    ];
    const world = await scenario({ mode: 'auto', files: { a: 'A' }, replies: [round, round, round, 'Never'] });
    assert.match((await world.send('Fix')).message, /the same run_command call 3 times.*\(exit code 2\)/);
  });

  it('is not stopped while a failing command prints something new', async () => {
    const next = call('run_command', { command: 'echo x >> tries; wc -l tries; exit 1' });
    const world = await scenario({ mode: 'auto', replies: [next, next, next, 'Done'] });
    assert.deepEqual(await world.send('Fix'), COMPLETED);
    assert.equal(world.read('tries'), 'x\nx\nx\n');
  });

  it('is not stopped while it changes something between failures', async () => {
    const tools = [tool('check', z.object({}), () => failure('failed', 'Red'))];
    const rounds = [1, 2, 3, 4].flatMap((n) => [call('write_file', { path: `f${n}`, content: '' }), call('check')]);
    const world = await scenario({ mode: 'auto', tools, replies: [...rounds, 'Done'] });
    assert.deepEqual(await world.send('Fix'), COMPLETED);
  });

  it('keeps its call ids only where they are usable and new', async () => {
    const ids = (...all) => raw(...all.map((id, index) => rawCall(id, 'read_file', { path: 'a' }, index)));
    const world = await scenario({
      files: { a: 'A' },
      replies: [ids('mine', 'mine', '', '../x'), ids('mine', 'call_2_2', ''), 'Done'],
    });
    await world.send('Read');
    assert.deepEqual(
      world.events('call_finished').map(({ callId }) => callId),
      ['mine', 'call_1_1', 'call_1_2', 'call_1_3', 'call_2_0', 'call_2_2', 'call_2_2x'],
    );
  });
});

describe('a conversation over time', () => {
  it('moves between all the wire protocols', async () => {
    const world = await scenario({ files: { a: 'A' }, replies: [call('read_file', { path: 'a' }), 'Chat', 'Back'] });
    const first = world.runtime.model;
    await world.send('One');
    for (const name of ['Anthropic', 'Responses']) {
      const asks = [
        { type: 'reasoning', text: `${name} thinks` },
        { type: 'call', id: name, name: 'read_file', arguments: '{"path":"a"}' },
      ];
      const { origin, requests } = await starter(WIRES[name])([
        { parts: asks },
        { parts: [{ type: 'text', text: name }] },
      ]);
      const options = { provider: WIRES[name].provider, 'base-url': origin, model: 'm', 'context-window': '64000' };
      const model = await cliModel({ options, environment: world.environment });
      world.runtime.model = async () => model;
      assert.deepEqual(await world.send(name), COMPLETED);
      assert.ok(requests[0].history.includes('assistant: Chat'));
      assert.deepEqual(
        requests[1].history.filter((line) => line.startsWith('reasoning')),
        [`reasoning: ${name} thinks`],
      );
    }
    world.runtime.model = first;
    assert.deepEqual(await world.send('Four'), COMPLETED);
    assert.equal(world.model.results().length, 3);
    assert.doesNotMatch(JSON.stringify(world.model.requests.at(-1)), /thinks/);
  });

  it('echoes reasoning and signatures after the process has ended, and stores no key', async () => {
    const signed = rawCall('c1', 'read_file', { path: 'a' });
    signed.tool_calls[0].extra_content = { google: { thought_signature: 'S1' } };
    const model = await startModel([raw({ reasoning_content: 'Hm' }, signed), 'Done', reject(401, 'Not scripted-key')]);
    const environment = testEnvironment({ files: { a: 'A' } });
    await belay(environment, ['run', ...modelFlags(model), 'Read']);
    const { status, stdout, stderr } = await belay(environment, [
      'run',
      ...modelFlags(model),
      '--json',
      '--resume',
      'last',
      'More',
    ]);
    model.close();
    const echoed = model.requests[2].messages.find(({ tool_calls }) => tool_calls);
    assert.deepEqual(
      [status, echoed.reasoning_content, echoed.tool_calls[0].extra_content.google.thought_signature],
      [1, 'Hm', 'S1'],
    );
    assert.match(stdout, /Not \[key\]/);
    assert.doesNotMatch(stdout + stderr, /scripted-key/);
  });
});
