// The repo map's update after one edit, against its cold build. Takes a repository's folder, and works on a copy.
import fs from 'node:fs';
import path from 'node:path';
import { languageOf } from '../../src/syntax/languages';
import { contextHost } from '../support/conversation';
import { testEnvironment } from '../support/environment';
import { REPOSITORY } from '../support/folders';

const environment = testEnvironment();
const folder = environment.roots[0].path;
const packages = ['openai', 'zod'].map((name) => path.join(REPOSITORY, 'node_modules', name));
if (process.argv[2]) fs.cpSync(process.argv[2], folder, { recursive: true });
else for (const from of packages) fs.cpSync(from, path.join(folder, path.basename(from)), { recursive: true });

let host = contextHost(environment);
async function timed() {
  const began = performance.now();
  const mapped = await host.repoMap.map({
    tokens: 1000,
    terms: ['stream', 'parse'],
    touched: [],
    waitMs: { cold: 1e6, warm: 1e6 },
  });
  return { ...mapped, ms: performance.now() - began };
}
const cold = await timed();
const file = fs
  .readdirSync(folder, { recursive: true })
  .find((name) => languageOf(name) && cold.full.includes(`\n${name}: `));
let edits = 0;
async function afterEdit() {
  fs.appendFileSync(path.join(folder, file), `\nexport function added${++edits}() {}\n`);
  const { ms, pending } = await timed();
  if (pending) throw new Error('The edit was not parsed.');
  return ms;
}
const updates = [];
for (let edit = 0; edit < 7; edit++) updates.push(await afterEdit());
const update = updates.sort((a, b) => a - b)[3];
await host.repoMap.close();
host = contextHost(environment);
const restarted = await afterEdit();
await host.repoMap.close();

const share = (ms) => `${Math.round(ms)} ms, ${((100 * ms) / cold.ms).toFixed(1)}%`;
console.log(`Cold build of ${cold.files} files, ${cold.sources} of them source: ${Math.round(cold.ms)} ms`);
console.log(`Update after one edit: ${share(update)} (target 2%: ${update <= cold.ms * 0.02 ? 'met' : 'MISSED'})`);
console.log(`The same from the cache, with a new worker: ${share(restarted)}`);
if (update > cold.ms * 0.02) process.exitCode = 1;
