// Whole tasks against each provider's rules, as the strict servers hold them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { countTokens } from 'gpt-tokenizer';
import { explain } from '../../src/context/report/replay';
import { PRESETS } from '../../src/models/presets';
import { testEnvironment } from '../support/environment';
import { writeFiles } from '../support/folders';
import { mcpJson, stub, toolNamed } from '../support/mcp';
import { startModel } from '../support/model-server';
import { belay, call, scenario, undeclared } from '../support/scenario';
import { until } from '../support/wait';

const COMPLETED = { kind: 'completed' };
const CLAUDE = { provider: 'anthropic', model: 'claude-opus-5-5' };
const GPT = { provider: 'openai-responses', model: 'gpt-5.6' };
const NO_MAP = { 'belay.context.repoMapTokens': 0 };

const read = (n) => call('read_file', { path: `src/${n}.txt` });
const find = (query) => call('find_tools', { query });
const jobIn = (body) => Number(/as job (\d+)/.exec(JSON.stringify(body))[1]);
const lines = (n) => Array.from({ length: 40 }, (_, line) => `file ${n} has a line with the number ${line}`).join('\n');
const files = (count) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`src/${n}.txt`, lines(n)]));

/** The steps that did not read all of the step before from the cache. An automatic cache counts in units of 128. */
const breaksOf = ({ model: { bills } }) =>
  bills.flatMap(({ read }, index) => (index && read <= bills[index - 1].input - 128 ? index + 1 : []));

describe('a task of 60 steps that loads tools, shrinks and switches model', () => {
  const SWITCH = 41;
  /** The steps whose request is the first to declare a tool. */
  const LOADS = [6, 13, 21, 47];
  const SPECIAL = {
    3: call('run_command', { command: 'echo started; sleep 60', background: true }),
    4: (body) => ['read_output', 'stop_job'].map((name) => call(name, { job: jobIn(body) })),
    5: [find('remember set_goals'), read(5)],
    6: call('remember', { text: 'The files are numbered.' }),
    // More blocks in one step than a breakpoint looks back.
    8: Array.from({ length: 12 }, (_, n) => call('search_code', { pattern: `^file ${n} .* 7$` })),
    9: call('write_file', { path: 'long.txt', content: 'A long file.\n'.repeat(700) }),
    12: call('load_skill', { name: 'data-analysis' }),
    13: call('edit_report', { title: 'Files', blocks: [{ id: 'a', type: 'text', text: 'They are numbered.' }] }),
    20: 'The first part is done.',
    21: call('observe', { subject: 'run' }),
    40: 'The second part is done.',
    41: call('observe', { subject: 'memory' }),
    46: find('delete an entry of memory'),
    47: call('forget', { id: 'm1' }),
    60: 'Done.',
  };

  async function run(options, next) {
    const s = await scenario({
      mode: 'auto',
      files: files(60),
      settings: NO_MAP,
      options: { ...options, 'context-window': '14000' },
      replies: Array.from({ length: 60 }, (_, index) => SPECIAL[index + 1] ?? read(index)),
    });
    assert.deepEqual(await s.send('Read the files.'), COMPLETED);
    s.state.mode = 'read-only';
    assert.deepEqual(await s.send('Go on, and use `observe`.'), COMPLETED);
    s.state.mode = 'auto';
    await s.switchModel({ model: next });
    assert.deepEqual(await s.send('Finish.'), COMPLETED);
    assert.deepEqual(
      [s.model.requests.length, s.events('call_finished').filter(({ result }) => result.error)],
      [60, []],
    );
    const shrinks = s.events('context_shrunk').map(({ step }) => step);
    assert.ok(shrinks.some((step) => step < SWITCH) && shrinks.some((step) => step > SWITCH), `${shrinks}`);
    const sum = (key) => s.model.bills.reduce((total, bill) => total + bill[key], 0);
    console.log(`      breaks at ${breaksOf(s).join(', ')}; ${Math.round((100 * sum('read')) / sum('input'))}% cached`);
    return { s, shrinks };
  }
  const inOrder = (...steps) => [...new Set(steps)].sort((a, b) => a - b);
  /** Thinking is bound to all that came before it, so it is refused once after each change, and then left out. */
  function assertBoundThinkingRefused({ model }, steps) {
    const refusals = model.refusals();
    assert.deepEqual(
      refusals.map(({ step }) => step),
      steps,
    );
    for (const { message } of refusals) assert.match(message, /bound to a different conversation/);
  }

  it("breaks Anthropic's cache only at a shrink or the switch, as the context report says", async () => {
    const { s, shrinks } = await run(CLAUDE, 'claude-sonnet-5-5');
    assert.deepEqual(breaksOf(s), inOrder(...shrinks, SWITCH));
    assertBoundThinkingRefused(
      s,
      shrinks.filter((step) => step !== SWITCH),
    );
    for (const step of LOADS.filter((load) => !shrinks.includes(load))) {
      assert.equal(explain(s.host, s.log, step).report.changes.brokeAt, undefined);
    }
  });

  it("breaks the cache of OpenAI's Responses only at a shrink or the switch", async () => {
    const { s, shrinks } = await run(GPT, 'gpt-5.7');
    assert.deepEqual(breaksOf(s), inOrder(...shrinks, SWITCH));
  });

  it('breaks the cache on Chat Completions at a load too, and still returns later reasoning to Claude', async () => {
    const { s, shrinks } = await run(
      { provider: 'openrouter', model: 'anthropic/claude-opus-5.5' },
      'anthropic/claude-sonnet-5.5',
    );
    assert.deepEqual(breaksOf(s), inOrder(...shrinks, ...LOADS, SWITCH));
    assertBoundThinkingRefused(
      s,
      breaksOf(s).filter((step) => step !== SWITCH),
    );
    const thoughts = s.model.requests[10].messages.flatMap(({ reasoning_details = [] }) => reasoning_details);
    assert.deepEqual(
      thoughts.map(({ text }) => text),
      [6, 7, 8, 9, 10].map((step) => `Thought ${step}.`),
    );
  });
});

