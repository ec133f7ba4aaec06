import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { spent } from '../../src/runtime/budget';
import { runTurn } from '../../src/runtime/loop';
import { sendChunk } from '../support/model-server';
import { processesWith } from '../support/running';
import { call, scenario } from '../support/scenario';
import { until } from '../support/wait';

const files = { 'a.txt': 'one\n' };
const read = (offset = 1) => call('read_file', { path: 'a.txt', limit: offset });
const message = (text) => [{ type: 'text', text }];

describe('limits', () => {
  it('pause a turn at its last step with every call answered, and Continue goes on', async () => {
    const run = await scenario({ files, limits: { steps: 2 }, replies: [read(1), read(2), read(3), 'Done.'] });
    assert.deepEqual(await run.send('go'), { kind: 'limit', limit: 'steps' });
    assert.deepEqual([run.model.requests.length, run.events('call_finished').length], [2, 2]);
    assert.deepEqual(await run.send(), { kind: 'completed' });
    assert.equal(run.events('user_message').length, 1);
    assert.equal(run.model.results().length, 3);
  });

  it('count the tokens that the provider reports', async () => {
    const usage = { prompt_tokens: 1500, completion_tokens: 100 };
    const run = await scenario({
      files,
      limits: { tokens: 3000 },
      replies: [1, 2, 3].map((n) => ({ parts: read(n), usage })),
    });
    assert.deepEqual(await run.send('go'), { kind: 'limit', limit: 'tokens' });
    assert.equal(run.model.requests.length, 2);
  });

  it('count the cost', async () => {
    const usage = { prompt_tokens: 1500, completion_tokens: 100, cost: 0.6 };
    const run = await scenario({
      files,
      limits: { cost: 1 },
      replies: [1, 2, 3].map((n) => ({ parts: read(n), usage })),
    });
    assert.deepEqual(await run.send('go'), { kind: 'limit', limit: 'cost' });
    assert.equal(run.model.requests.length, 2);
  });

  it('end a turn whose time is up', async () => {
    const limits = { time: Infinity };
    const run = await scenario({ files, limits, replies: [() => ((limits.time = 0), read())] });
    assert.deepEqual(await run.send('go'), { kind: 'limit', limit: 'time' });
    assert.equal(run.events('call_finished').length, 1);
  });

  const timeAfter = (...events) =>
    spent(
      [['turn_started', 0], ...events].map(([type, at, callId]) => ({ type, at, callId, request: { callId } })),
      1000,
    ).time;

  it('do not count the time spent waiting for the user, across a reload too', () => {
    const asked = [10, 500].map((at) => ['approval_requested', at, 'b']);
    assert.equal(timeAfter(...asked, ['call_finished', 600, 'a'], ['approval_answered', 900, 'b']), 110);
  });

  it('count the time after a question that was withdrawn', () => {
    const withdrawn = [
      ['approval_requested', 10, 'a'],
      ['call_finished', 20, 'a'],
    ];
    assert.equal(timeAfter(...withdrawn, ['approval_requested', 800, 'b'], ['approval_answered', 900, 'b']), 900);
  });
});

describe('Stop', () => {
  it('ends the request, and the conversation goes on', async () => {
    const stop = new AbortController();
    let closed;
    const hang = (_, response) => {
      closed = once(response, 'close');
      sendChunk(response, { content: 'Let me' });
    };
    const run = await scenario({ replies: [hang, 'Done.'] });
    const turn = run.send('go', stop.signal);
    await until(() => run.live.length);
    stop.abort();
    assert.deepEqual(await turn, { kind: 'interrupted' });
    await closed;
    assert.deepEqual(await run.send('again'), { kind: 'completed' });
  });

  it('ends a command with its children, and answers each call truthfully', async () => {
    const stop = new AbortController();
    const marker = `belay-stop-${process.pid}`;
    const command = `sh -c 'touch started; sleep 600; : ${marker}' & wait`;
    const run = await scenario({
      files,
      mode: 'auto',
      replies: [
        [read(), call('run_command', { command }), call('write_file', { path: 'b.txt', content: '' })],
        'Done.',
      ],
    });
    const turn = run.send('go', stop.signal);
    await until(() => fs.existsSync(path.join(run.folder, 'started')));
    assert.ok(processesWith(marker) > 0);
    stop.abort();
    assert.deepEqual(await turn, { kind: 'interrupted' });
    await until(() => processesWith(marker) === 0);
    await run.send('what happened?');
    const [first, second, third] = run.model.results();
    assert.equal(first, '1\tone');
    assert.match(second, /interrupted|stopped/i);
    assert.match(third, /^Error \(not_started\)/);
    assert.ok(!fs.existsSync(path.join(run.folder, 'b.txt')));
  });

  it('withdraws a request, whose late yes does nothing', async () => {
    const stop = new AbortController();
    const run = await scenario({
      files,
      replies: [call('edit_file', { path: 'a.txt', old_text: 'one', new_text: 'two' })],
      answer() {
        stop.abort();
        return { kind: 'allow', scope: 'once' };
      },
    });
    assert.deepEqual(await run.send('go', stop.signal), { kind: 'interrupted' });
    assert.deepEqual([run.read('a.txt'), run.events('call_finished')[0].result.error], ['one\n', 'not_started']);
  });
});

describe('a message typed during a turn', () => {
  it('reaches the model at its next step, after the results', async () => {
    const inbox = [message('go')];
    const typing = (text, reply) => () => (inbox.push(message(text)), reply);
    const run = await scenario({
      files,
      replies: [typing('be brief', read()), typing('and thanks', 'Done.'), 'Welcome.'],
    });
    assert.deepEqual(await runTurn(run.runtime, { inbox, signal: new AbortController().signal }), {
      kind: 'completed',
    });
    assert.deepEqual(
      run.model.requests[2].messages.slice(1).map(({ role }) => role),
      ['user', 'assistant', 'tool', 'user', 'assistant', 'user'],
    );
    assert.match(JSON.stringify(run.model.requests[1].messages.at(-1)), /be brief/);
  });
});
