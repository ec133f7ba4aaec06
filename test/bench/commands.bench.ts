// A sandboxed command beside a bare `bash -c`, from one run. Needs `npm run build`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openShell } from '../../src/shell/shell';
import { testEnvironment } from '../support/environment';

const shell = openShell(testEnvironment());

async function bare(command) {
  const child = spawn('bash', ['--norc', '-c', command]);
  child.stdout.resume();
  await once(child, 'close');
}

async function sandboxed(command, workspace) {
  const label = { id: 1, conversation: 'bench', callId: 'bench', command, background: false };
  const job = await shell.start({ ...label, input: false, access: { workspace, git: false, guards: [] } });
  const ending = await job.ended;
  if (ending.code !== 0) throw new Error(`${command}: ${JSON.stringify(ending)}`);
}

async function compare(name, command, workspace, rounds) {
  const times = [[], []];
  for (let round = 0; round < rounds; round++) {
    for (const [side, run] of [sandboxed, bare].entries()) {
      const began = performance.now();
      await run(command, workspace);
      times[side].push(performance.now() - began);
    }
  }
  const [ours, floor] = times.map((each) => each.sort((a, b) => a - b)[rounds >> 1]);
  console.log(
    `${name}: ${(ours / floor).toFixed(2)}x bare bash (${ours.toFixed(1)} ms against ${floor.toFixed(1)} ms)`,
  );
}

await shell.status();
await compare('read-only command', 'true', 'read-only', 51);
await compare('writable command', 'true', 'writable', 51);
const before = process.memoryUsage.rss();
await sandboxed('yes | head -c 600000000', 'read-only');
console.log(`memory after 600 MB of output: ${(process.memoryUsage.rss() / before).toFixed(2)}x that before`);
await compare('50 MB of output', 'yes | head -c 50000000', 'read-only', 7);
await shell.close();
