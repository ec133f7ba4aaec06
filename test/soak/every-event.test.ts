import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { callsOf } from '../../src/common/messages';
import { openLog } from '../../src/store/conversations';
import { testEnvironment } from '../support/environment';
import { REPOSITORY } from '../support/folders';
import { runTurn } from '../support/kills';
import { call } from '../support/scenario';
import { edit } from '../support/staging';

const files = { 'a.txt': 'one\n', 'runs.txt': '' };
const contents = ({ roots }) =>
  Object.keys(files).map((name) => fs.readFileSync(path.join(roots[0].path, name), 'utf8'));

describe('after kill -9', () => {
  // The write under .vscode asks, so the events of an approval are among those tried.
  const replies = [
    [call('read_file', { path: 'a.txt' }), call('search_code', { pattern: 'one' }), edit('a.txt', 'one', 'two')],
    [
      call('run_command', { command: 'echo ran >> runs.txt' }),
      call('write_file', { path: '.vscode/x.json', content: '{}' }),
    ],
  ];

  async function crashAndResume(seq) {
    const environment = testEnvironment({ files });
    const node = ['--import', path.join(REPOSITORY, 'test/support/kill-at-event.mjs')];
    assert.equal(
      (await runTurn(environment, replies, [], { node, env: { KILL_AT_EVENT: `${seq}` } })).signal,
      'SIGKILL',
    );
    const { events } = openLog(environment, 'last');
    const before = contents(environment);

    const resumed = await runTurn(environment, [], ['--resume', 'last']);
    assert.equal(resumed.status, 0, resumed.stderr);
    assert.deepEqual(contents(environment), before, 'nothing runs again');
    const log = openLog(environment, 'last');
    assert.deepEqual([log.events.slice(0, seq), log.damage], [events, []]);

    const calls = events.flatMap(({ message }) => (message ? callsOf(message) : []));
    assert.equal(resumed.model.results().length, calls.length);
    return calls.map(({ id, name }, index) => {
      const logged = (type) => events.some((event) => event.type === type && event.callId === id);
      const truth = logged('call_finished') ? 'done' : logged('call_started') ? 'outcome_unknown' : 'not_started';
      assert.equal(
        /^Error \((outcome_unknown|not_started)\)/.exec(resumed.model.results()[index])?.[1] ?? 'done',
        truth,
      );
      assert.equal(log.events.filter((event) => event.type === 'call_finished' && event.callId === id).length, 1);
      const happened = { edit_file: before[0] === 'two\n', run_command: before[1] === 'ran\n' }[name];
      if (happened !== undefined && truth !== 'outcome_unknown')
        assert.equal(happened, truth === 'done', `${name} at event ${seq}`);
      return truth;
    });
  }

  it('at any event, the conversation resumes with every call answered truthfully', async function () {
    this.timeout(300_000);
    const environment = testEnvironment({ files });
    assert.equal((await runTurn(environment, replies)).status, 0);
    assert.deepEqual(contents(environment), ['two\n', 'ran\n']);
    const left = openLog(environment, 'last').events.map(({ seq }) => seq);
    assert.ok(left.length > 25);
    const answers = new Set();
    const work = async () => {
      while (left.length) for (const answer of await crashAndResume(left.shift())) answers.add(answer);
    };
    await Promise.all([work(), work()]);
    assert.deepEqual([...answers].sort(), ['done', 'not_started', 'outcome_unknown']);
  });
});
