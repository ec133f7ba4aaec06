// Sets up, packages, and runs the tests: all of them, or the files and mocha options given.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { ensureCodeServer } from './code-server.mjs';
import { makePackage } from './package.mjs';
import { installSystemPackages, ROOT, SANDBOX_PACKAGES } from './setup.mjs';

/** All spend much of their time waiting, so they run side by side. */
const LANES = [
  ['test/editor/[a-q]*.test.ts'],
  ['test/editor/[^a-q]*.test.ts'],
  ['test/unit/**/*.test.ts', 'test/scenario/*.test.ts', 'test/released/*.test.ts'],
];
const TOTALS = /^(\d+) passed, (\d+) failed\n/m;

function setUp() {
  const editor = ensureCodeServer() ? { chromium: ['chromium', 'chromium-browser', 'google-chrome'] } : {};
  const tools = { git: ['git'], curl: ['curl'], make: ['make'], procps: ['ps'] };
  const line = installSystemPackages({ ...SANDBOX_PACKAGES, ...editor, ...tools });
  if (line) throw new Error(`The tests need packages that only root can install:\n  ${line}`);
  return { ...process.env, BELAY_TEST_VSIX: makePackage() };
}

/** Only a `live` lane prints as it goes. A lane that ends without its totals counts as a failure. */
async function mocha(args, env, live) {
  const command = ['node_modules/mocha/bin/mocha.js', '--reporter', './test/support/reporter.cjs', '--exit', ...args];
  const child = spawn(process.execPath, command, { cwd: ROOT, env, stdio: ['ignore', 'pipe', 'inherit'] });
  let output = '';
  child.stdout.setEncoding('utf8').on('data', (text) => {
    output += text;
    if (live) process.stdout.write(text.replace(TOTALS, ''));
  });
  const [status] = await once(child, 'close');
  const [, passed = 0, failed = 1] = TOTALS.exec(output) ?? [];
  const held = live ? '' : output.replace(TOTALS, '');
  return { held, passed: Number(passed), failed: Math.max(Number(failed), status === 0 ? 0 : 1) };
}

try {
  const env = setUp();
  const chosen = process.argv.slice(2);
  const lanes = chosen.length
    ? [chosen.some((word) => word.includes('test/')) ? chosen : [...LANES.flat(), ...chosen]]
    : LANES;
  const results = await Promise.all(lanes.map((args, index) => mocha(args, env, index === 0)));
  const total = (key) => results.reduce((sum, result) => sum + result[key], 0);
  console.log(`${results.map(({ held }) => held).join('')}${total('passed')} passed, ${total('failed')} failed`);
  process.exitCode = total('failed') ? 1 : 0;
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
