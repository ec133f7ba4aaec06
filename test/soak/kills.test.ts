// Kills the command line at seeded random moments, and checks the files and undo each time. KILLS and SEED change the run.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { listConversations, openLog } from '../../src/store/conversations';
import { testEnvironment } from '../support/environment';
import { assertWhole, runTurn, saveState } from '../support/kills';
import { startModel } from '../support/model-server';
import { belay, call, modelFlags, startBelay } from '../support/scenario';
import { edit, run, treeOf } from '../support/staging';

const KILLS = Number(process.env.KILLS ?? 200);
const SEED = Number(process.env.SEED ?? 1);
const names = Array.from({ length: 60 }, (_, n) => `src/d${n % 6}/f${n}.txt`);
const files = {
  ...Object.fromEntries(names.map((name) => [name, `${name}\nold\n`])),
  'big.txt': `head\n${`${'x'.repeat(119)}\n`.repeat(100_000)}`,
  ...{ 'gone.txt': 'gone\n', 'old/moved.txt': 'moved\n', 'sed.txt': 'one\n' },
};
const sections = names.map((name) => `*** Update File: ${name}\n-old\n+new\n`).join('');
const work = [
  call('apply_patch', { patch: `*** Begin Patch\n${sections}*** Add File: made/new.txt\n+new\n*** End Patch` }),
  edit('big.txt', 'head', 'a longer head, which moves every byte'),
  // Each of these replaces a file whole, since a command that is killed can tear what it writes itself.
  run('rm gone.txt; sleep 0.05; mkdir dir; mv old/moved.txt dir; rmdir old; sleep 0.05; mv sed.txt dir/renamed.txt'),
];

const isWriting = ({ home }) => fs.readdirSync(path.join(home, 'writes')).some((name) => name.endsWith('.json'));

describe(`${KILLS} kills at random moments (seed ${SEED})`, function () {
  this.timeout(0);

  /** `begin` starts what is killed. `prepare` runs once before, and `settle` after each kill. */
  function kills(what, share, { prepare, begin, settle, writes = true }) {
    it(`of ${what} tear no file and lose no undo`, async () => {
      const environment = testEnvironment({ files });
      const folder = environment.roots[0].path;
      const start = treeOf(folder);
      await runTurn(environment, work, ['--allow', 'run_command']);
      const end = treeOf(folder);
      await belay(environment, ['undo']);
      fs.rmSync(path.join(environment.home, 'workspaces'), { recursive: true });
      await prepare?.(environment);
      const restore = saveState(environment);
      const began = performance.now();
      assert.equal((await (await begin(environment)).ended).status, 0);
      let duration = performance.now() - began;

      const tally = { kills: 0, 'with files changed': 0, 'inside a write': 0 };
      for (const moment of fc.sample(fc.noBias(fc.nat(999)), { seed: SEED, numRuns: KILLS * 4 })) {
        if (tally.kills === Math.ceil(KILLS * share)) break;
        restore();
        const { child, ended } = await begin(environment);
        // Every other kill is timed from the start of a write, since most of a run is spent elsewhere.
        const aimed = tally.kills % 2 === 1 && writes;
        while (aimed && !isWriting(environment) && child.exitCode === null) await sleep(1);
        // Nothing is written while Node starts.
        const delay = aimed ? (duration * 0.25 * moment) / 1000 : duration * (0.2 + (0.8 * moment) / 1000);
        const timer = setTimeout(() => child.kill('SIGKILL'), delay);
        const { signal } = await ended;
        clearTimeout(timer);
        if (signal !== 'SIGKILL') {
          duration *= 0.95;
          continue;
        }
        const label = `kill ${++tally.kills}, after ${Math.round(delay)} ms`;
        assertWhole(folder, [start, end], label);
        const same = (tree) => JSON.stringify(treeOf(folder)) === JSON.stringify(tree);
        if (!same(start)) tally['with files changed']++;
        if (isWriting(environment)) tally['inside a write']++;
        if (listConversations(environment).length) {
          await settle(environment);
          assert.deepEqual(openLog(environment, 'last').damage, [], label);
        }
        const now = treeOf(folder);
        const wrong = Object.keys({ ...start, ...now }).filter((name) => start[name] !== now[name]);
        assert.deepEqual(wrong, [], label);
      }
      assert.equal(tally.kills, Math.ceil(KILLS * share));
      console.log(`      ${JSON.stringify(tally)}`);
    });
  }

  const turn = (mode) => async (environment) => {
    const model = await startModel([...work, 'Done.']);
    const started = startBelay(environment, [
      'run',
      'go',
      '--mode',
      mode,
      '--allow',
      'run_command',
      ...modelFlags(model),
    ]);
    return { ...started, ended: started.ended.finally(() => model.close()) };
  };
  const succeed = async (environment, ...args) => {
    const { status, stdout, stderr } = await belay(environment, args);
    assert.equal(status, 0, stdout + stderr);
  };
  const undo = (environment) => succeed(environment, 'undo', '--force');

  kills('a turn in auto mode', 0.4, { begin: turn('auto'), settle: undo });
  kills('an undo', 0.15, {
    prepare: (environment) => runTurn(environment, work, ['--allow', 'run_command']),
    begin: (environment) => startBelay(environment, ['undo']),
    settle: undo,
  });
  kills('a turn in staged mode', 0.2, {
    begin: turn('staged'),
    writes: false,
    settle: (environment) => succeed(environment, 'apply').then(() => undo(environment)),
  });
  kills('an apply', 0.25, {
    prepare: (environment) => runTurn(environment, work, ['--mode', 'staged', '--allow', 'run_command']),
    begin: (environment) => startBelay(environment, ['apply']),
    settle: undo,
  });
});
