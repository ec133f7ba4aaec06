import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { testEnvironment } from '../support/environment';
import { tempFolder } from '../support/folders';
import { runTurn, smallDisk } from '../support/kills';
import { belay, call } from '../support/scenario';
import { edit, run, treeOf, write } from '../support/staging';
import { until } from '../support/wait';

describe('on a disk that fills up', () => {
  let disk;
  afterEach(() => disk.close());
  async function project(files, full, settings) {
    const environment = testEnvironment({ files, settings });
    const folder = environment.roots[0].path;
    disk = await smallDisk(full === 'home' ? environment.home : folder, 4096, folder);
    // The compile cache would take the room that a test leaves.
    const options = { wrap: disk.wrap, env: { NODE_DISABLE_COMPILE_CACHE: '1' } };
    return { environment, folder, options, cli: (...args) => belay(environment, args, options) };
  }

  it("a command whose changes cannot be recorded ends the turn with a warning, and is undone once there's room", async () => {
    const { environment, folder, options, cli } = await project({ a: 'a\n', b: 'b\n' }, 'home');
    const before = treeOf(folder);
    const command = 'seq 20000 > a; mv b c; until [ -e d ]; do sleep 0.05; done; rm d';
    const running = runTurn(environment, [run(command)], ['--allow', 'run_command'], options);
    await until(() => fs.existsSync(path.join(folder, 'c')));
    disk.fill();
    fs.writeFileSync(path.join(folder, 'd'), '');
    const { status, stderr } = await running;
    assert.equal(status, 1);
    assert.match(
      stderr,
      /The call ran, but what it changed could not be recorded.*the disk is full.*undo will use it/s,
    );
    disk.fill();
    const still = await cli('undo');
    assert.deepEqual([still.status, /the disk is full/.test(still.stderr)], [1, true]);
    disk.free();
    assert.deepEqual([(await cli('undo')).status, treeOf(folder)], [0, before]);
  });

  it('an apply changes nothing, or says what it changed, and can be made or undone later', async function () {
    this.timeout(300_000);
    const { environment, folder, options, cli } = await project({ a: 'a\n', b: 'b\n', c: 'c\n' }, 'home');
    const before = treeOf(folder);
    const work = ['a', 'b', 'c'].map((name) => edit(name, name, name.repeat(5000)));
    await runTurn(environment, [work], ['--mode', 'staged'], options);
    // Without the copies that staging made, the apply needs room for its own.
    fs.rmSync(path.join(disk.outside, 'snapshots'), { recursive: true });
    let refused = 0;
    for (let free = 0; ; free += 4) {
      disk.fill(free);
      const { status, stderr } = await cli('apply');
      if (status === 0 || /These were written: a, b, c\./.test(stderr)) break;
      assert.match(stderr, /the disk is full/);
      assert.deepEqual([free, treeOf(folder)], [free, before]);
      refused++;
    }
    disk.free();
    assert.ok(refused > 2);
    assert.deepEqual(
      Object.values(treeOf(folder)).map((entry) => entry.length),
      [5008, 5008, 5008],
    );
    assert.deepEqual([(await cli('undo')).status, treeOf(folder)], [0, before]);
  });

  it('undo leaves no part of a file in a full workspace, and brings back all of it later', async () => {
    const big = 'line\n'.repeat(20_000);
    const { environment, options, cli } = await project({ big, small: 'a\n' }, 'workspace');
    const before = treeOf(disk.outside);
    const patch = '*** Begin Patch\n*** Delete File: big\n*** Update File: small\n-a\n+b\n*** End Patch';
    await runTurn(environment, [call('apply_patch', { patch })], [], options);
    disk.fill();
    const { status, stdout } = await cli('undo');
    assert.match(stdout, /restored small\nLeft as it is: big \(the disk is full\)/);
    assert.deepEqual([status, fs.readdirSync(disk.outside).sort()], [1, ['filler', 'small']]);
    disk.free();
    assert.deepEqual([(await cli('undo')).status, treeOf(disk.outside)], [0, before]);
  });

  it('an edit that does not fit leaves every file as it was', async () => {
    const { environment, options } = await project({ a: 'a\n', b: 'b\n' }, 'workspace');
    const before = treeOf(disk.outside);
    const long = 'x'.repeat(50_000);
    const patch = `*** Begin Patch\n*** Update File: a\n-a\n+A\n*** Update File: b\n-b\n+${long}\n*** End Patch`;
    for (const free of [8, 64]) {
      disk.fill(free);
      const { model } = await runTurn(
        environment,
        [[call('apply_patch', { patch }), write('d/c', long + long)]],
        [],
        options,
      );
      disk.free();
      assert.deepEqual(model.results(), [
        'Error (write_failed): b cannot be written: the disk is full. No file was changed.',
        'Error (write_failed): d/c cannot be written: the disk is full. No file was changed.',
      ]);
      assert.deepEqual(treeOf(disk.outside), before);
    }
  });

  it("an edit that fills a disk which the workspace shares with Belay's home is made whole or taken back", async () => {
    const shared = tempFolder({
      'work/a': 'a\n'.repeat(450),
      'home/settings.json': '{"belay.context.repoMapTokens": 0}',
    });
    const environment = { roots: [{ path: path.join(shared, 'work') }], home: path.join(shared, 'home') };
    disk = await smallDisk(shared, 8192, environment.roots[0].path);
    const options = { wrap: disk.wrap, env: { NODE_DISABLE_COMPILE_CACHE: '1' } };
    const [before, after] = ['a\n'.repeat(450), 'b\n'.repeat(100_000)];
    const patch = `*** Begin Patch\n*** Update File: a\n${'-a\n'.repeat(450)}${'+b\n'.repeat(100_000)}*** End Patch`;
    const outcomes = new Set();
    for (const free of [560, 680, 800, 1400]) {
      fs.writeFileSync(path.join(disk.outside, 'work/a'), before);
      for (const name of ['snapshots', 'workspaces'])
        fs.rmSync(path.join(disk.outside, 'home', name), { recursive: true, force: true });
      disk.fill(free);
      await runTurn(environment, [call('apply_patch', { patch })], [], options);
      const text = fs.readFileSync(path.join(disk.outside, 'work/a'), 'utf8');
      outcomes.add(text === before ? 'taken back' : text === after ? 'made' : `torn with ${free} KB free`);
    }
    assert.deepEqual([...outcomes], ['taken back', 'made']);
  });
});
