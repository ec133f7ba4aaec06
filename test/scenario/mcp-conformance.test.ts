import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { ensureCodeServer } from '../../scripts/code-server.mjs';
import { REPOSITORY, tempFolder } from '../support/folders';
import { LOOPBACK_ONLY, MCP_FIXTURES } from '../support/mcp';

const SUITE = path.join(REPOSITORY, 'node_modules/@modelcontextprotocol/conformance/dist/index.js');

describe('the MCP conformance suite', function () {
  this.timeout(300_000);
  const folder = tempFolder();
  let suite;

  before(async () => {
    const prefix = parseInt(process.versions.node) >= 22 ? undefined : ensureCodeServer();
    const node = prefix ? path.join(prefix, 'bin', 'node') : process.execPath;
    suite = (...args) =>
      promisify(execFile)(node, [...LOOPBACK_ONLY, SUITE, ...args], { cwd: folder }).then(
        ({ stdout, stderr }) => stdout + stderr,
        ({ stdout, stderr }) => assert.fail(stdout + stderr),
      );
    await build({
      entryPoints: [path.join(MCP_FIXTURES, 'conformance-client.ts')],
      outfile: path.join(folder, 'client.mjs'),
      ...{ bundle: true, platform: 'node', format: 'esm', mainFields: ['module', 'main'] },
      banner: { js: "import { createRequire as $r } from 'node:module'; const require = $r(import.meta.url);" },
    });
  });

  it("passes every client scenario of the released revisions, through Belay's own client", async () => {
    const released = [...(await suite('list', '--client')).matchAll(/- (\S+) \[\d{4}-/g)].map(([, name]) => name);
    assert.equal(released.length, 20);
    const run = (...args) => suite('client', '--command', 'node client.mjs', '--timeout', '120000', ...args);
    const passed = [];
    for (const name of ['auth', 'backcompat']) {
      const output = await run('--suite', name);
      passed.push(...[...output.matchAll(/✓ (\S+): [1-9]\d* passed, 0 failed$/gm)].map((match) => match[1]));
    }
    // One at a time, since sse-retry measures a delay.
    for (const name of released.filter((scenario) => !scenario.startsWith('auth/'))) {
      assert.match(await run('--scenario', name), /Passed: ([1-9]\d*)\/\1, 0 failed/, name);
      passed.push(name);
    }
    assert.deepEqual(passed.sort(), released.sort());
  });
});