describe('every listed provider', () => {
  it('does a task, and takes up the history that all before it made', async () => {
    const s = await scenario({ mode: 'auto', files: files(2) });
    const names = {
      anthropic: CLAUDE.model,
      openai: 'gpt-5.4',
      azure: 'gpt-5.4',
      openrouter: 'anthropic/claude-opus-5.5',
    };
    for (const { id: provider } of [...PRESETS, PRESETS[0]]) {
      const broken = call('read_file', '{"path": ');
      const model = await startModel([['Reading.', read(0), read(1)], [broken, undeclared('no such tool')], 'Done.'], {
        provider,
      });
      await s.switchModel({
        provider,
        'base-url': model.url,
        model: `${names[provider] ?? 'm'}-${s.log.events.length}`,
      });
      assert.deepEqual(await s.send('Read both.').finally(() => model.close()), COMPLETED, provider);
      assert.match(model.results().at(-3), /file 1 has a line/, provider);
    }
  });
});

describe('the tool list', () => {
  it('is under 2,000 tokens with the system text, in the editor too, and has what ordinary work uses', async () => {
    for (const language of [undefined, {}]) {
      const s = await scenario({ language, waits: true, settings: NO_MAP, replies: ['Hi.'] });
      await s.send('Hi');
      const [{ tools, messages }] = s.model.requests;
      const tokens = countTokens(JSON.stringify(tools) + messages[0].content);
      console.log(`      ${tokens} tokens ${language ? 'in the editor' : 'on the command line'}`);
      assert.ok(tokens < 2000, `${tokens}`);
      for (const name of ['read_output', 'stop_job', 'recall', 'repo_map', 'load_skill'])
        assert.ok(s.model.callable().includes(name), name);
    }
  });

  it('has a tool once instructions or the user name it, but not a file or a plain word', async () => {
    const s = await scenario({
      files: { 'AGENTS.md': 'Plan with set_goals.', 'src/0.txt': 'finalize_report' },
      replies: [read(0), 'Done.'],
    });
    await s.send('Do not forget to call `observe`, or the delegate tool.');
    const watched = ['delegate', 'finalize_report', 'forget', 'observe', 'set_goals'];
    const expected = ['delegate', 'observe', 'set_goals'];
    for (const index of [0, 1])
      assert.deepEqual(
        s.model.callable(index).filter((name) => watched.includes(name)),
        expected,
      );
  });

  it('gains nothing from a search for what no tool does', async () => {
    const s = await scenario({ language: {}, replies: [find('browser screenshot'), 'Done.'] });
    await s.send('Look');
    assert.match(s.model.results()[0], /^None of the \d+ deferred tools matches\.$/);
  });

  it('keeps the cache through read-only mode, where a write is refused all the same', async () => {
    const write = call('write_file', { path: 'new.txt', content: 'new\n' });
    const s = await scenario({ mode: 'auto', replies: ['One.', write, 'Two.', write, 'Three.'] });
    await s.send('One');
    s.state.mode = 'read-only';
    await s.send('Two');
    assert.match(JSON.stringify(s.model.requests[1].messages.slice(3)), /Mode: read-only/);
    assert.match(s.model.results()[0], /^Error \(not_permitted\).*read-only/);
    assert.throws(() => s.read('new.txt'), /ENOENT/);
    s.state.mode = 'auto';
    await s.send('Three');
    assert.match(JSON.stringify(s.model.requests[3].messages.slice(3)), /Mode: auto/);
    assert.deepEqual([s.read('new.txt'), breaksOf(s)], ['new\n', []]);
  });

  it('drops a tool at once that a profile leaves out, in read-only mode too', async () => {
    const s = await scenario({
      settings: { 'belay.profiles': { p: { tools: ['*', '!write_file'] } } },
      replies: ['One.', 'Two.'],
    });
    await s.send('One');
    Object.assign(s.state, { mode: 'read-only', profile: 'p' });
    await s.send('Two');
    assert.deepEqual(
      [0, 1].map((index) => s.model.callable(index).includes('write_file')),
      [true, false],
    );
  });

  it('keeps a loaded tool in its place when another process resumes the conversation', async () => {
    const environment = testEnvironment({ settings: NO_MAP });
    const observe = call('observe', { subject: 'run' });
    const model = await startModel([find('observe'), observe, 'One.', observe, 'Two.']);
    const flags = ['--provider', CLAUDE.provider, '--base-url', model.url, '--model', CLAUDE.model, '--json'];
    const first = await belay(environment, ['run', ...flags, 'One']);
    const { conversation } = JSON.parse(first.stdout.trim().split('\n').at(-1));
    const second = await belay(environment, ['run', ...flags, '--resume', conversation, 'Two']).finally(model.close);
    assert.deepEqual([second.status, model.requests.length, breaksOf({ model })], [0, 5, []], second.stderr);
  });

  it('goes on in a conversation whose stored tool list is gone', async () => {
    const environment = testEnvironment({ settings: NO_MAP });
    const model = await startModel(['One.', 'Two.']);
    const flags = ['--provider', CLAUDE.provider, '--base-url', model.url, '--model', CLAUDE.model, '--json'];
    const first = await belay(environment, ['run', ...flags, 'One']);
    const { conversation } = JSON.parse(first.stdout.trim().split('\n').at(-1));
    const blobs = fs
      .readdirSync(environment.home, { recursive: true })
      .find((name) => name.endsWith(`${conversation}/blobs`));
    fs.rmSync(path.join(environment.home, blobs), { recursive: true });
    const second = await belay(environment, ['run', ...flags, '--resume', conversation, 'Two']).finally(model.close);
    assert.equal(second.status, 0, second.stdout);
  });

  it('takes in a named tool on a Claude model that thinks on a budget', async () => {
    const replies = ['One.', call('observe', { subject: 'run' }), find('forget'), 'Two.', 'Three.'];
    const s = await scenario({ options: { ...CLAUDE, model: 'claude-haiku-4-5' }, replies });
    for (const text of ['One', 'Call `observe`.', 'Three']) assert.deepEqual(await s.send(text), COMPLETED);
    assert.deepEqual(s.model.refusals(), [
      { step: 1, message: '"thinking.type.adaptive" is not supported for this model.' },
    ]);
    assert.equal(s.model.requests.at(-1).thinking.type, 'enabled');
  });

  for (const options of [CLAUDE, GPT]) {
    it(`takes in a late server and a wider mode without breaking the cache of ${options.model}`, async () => {
      const tool = toolNamed('get_thing', {}, { annotations: { readOnlyHint: true } });
      const s = await scenario({
        mode: 'read-only',
        options: { ...options, 'trust-workspace': true },
        replies: ['One.', call('write_file', { path: 'new.txt', content: '' }), 'Two.'],
      });
      await s.send('One');
      writeFiles(s.folder, mcpJson({ late: stub({ tools: [tool] }).entry }));
      await until(() => s.host.mcp.tools().length);
      s.state.mode = 'auto';
      await s.send('Two');
      assert.deepEqual(
        [0, 1].map((index) => s.model.callable(index).includes('mcp__late__get_thing')),
        [false, true],
      );
      assert.deepEqual([s.read('new.txt'), breaksOf(s)], ['', []]);
    });

    it(`is sent the plain way to a gateway that refuses late tools for ${options.model}`, async () => {
      const refuse = (_, response) => void response.writeHead(400).end('{"error":{"message":"Unknown item."}}');
      const settings = { 'belay.model.reasoning': 'off' };
      const replies = [find('observe'), refuse, call('observe', { subject: 'run' }), 'Done.'];
      const s = await scenario({
        options: { ...options, model: options.model.replace('5-5', '4-8') },
        settings,
        replies,
      });
      assert.deepEqual(await s.send('Go'), COMPLETED);
      const late = s.model.requests.map((body) => /tool_reference|additional_tools/.test(JSON.stringify(body)));
      assert.deepEqual(late, [false, true, false, false]);
    });
  }
});

