// Packages, and runs the benchmarks one after another: all of them, or those named, as in `npm run bench -- editor`.
import fs from 'node:fs';
import path from 'node:path';
import { makePackage } from './package.mjs';
import { ROOT, run } from './setup.mjs';

const known = fs
  .readdirSync(path.join(ROOT, 'test/bench'))
  .flatMap((file) => /^(.+)\.bench\.ts$/.exec(file)?.[1] ?? []);
const chosen = process.argv.length > 2 ? process.argv.slice(2) : known;
try {
  const unknown = chosen.find((name) => !known.includes(name));
  if (unknown) throw new Error(`There is no benchmark "${unknown}". They are: ${known.join(', ')}.`);
  const env = { ...process.env, BELAY_TEST_VSIX: makePackage() };
  for (const name of chosen) {
    console.log(`\n${name}`);
    run(process.execPath, ['--import', 'tsx/esm', `test/bench/${name}.bench.ts`], { env });
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
