import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { openLog } from '../../src/store/conversations';
import { contents } from '../support/checkpoints';
import { testEnvironment } from '../support/environment';
import { killAt, patch, project } from '../support/killed-patch';
import { assertWhole, runTurn, saveState } from '../support/kills';
import { belay, call } from '../support/scenario';
import { treeOf } from '../support/staging';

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

  it("of a git command's changes, the next start takes them all back", async () => {
    const environment = testEnvironment({ files: { 'a.txt': 'a', 'old/b.txt': 'b', swap: 'file' } });
    const folder = environment.roots[0].path;
    const branches = `git init -qb main --template=; git config user.name T; git config user.email t@example.com
      git add -A; git commit -qm 1; git switch -qc topic; rm -r old swap; mkdir swap; echo c | tee a.txt swap/c.txt
      git add -A; git commit -qm 2; git switch -q main`;
    execFileSync('bash', ['-ec', branches], { cwd: folder });
    const [restore, start] = [saveState(environment), contents(folder, { git: true })];
    const act = (write) =>
      runTurn(
        environment,
        [call('run_command', { command: 'git switch topic' })],
        [],
        killAt(write, { KILL_AT_MOVES: '1' }),
      );
    let write = 0;
    while ((restore(), await act(++write)).signal === 'SIGKILL') {
      const { stdout } = await belay(environment, ['undo']);
      // The last writes come after the moves, which then stand.
      if (write > 1 && !stdout.includes('taken back whole')) break;
      assert.deepEqual(contents(folder, { git: true }), start, `write ${write}`);
    }
    assert.ok(write > 10, `only ${write} writes`);
    assert.equal(fs.readFileSync(path.join(folder, '.git/HEAD'), 'utf8'), 'ref: refs/heads/topic\n');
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
});
