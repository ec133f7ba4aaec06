// Sets up, packages, and runs the tests: all of them, or the files and mocha options given.
import { ensureCodeServer } from './code-server.mjs';
import { makePackage } from './package.mjs';
import { installSystemPackages, run, SANDBOX_PACKAGES } from './setup.mjs';

const ALL = ['unit', 'scenario', 'editor'].map((kind) => `test/${kind}/**/*.test.ts`);

try {
  const editor = ensureCodeServer() ? { chromium: ['chromium', 'chromium-browser', 'google-chrome'] } : {};
  const line = installSystemPackages({
    ...SANDBOX_PACKAGES,
    ...editor,
    git: ['git'],
    curl: ['curl'],
    make: ['make'],
    procps: ['ps'],
  });
  if (line) throw new Error(`The tests need packages that only root can install:\n  ${line}`);
  const env = { ...process.env, BELAY_TEST_VSIX: makePackage() };
  const chosen = process.argv.slice(2);
  const files = chosen.some((word) => word.includes('test/')) ? [] : ALL;
  run(
    process.execPath,
    ['node_modules/mocha/bin/mocha.js', '--reporter', './test/support/reporter.cjs', '--exit', ...files, ...chosen],
    { env },
  );
} catch (error) {
  if (!error.message.includes('mocha.js')) console.error(error.message);
  process.exitCode = 1;
}
