// Entering staged mode on 50,000 files against 500, and a staged shell step against one in auto mode.
import assert from 'node:assert/strict';
import { cliMcpAccess } from '../../src/cli/mcp-access';
import { Conversation } from '../../src/conversation/conversation';
import { openHost } from '../../src/host/host';
import { runCalls } from '../../src/runtime/calls';
import { createLog } from '../../src/store/conversations';
import { diskWorkspace } from '../../src/workspace/disk';
import { testEnvironment } from '../support/environment';

const RUNS = 21;
const median = (times) => times.sort((a, b) => a - b)[times.length >> 1];
const nameOf = (n) => `p${Math.floor(n / 1000)}/m${Math.floor(n / 20) % 50}/f${n}.ts`;
const workspaceOf = (count) =>
  testEnvironment({
    files: Object.fromEntries(Array.from({ length: count }, (_, n) => [nameOf(n), `export const v = ${n};\n`])),
  });

const userEnvironment = async () => ({ variables: process.env });

function conversation(environment, mode) {
  const signal = new AbortController().signal;
  const mcpAccess = cliMcpAccess({ operands: [], options: {}, own: {}, environment, signal });
  const host = openHost(environment, { workspace: diskWorkspace(environment), mcpAccess, userEnvironment });
  const log = createLog(environment);
  const { runtime, stage, choices } = new Conversation(host, log);
  choices.mode = mode;
  async function step(name, args) {
    await runCalls(
      runtime,
      [{ type: 'call', id: `c${log.events.length}`, name, arguments: JSON.stringify(args) }],
      signal,
    );
    assert.equal(log.events.at(-1).result.error, undefined);
  }
  return { host, stage, step };
}

async function timed(action) {
  const began = performance.now();
  await action();
  return performance.now() - began;
}

/** From a new conversation to a staged edit, a command that has seen it and written a file, and the list of changes. */
async function enter(environment) {
  const { host, stage, step } = conversation(environment, 'staged');
  // Every mode pays for these, and they would hide the difference.
  await Promise.all([host.shell.status(), host.redactor.refresh()]);
  const ms = await timed(async () => {
    await step('edit_file', { path: nameOf(7), old_text: '7', new_text: '8' });
    await step('run_command', { command: `grep 8 ${nameOf(7)} > seen.txt` });
    assert.deepEqual(
      (await stage.changes()).files.map(({ added }) => added),
      [1, 1],
    );
  });
  await stage.discard();
  await host.close();
  return ms;
}

const [small, large] = [500, 50_000].map(workspaceOf);
const entering = [[], []];
for (let run = 0; run < RUNS; run++)
  for (const [at, each] of [small, large].entries()) entering[at].push(await enter(each));
const [few, many] = entering.map(median);
console.log(
  `Entering staged mode (medians of ${RUNS}): ${few.toFixed(1)} ms on 500 files, ${many.toFixed(1)} ms on 50,000`,
);

for (const [size, environment] of Object.entries({ 500: small, '50,000': large })) {
  const sides = ['staged', 'auto'].map((mode) => conversation(environment, mode));
  const times = [[], []];
  for (let run = 0; run < RUNS; run++) {
    for (const [at, { step }] of sides.entries())
      times[at].push(await timed(() => step('run_command', { command: `echo ${run} > step${at}.txt` })));
  }
  await Promise.all(sides.map(({ host }) => host.close()));
  const [ours, auto] = times.map(median);
  console.log(
    `A writing command on ${size} files: ${ours.toFixed(1)} ms staged, ${(ours / auto).toFixed(2)}x auto mode`,
  );
}

const ratio = many / few;
console.log(
  `Target: entering costs at most 2x at 50,000 files. ${ratio <= 2 ? 'Met' : 'Missed'}: ${ratio.toFixed(2)}x.`,
);
process.exitCode = ratio <= 2 ? 0 : 1;
