import assert from 'node:assert/strict';
import { modelChecks } from '../../src/cli/model';
import { sideModelChecks } from '../../src/cli/side-model';
import { stepsOf } from '../../src/context/report/replay';
import { progressOf } from '../../src/conversation/view/status';
import { describeExtras } from '../../src/wording/cost';
import { describeSpent } from '../../src/wording/tally';
import { testEnvironment } from '../support/environment';
import { startModel } from '../support/model-server';
import { belay, call, modelFlags, scenario, undeclared } from '../support/scenario';
import { chunk, sendFrames, sendJson, serve } from '../unit/models/wires';

const files = { 'a.txt': 'a private detail\nand more\n' };
const read = (limit = 1) => call('read_file', { path: 'a.txt', limit });
const delegate = (task = 'look') => undeclared('delegate', { task, tools: ['read_file'] });
const using = (part, prompt_tokens, cached_tokens = 0) => ({
  parts: [part],
  usage: { prompt_tokens, completion_tokens: 0, prompt_tokens_details: { cached_tokens } },
});
const refuse = (status, message) => (_, response) => sendJson(response, status, { error: { message } });
const notices = (run) => run.events('notice').flatMap(({ to, text }) => (to === 'user' ? [text] : []));
const PRICES = {
  'belay.model.prices': { scripted: { input: 100, output: 0, cacheRead: 10 }, small: { input: 10, output: 0 } },
};

const servers = [];
afterEach(() => servers.splice(0).forEach((server) => server.close()));
async function model(replies) {
  servers.push(await startModel(replies));
  return servers.at(-1);
}
const sideAt = (baseUrl, contextWindow = 32_000) => ({
  ...PRICES,
  'belay.sideModel': { baseUrl, name: 'small', contextWindow },
});

describe('cost', () => {
  it('stops a turn at the default limit, with no price set', async () => {
    const { url, requests } = await model([1, 2, 3, 4].map((limit) => using(read(limit), 150_000)));
    const args = ['run', '--base-url', url, '--model', 'claude-opus-4-1', 'Go'];
    const { status, stderr } = await belay(testEnvironment({ files }), args);
    assert.deepEqual([status, requests.length], [3, 3]);
    assert.match(stderr, /\$6\.75\n.*limit on cost/);
  });

  it('is reported for each step, with what a break of the cache cost', async () => {
    const replies = [using(read(1), 2000), using(read(2), 3000, 1920), using('Done.', 4000, 1000)];
    const run = await scenario({ files, settings: PRICES, replies });
    await run.send('Go');
    assert.equal(
      (await belay(run.environment, ['context', '--costs'])).stdout.replace(/, [\d,]+ tokens:/g, ':'),
      `Step 1: $0.20
Step 2: $0.13
Step 3: $0.31
  Cache break: 2,000 tokens were not read from the cache, which cost $0.18 more.
Cost of all steps: $0.64
`,
    );
    const { stdout } = await belay(run.environment, ['context']);
    assert.match(stdout, /This request: 4K tokens in \(25% cached\) · 0 out · \$0\.31\nCache break: 2,000/);
  });

  it('says what came before each break of the cache', async () => {
    const overflow = refuse(400, "This model's maximum context length is 5000 tokens.");
    const cold = (part) => using(part, 3000);
    const run = await scenario({
      files: { ...files, 'long.txt': 'A line of a long file.\n'.repeat(600) },
      settings: PRICES,
      replies: [
        ...[call('find_tools', { query: 'observe' }), 'One.', call('read_file', { path: 'long.txt' })].map(cold),
        ...[cold('Two.'), overflow, cold('Three.')],
      ],
    });
    await run.send('One');
    await run.switchModel({ model: 'small' });
    await run.send('Two');
    await run.send('Three');
    const causes = (events) =>
      stepsOf(events).map(({ cost }) => describeExtras({ ...cost, side: [] })[0]?.replace(/^.*?\.( |$)/, ''));
    const expected = [
      undefined,
      'The tool list had changed.',
      'The model had changed.',
      '',
      'The context had been shrunk.',
    ];
    assert.deepEqual(causes(run.log.events), expected);
    const late = run.log.events.map((event) => (event.step >= 4 ? { ...event, at: event.at + 6 * 60_000 } : event));
    assert.deepEqual(causes(late), expected.with(3, 'Over 5 minutes had passed, in which a cache may expire.'));
  });

  it('is named by the doctor, and so is an unknown price', async () => {
    const { url } = await model([]);
    const said = async (options) => {
      const invocation = { environment: testEnvironment(), signal: new AbortController().signal };
      return (await modelChecks({ ...invocation, options: { 'base-url': url, ...options } }))[0].detail;
    };
    assert.match(await said({ model: 'gpt-5' }), /A million tokens cost \$1\.25 in and \$10 out\.$/);
    assert.match(await said({ model: 'qwen3', provider: 'vllm' }), /It costs nothing\.$/);
    assert.match(await said({ model: 'mine' }), /Its price is unknown, so the cost limit/);
  });

  it('runs on through turns and rewinds, and says when a part of it is unknown', async () => {
    const run = await scenario({ settings: PRICES, replies: [using('One.', 2000), using('Two.', 3000), 'No usage.'] });
    const shown = () => describeSpent(progressOf(run.conversation).spent);
    await run.send('One');
    assert.equal(shown(), '$0.20');
    run.log.append({ type: 'rewound', toSeq: run.events('turn_started')[0].seq });
    await run.send('Two');
    assert.equal(shown(), '$0.50');
    await run.send('Three');
    assert.equal(shown(), 'at least $0.50');
  });
});

