// What a checkpoint adds to a command that changes one file, against `git status` in the same repository.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { checkpointed, commandEffect } from '../support/checkpoints';

const RUNS = 21;
const median = (times) => times.sort((a, b) => a - b)[times.length >> 1];
const nameOf = (n) => `p${Math.floor(n / 1000)}/m${Math.floor(n / 20) % 50}/f${n}.ts`;
async function timed(action) {
  const began = performance.now();
  await action();
  return performance.now() - began;
}

async function measure(count) {
  const source = (n) => `export const value${n} = ${n};\n`.repeat(40);
  const files = Object.fromEntries(Array.from({ length: count }, (_, n) => [nameOf(n), source(n)]));
  let w = checkpointed({ files: { ...files, '.gitignore': 'dist/\n*.log\n' } });
  w.sh('git init -q; git add -A; git -c gc.auto=0 commit -qm first; sleep 1; git status');
  const nothing = () => timed(() => w.call([commandEffect('true')], () => undefined));
  const baseline = await nothing();
  await w.checkpoints.close();
  const megabytes = parseInt(w.sh(`du -sk ${w.environment.home}/snapshots`)) / 1024;
  w = checkpointed({}, w.environment);
  const restart = await nothing();
  await nothing();

  const times = { status: [], checkpoint: [], card: [] };
  for (let run = 0; run < RUNS; run++) {
    const change = () => fs.appendFileSync(w.at(nameOf(run * 7)), '// changed\n');
    let event;
    times.checkpoint.push(await timed(async () => (event = await w.call([commandEffect('./change')], change))));
    assert.deepEqual(
      event.files.map((file) => file.name),
      [nameOf(run * 7)],
    );
    if (run % 5 === 0)
      times.card.push(await timed(() => w.checkpoints.warnings([commandEffect('./wipe', { class: 'destructive' })])));
    times.status.push(await timed(() => execFileSync('git', ['status', '--porcelain'], { cwd: w.root })));
  }
  await w.checkpoints.close();
  const [status, checkpoint, card] = Object.values(times).map(median);
  const against = (ms) => `${ms.toFixed(1)} ms, ${(ms / status).toFixed(2)}x git status`;
  console.log(`${count} files: git status ${status.toFixed(1)} ms (medians of ${RUNS})`);
  console.log(`  checkpoint of a command: ${against(checkpoint)}`);
  console.log(`  a look at every file, as for a destructive command's card: ${against(card)}`);
  console.log(
    `  first baseline: ${baseline.toFixed(0)} ms, ${megabytes.toFixed(1)} MB; after a restart: ${restart.toFixed(0)} ms`,
  );
  return checkpoint / status;
}

await measure(200);
const ratio = await measure(50_000);
console.log(`Target: at most 2x at 50,000 files. ${ratio <= 2 ? 'Met' : 'Missed'}: ${ratio.toFixed(2)}x.`);
process.exitCode = ratio <= 2 ? 0 : 1;
