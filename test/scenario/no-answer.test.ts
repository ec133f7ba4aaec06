import assert from 'node:assert/strict';
import { explain } from '../../src/context/report/replay';
import { testEnvironment } from '../support/environment';
import { startModel } from '../support/model-server';
import { belay, call, modelFlags, scenario, undeclared } from '../support/scenario';

const WRITTEN = '<function=write_file><parameter=path>a</parameter><parameter=content>B</parameter></function>';
const files = { a: 'A' };
const read = call('read_file', { path: 'a' });
const lastTold = ({ model }, index) => JSON.stringify(model.requests[index].messages.at(-1));

describe('a turn whose model gives no answer', () => {
  it('tells the model each time, runs nothing, and goes on when a real call comes', async () => {
    const replies = [WRITTEN, `<think>${WRITTEN}</think>`, read, '', '', 'It says A.'];
    const world = await scenario({ files, mode: 'auto', replies });
    assert.deepEqual(await world.send('Read a'), { kind: 'completed' });
    assert.match(lastTold(world, 1), /written as text, so it did not run/);
    assert.match(lastTold(world, 2), /inside its reasoning/);
    assert.match(lastTold(world, 4), /no text and no tool call/);
    assert.deepEqual([world.read('a'), world.events('call_started').length], ['A', 1]);
    const empty = explain(world.host, world.log).report.items.find(({ source }) => source.startsWith('Reply, step 4'));
    assert.match(empty.reason, /no text and no call/);
  });

  it('fails at the third in a row, and Retry has three more', async () => {
    const world = await scenario({ files, replies: [read, '', '', '', '', '', 'Done.'] });
    assert.match((await world.send('Read a')).error.message, /no answer 3 times in a row. Its last reply was empty/);
    assert.deepEqual(await world.send(), { kind: 'completed' });
  });

  it('ends at once, with nothing run, when the call is only quoted', async () => {
    const world = await scenario({ files, mode: 'auto', replies: [`Qwen writes \`${WRITTEN}\``] });
    assert.deepEqual(await world.send('How does Qwen call?'), { kind: 'completed' });
    assert.deepEqual([world.read('a'), world.events('notice').filter(({ to }) => to !== 'model')], ['A', []]);
  });

  it('fails a delegate too', async () => {
    const delegate = undeclared('delegate', { task: 'Read a', tools: ['read_file'] });
    const world = await scenario({ files, replies: [delegate, WRITTEN, '', WRITTEN, 'It failed.'] });
    await world.send('Delegate');
    assert.match(world.model.results()[0], /^Error \(delegate_failed\).*wrote its tool call as text/);
  });

  it('exits with 1, and keeps what was no answer out of standard output', async () => {
    const model = await startModel([WRITTEN, WRITTEN, WRITTEN]);
    const { status, stdout, stderr } = await belay(testEnvironment({ files }), ['run', ...modelFlags(model), 'Go']);
    model.close();
    assert.deepEqual([status, stdout], [1, '']);
    assert.match(stderr, /has tool calling turned on/);
  });
});