describe('a side model', () => {
  it("runs delegates at its own price, which counts against the turn's limit", async () => {
    const side = await model([using(read(), 2000), using('One line.', 3000)]);
    const replies = [using(delegate(), 2000)];
    const run = await scenario({ files, settings: sideAt(side.url), replies, limits: { cost: 0.24 } });
    assert.deepEqual(await run.send('Go'), { kind: 'limit', limit: 'cost' });
    assert.deepEqual(
      side.requests.map(({ model }) => model),
      ['small', 'small'],
    );
    assert.deepEqual(stepsOf(run.log.events)[0].cost.side, [
      { work: 'delegate', model: 'openai-compatible/small', costUsd: 0.05 },
    ]);
    assert.equal(describeSpent(progressOf(run.conversation).spent), '$0.25');
  });

  for (const [how, failures] of Object.entries({
    'refuses the key': [refuse(401, 'Gone away')],
    'keeps failing': [refuse(503, 'Gone away'), refuse(503, 'Gone away')],
  })) {
    it(`that ${how} hands the delegate's work so far to the main model, until the next turn`, async () => {
      const side = await model([using(read(), 2000), ...failures, 'From the side.']);
      const replies = [delegate(), using('Found.', 1000), delegate(), 'Again.', 'Done.', delegate(), 'Done.'];
      const run = await scenario({ files, settings: sideAt(side.url), replies });
      assert.deepEqual(await run.send('Go'), { kind: 'completed' });
      assert.match(JSON.stringify(run.model.requests[1]), /private detail/);
      assert.deepEqual(run.model.results(), ['Found.', 'Again.']);
      assert.equal(notices(run).length, 1);
      assert.match(notices(run)[0], /^The side model failed, so the main model .* small: .*Gone away/);
      assert.deepEqual(
        stepsOf(run.log.events)[0].cost.side.map(({ model, costUsd }) => `${model} ${costUsd}`),
        ['openai-compatible/small 0.02', 'openai-compatible/scripted 0.1'],
      );
      await run.send('More');
      assert.equal(run.model.results().at(-1), 'From the side.');
    });
  }

  it('that declines a task is not replaced by the main model', async () => {
    const side = await model([{ parts: [], finish: 'content_filter' }]);
    const run = await scenario({ settings: sideAt(side.url), replies: [delegate(), 'Done.'] });
    await run.send('Go');
    assert.match(run.model.results()[0], /^Error \(delegate_failed\).*declined/);
  });

  it('that is set up wrongly is named to the user, and stops nothing', async () => {
    const run = await scenario({ settings: { 'belay.sideModel': 'small' }, replies: [delegate(), 'Found.', 'Done.'] });
    assert.deepEqual(await run.send('Go'), { kind: 'completed' });
    assert.deepEqual(run.model.results(), ['Found.']);
    assert.match(notices(run).join(), /belay\.sideModel is not valid/);
  });

  it('is tested by the doctor, unless it is turned off', async () => {
    const side = await serve(refuse(401, 'Who are you?'));
    const environment = testEnvironment({ settings: sideAt(side.origin) });
    const checks = (options) => sideModelChecks({ options, environment, signal: new AbortController().signal });
    const [{ name, ok, remedy }] = await checks({});
    assert.deepEqual([name, ok, remedy], ['side model', false, 'Put the key in BELAY_SIDE_API_KEY.']);
    assert.deepEqual(await checks({ 'side-model': '' }), []);
  });

  it("cannot be chosen by a repository, and never gets the main model's key at another URL", async () => {
    const side = await model(['A.', 'B.']);
    const main = await model([delegate(), 'C.', 'Done.', delegate(), 'Done.', delegate(), 'Done.']);
    const environment = testEnvironment({ files: { '.vscode/settings.json': JSON.stringify(sideAt(side.url)) } });
    const run = (more, env) => belay(environment, ['run', ...modelFlags(main), ...more, 'Go'], { env });
    assert.equal((await run([])).status, 0);
    assert.equal(side.requests.length, 0);

    const flags = ['--side-model', 'small', '--side-base-url', side.url];
    assert.match((await run(flags, { OPENAI_API_KEY: 'openai-key' })).stderr, /Side model: small/);
    await run(flags, { BELAY_SIDE_API_KEY: 'side-key' });
    assert.deepEqual(
      side.headers.map(({ authorization }) => authorization),
      [undefined, 'Bearer side-key'],
    );
    assert.equal((await run(['--side-model', 'small', '--side-provider', 'nobody'])).status, 2);
  });

  describe('and a summary', () => {
    /** A conversation that outgrows its window. `answer` plays the side model. */
    async function outgrow(contextWindow, answer) {
      const side = await serve(answer);
      const replies = [...Array(9).keys()].map(
        (n) => `Fact${n} is kept. ${'Then more was said about it. '.repeat(700)}`,
      );
      const settings = sideAt(`${side.origin}/v1`, contextWindow);
      const run = await scenario({ settings, replies: [...replies, 'Done.'], options: { 'context-window': '40000' } });
      while (!run.events('context_shrunk').length) assert.deepEqual(await run.send('Go on'), { kind: 'completed' });
      return { run, side, shrunk: run.events('context_shrunk')[0] };
    }
    const summary = (_, response) =>
      sendFrames(response, [
        chunk({ content: 'In short.' }, 'stop'),
        { choices: [], usage: { prompt_tokens: 1000, completion_tokens: 0 } },
      ]).end();

    it('is written by the side model, in parts that fit its window', async () => {
      const { run, side, shrunk } = await outgrow(16_000, summary);
      const sent = side.received.map(({ body }) => body.messages.at(-1).content);
      assert.ok(sent.length > 1 && sent.every(({ length }) => length < 4 * 10_000));
      assert.match(sent[0], /Fact0/);
      assert.match(sent[1], /^\[summary so far\]\nIn short\./);
      assert.deepEqual([shrunk.fold.prose, shrunk.usage.input], ['In short.', 1000 * sent.length]);
      const [{ costUsd, ...who }] = stepsOf(run.log.events).at(-1).cost.side;
      assert.deepEqual(who, { work: 'summary', model: 'openai-compatible/small' });
      assert.equal(Math.round(costUsd * 100), sent.length);
    });

    for (const [window, answer, cause] of [
      [32_000, refuse(404, 'No such model'), /No such model/],
      [2048, summary, /window of 2048 tokens is too small/],
    ]) {
      it(`is written by the main model after "${cause.source}"`, async () => {
        const { run, shrunk } = await outgrow(window, answer);
        assert.deepEqual([shrunk.fold.prose, shrunk.model], ['OK', 'openai-compatible/scripted']);
        assert.match(notices(run).join(), cause);
      });
    }
  });
});
