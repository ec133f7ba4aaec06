import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { openLog } from '../../src/store/conversations';
import { testEnvironment } from '../support/environment';
import { REPOSITORY, writeFiles } from '../support/folders';
import { assertWhole, runTurn, saveState } from '../support/kills';
import { belay, call } from '../support/scenario';
import { edit, treeOf } from '../support/staging';

const KILLER = ['--import', path.join(REPOSITORY, 'test/support/kill-at-write.mjs')];
const killAt = (write) => ({ node: KILLER, env: { KILL_AT_WRITE: String(write) } });
const patch = call('apply_patch', {
  patch: [
    ...['*** Begin Patch', '*** Update File: a.txt', '-one', '-two', '+1', ' three'],
    ...['*** Add File: new/b.txt', '+b', '*** Delete File: gone.txt'],
    ...['*** Update File: old.txt', '*** Move to: moved.txt', '*** End Patch'],
  ].join('\n'),
});

/** A workspace in which an earlier turn has changed a file, which no later undo may take back in place of its own. */
async function project() {
  const files = { 'a.txt': 'one\ntwo\nthree\n', 'gone.txt': 'gone\n', 'old.txt': 'old\n', 'first.txt': 'a\n' };
  const environment = testEnvironment({ files });
  const folder = environment.roots[0].path;
  fs.linkSync(path.join(folder, 'a.txt'), path.join(folder, 'twin.txt'));
  fs.chmodSync(path.join(folder, 'a.txt'), 0o750);
  assert.equal((await runTurn(environment, [edit('first.txt', 'a', 'b')])).status, 0);
  return { environment, folder, start: treeOf(folder) };
}

/** Kills `act` at its first write, then its second and so on, each from the same state, and calls `check` after each. */
async function atEveryWrite({ environment, folder }, act, check) {
  const [restore, from] = [saveState(environment), treeOf(folder)];
  assert.equal((await act({})).status, 0);
  const to = treeOf(folder);
  assert.notDeepEqual(to, from);
  for (let write = 1; ; write++) {
    restore();
    const { signal, status } = await act(killAt(write));
    if (signal !== 'SIGKILL') return assert.deepEqual([status, write > 15, treeOf(folder)], [0, true, to]);
    assertWhole(folder, [from, to], `write ${write}`, 'twin.txt');
    await check(`write ${write}`, to);
    assert.equal(fs.statSync(path.join(folder, 'a.txt')).ino, fs.statSync(path.join(folder, 'twin.txt')).ino);
    assert.deepEqual(openLog(environment, 'last').damage, []);
  }
}

describe('after kill -9 at any write', function () {
  this.timeout(600_000);

  it('of a patch, each file is whole, and undo gives back the start of its turn', async () => {
    const made = await project();
    const { environment, folder, start } = made;
    const act = (options) => runTurn(environment, [patch], ['--resume', 'last'], options);
    await atEveryWrite(made, act, async (label) => {
      // A kill before the plan was stored leaves turn 2 with nothing to undo.
      const { status, stderr } = await belay(environment, ['undo', '--force', '--turn', '2']);
      assert.deepEqual([label, status, stderr, treeOf(folder)], [label, 0, '', start]);
    });
  });

  it('of an undo, it is made whole or not at all, and can be made again', async () => {
    const made = await project();
    const { environment, folder, start } = made;
    await runTurn(environment, [patch], ['--resume', 'last']);
    const undo = (options) => belay(environment, ['undo', '--turn', '2'], options);
    await atEveryWrite(made, undo, async (label) => {
      assert.deepEqual([label, (await undo()).status, treeOf(folder)], [label, 0, start]);
    });
  });

  it('of an apply, the next start finishes it, and undo gives back the start', async () => {
    const made = await project();
    const { environment, folder, start } = made;
    await runTurn(environment, [patch], ['--mode', 'staged']);
    const apply = (options) => belay(environment, ['apply'], options);
    await atEveryWrite(made, apply, async (label, applied) => {
      assert.deepEqual([label, (await belay(environment, ['diff'])).status, treeOf(folder)], [label, 0, applied]);
      assert.deepEqual([label, (await belay(environment, ['undo'])).status, treeOf(folder)], [label, 0, start]);
    });
  });

  it('of an undo of staged work, nothing stays staged that counts as undone', async () => {
    const { environment, folder, start } = await project();
    await runTurn(environment, [patch], ['--mode', 'staged']);
    const restore = saveState(environment);
    let write = 0;
    while ((restore(), await belay(environment, ['undo'], killAt(++write))).signal === 'SIGKILL') {
      await belay(environment, ['undo']);
      assert.match((await belay(environment, ['apply'])).stdout, /^Nothing is staged/, `write ${write}`);
      assert.deepEqual(treeOf(folder), start);
    }
    assert.ok(write > 3);
  });

  /** Kills the patch once a.txt has its new text, and before the other files have theirs. */
  async function halfPatched() {
    const made = await project();
    const restore = saveState(made.environment);
    for (let write = 1; !fs.existsSync(path.join(made.folder, 'new')); write++) {
      restore();
      await runTurn(made.environment, [patch], ['--resume', 'last'], killAt(write + 8));
    }
    assert.equal(fs.existsSync(path.join(made.folder, 'gone.txt')), true);
    return made;
  }

  it('undo takes back the half-made patch, says so, and leaves the turn before it alone', async () => {
    const { environment, folder, start } = await halfPatched();
    const { status, stdout } = await belay(environment, ['undo', '--force']);
    assert.match(stdout, /^Belay ended while it was writing a.txt, .*taken back whole.\n$/);
    assert.deepEqual([status, treeOf(folder)], [0, start]);
  });

  it('any other run takes it back first, keeps what the user has changed since, and tells its model', async () => {
    const { environment, folder, start } = await halfPatched();
    const { id } = openLog(environment, 'last');
    writeFiles(folder, { 'a.txt': '1\nthree\nmine\n' });
    assert.match((await runTurn(environment, [])).stderr, /Belay ended while it was writing a.txt/);
    const kept = '100750 one\ntwo\nthree\nmine\n';
    assert.deepEqual(treeOf(folder), { ...start, 'a.txt': kept, 'twin.txt': kept });
    const { model } = await runTurn(environment, [], ['--resume', id]);
    assert.match(JSON.stringify(model.requests[0].messages), /Belay ended while it was writing a.txt/);
  });
});
