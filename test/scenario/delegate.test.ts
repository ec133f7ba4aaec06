import assert from 'node:assert/strict';
import { once } from 'node:events';
import { explain } from '../../src/context/report/replay';
import { openLog } from '../../src/store/conversations';
import { unreviewed } from '../../src/undo/unreviewed';
import { sendChunk } from '../support/model-server';
import { ALLOW, belay, call, scenario, undeclared } from '../support/scenario';
import { until } from '../support/wait';

const files = { 'a.txt': 'a private detail\n' };
const delegate = (task, ...tools) => undeclared('delegate', { task, tools });
const read = (limit = 1) => call('read_file', { path: 'a.txt', limit });
const edit = call('edit_file', { path: 'a.txt', old_text: 'private', new_text: 'public' });
const taskOf = (request) => JSON.stringify(request.messages[1]);

describe('a delegate', () => {
  it('has its own context, tools, trace and report, and only its answer returns', async () => {
    const run = await scenario({
      files,
      replies: [
        delegate('look at a.txt', 'read_file'),
        [read(), undeclared(edit), delegate('more')],
        'One line.',
        'Done.',
      ],
    });
    assert.deepEqual(await run.send('the parent task'), { kind: 'completed' });
    const [, first, second, parent] = run.model.requests;
    assert.deepEqual(
      first.tools.map((tool) => tool.function.name),
      ['read_file'],
    );
    assert.doesNotMatch(JSON.stringify(first), /the parent task/);
    assert.deepEqual(
      second.messages.slice(-2).map(({ content }) => content.slice(0, 20)),
      ['Error (unknown_tool)', 'Error (unknown_tool)'],
    );
    assert.deepEqual(run.model.results(), ['One line.']);
    assert.doesNotMatch(JSON.stringify(parent), /private detail/);
    const own = openLog(run.environment, run.events('delegated')[0].conversation);
    assert.match(JSON.stringify(explain(run.host, own, 2).request), /private detail/);
  });

  it('gets no tool that its parent lacks, and cannot delegate', async () => {
    const replies = [[delegate('x', 'edit_file'), delegate('x', 'teleport'), delegate('x', 'delegate')], 'Done.'];
    const run = await scenario({ mode: 'read-only', replies });
    await run.send('go');
    assert.deepEqual(run.model.results(), [
      'Error (not_permitted): These are not among your tools: edit_file.',
      'Error (not_permitted): These are not among your tools: teleport.',
      'Error (not_permitted): A delegate cannot delegate.',
    ]);
  });

  it("asks the user under its name, and its edit is undone with the parent's turn", async () => {
    const run = await scenario({
      files,
      replies: [delegate('edit', 'edit_file'), edit, 'Edited.', 'Done.'],
      answer: () => ALLOW,
    });
    await run.send('go');
    assert.deepEqual(
      run.asked.map(({ asker, callId }) => [asker, callId]),
      [['Delegate 1', run.events('delegated')[0].callId]],
    );
    assert.equal(run.read('a.txt'), 'a public detail\n');
    assert.deepEqual(unreviewed(run.log.events), []);
    assert.equal((await belay(run.environment, ['undo'])).status, 0);
    assert.equal(run.read('a.txt'), files['a.txt']);
  });

  it("draws on its parent's budget, and leaves it a step for the result", async () => {
    const run = await scenario({
      files,
      limits: { steps: 4 },
      replies: [delegate('read on', 'read_file'), read(1), read(2), read(3)],
    });
    assert.deepEqual(await run.send('go'), { kind: 'limit', limit: 'steps' });
    assert.equal(run.model.requests.length, 4);
    assert.match(run.model.results()[0], /^Error \(delegate_limit\).*limit on steps/);
  });

  it('runs beside others that only read, and alone when it can write', async () => {
    let arrived = 0;
    const meet = async (request) => {
      arrived++;
      await until(() => arrived >= 2);
      return /first/.test(taskOf(request)) ? 'First.' : 'Second.';
    };
    const alone = () => `After ${run.events('call_finished').length}.`;
    const calls = [delegate('first', 'read_file'), delegate('second', 'search_code'), delegate('third', 'edit_file')];
    const run = await scenario({ replies: [calls, meet, meet, alone, 'Done.'] });
    await run.send('go');
    assert.deepEqual(run.model.results(), ['First.', 'Second.', 'After 2.']);
  });

  it('is reached by Stop', async () => {
    const stop = new AbortController();
    let closed;
    const hang = (_, response) => {
      closed = once(response, 'close');
      sendChunk(response, {});
      stop.abort();
    };
    const run = await scenario({ replies: [delegate('think', 'read_file'), hang] });
    assert.deepEqual(await run.send('go', stop.signal), { kind: 'interrupted' });
    await closed;
    assert.equal(run.events('call_finished')[0].result.error, 'delegate_interrupted');
  });
});
