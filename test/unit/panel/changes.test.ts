import assert from 'node:assert/strict';
import { summariseChanges } from '../../../src/conversation/view/changes';
import { changesOf } from '../../../src/undo/history';
import { planChanges } from '../../../src/undo/plan';
import { withUndoneHunks } from '../../../src/undo/remnants';
import { restore } from '../../../src/undo/restore';
import { checkpointed } from '../../support/checkpoints';

const lines = (letters) => [...letters].map((letter) => `${letter}\n`).join('');

describe('what a card says is left of its change', () => {
  let work;
  beforeEach(() => (work = checkpointed({ files: { 'a.txt': lines('abcdefg') } })));
  afterEach(() => work.checkpoints.close());

  function remains(...callIds) {
    return summariseChanges(callIds.flatMap((callId) => changesOf(work.log.events, { callId }))).remains;
  }
  async function undoHunk(to) {
    const [before, after] = [work.read('a.txt'), lines(to)].map((text) => work.snapshots.keep(Buffer.from(text)));
    const change = { path: work.at('a.txt'), name: 'a.txt', before, after };
    await restore(work.writer, work.log, await planChanges(work.versions, [change]));
  }

  it('follows single hunks, call by call, and Redo brings them back', async () => {
    await work.edit('a.txt', lines('AbcdefG'));
    await work.edit('a.txt', lines('AbcDefG'));
    await undoHunk('abcDefG');
    assert.deepEqual([remains('c1'), remains('c2'), remains('c1', 'c2')], ['some', 'all', 'some']);
    await undoHunk('abcDefg');
    assert.deepEqual([remains('c1'), remains('c2')], ['none', 'all']);
    await undoHunk('abcdefg');
    assert.equal(remains('c1', 'c2'), 'none');

    const missing = withUndoneHunks(changesOf(work.log.events, { callId: 'c1' }));
    await restore(work.writer, work.log, await planChanges(work.versions, missing, true));
    assert.equal(work.read('a.txt'), lines('AbcdefG'));
    assert.deepEqual([remains('c1'), remains('c2')], ['all', 'none']);
  });

  it('is nothing for two changes of one line that are undone as one hunk', async () => {
    await work.edit('a.txt', lines('abcXefg'));
    await work.edit('a.txt', lines('abcYefg'));
    await undoHunk('abcdefg');
    assert.deepEqual([remains('c1'), remains('c2')], ['none', 'none']);
  });

  it('is a part while an undo has left a file', async () => {
    await work.command('echo 1 > a.txt; echo 2 > b.txt');
    await work.undo({ turn: 1 }, ({ name }) => name === 'b.txt');
    assert.equal(remains('c1'), 'some');
    await work.undo({ turn: 1 });
    assert.equal(remains('c1'), 'none');
    await work.redo({ turn: 1 });
    assert.equal(remains('c1'), 'all');
  });
});