describe('a long call', () => {
  const write = (writingMs) => ({ parts: call('write_file', { path: 'long.txt', content: 'text\n' }), writingMs });

  it('is streamed by Claude, however long it takes', async () => {
    const s = await scenario({ mode: 'auto', options: CLAUDE, replies: [write(100), 'Done.'] });
    assert.deepEqual(await s.send('Write'), COMPLETED);
    assert.ok(s.model.requests[0].tools.find(({ name }) => name === 'write_file').eager_input_streaming);
  });

  it('outlasts the time limit where the provider holds it back', async () => {
    const refuse = (_, response) =>
      void response
        .writeHead(400)
        .end('{"error":{"message":"tools.0.custom.eager_input_streaming: Extra inputs are not permitted"}}');
    await Promise.all(
      [[CLAUDE, refuse], [GPT], [{}]].map(async ([options, ...first]) => {
        const settings = { 'belay.model.timeoutSeconds': 1.5 };
        const s = await scenario({ mode: 'auto', options, settings, replies: [...first, write(1700), 'Done.'] });
        assert.deepEqual([await s.send('Write'), s.read('long.txt')], [COMPLETED, 'text\n']);
        assert.deepEqual(s.events('step_retried'), []);
      }),
    );
  });
});

describe('reasoning that is off', () => {
  for (const [model, refused, sent] of [
    ['claude-haiku-4-5', 0, { thinking: { type: 'disabled' } }],
    ['claude-sonnet-5', 0, { thinking: { type: 'disabled' } }],
    ['claude-sonnet-5-5', 1, { thinking: { type: 'between_tools' } }],
    ['claude-fable-5', 1, { output_config: { effort: 'low' } }],
  ]) {
    it(`is ${sent.thinking ? 'off' : 'as low as it goes'} for ${model}`, async () => {
      const settings = { 'belay.model.reasoning': 'off' };
      const s = await scenario({
        options: { ...CLAUDE, model },
        settings,
        files: files(1),
        replies: [read(0), 'Done.'],
      });
      assert.deepEqual(await s.send('Read'), COMPLETED);
      const { thinking, output_config } = s.model.requests[1];
      assert.deepEqual(JSON.parse(JSON.stringify({ thinking, output_config })), sent);
      assert.equal(
        s.live.some(({ type }) => type === 'reasoning'),
        !sent.thinking,
      );
      assert.equal(s.model.refusals().length, refused);
    });
  }
});
