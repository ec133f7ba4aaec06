// Installs the last commit as users would, outside the checkout. Slow, since npm builds it from scratch.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { copyOfSample, REPOSITORY, tempFolder, writeFiles } from '../support/folders';
import { call, startModel } from '../support/model-server';
import { sumWithTheSkill } from '../support/skills';

const run = async (program, args, options) => (await promisify(execFile)(program, args, options)).stdout;

async function fixesTheSample(specifier) {
  const project = tempFolder({ 'package.json': '{}' });
  await run('npm', ['install', '--no-audit', '--no-fund', specifier], { cwd: project });
  const installed = fs.readdirSync(path.join(project, 'node_modules')).filter((name) => !name.startsWith('.'));
  assert.deepEqual(installed, ['belay']);

  const folder = copyOfSample();
  writeFiles(folder, { 'sales.csv': 'amount\n1.5\n2.25\n' });
  const model = await startModel([
    call('run_command', { command: 'npm test 2>&1 | tail -n 40' }),
    call('search_code', { pattern: 'applyDiscount' }),
    call('edit_file', {
      path: 'src/cart.js',
      old_text: 'cents - percent',
      new_text: 'Math.round(cents * (1 - percent / 100))',
    }),
    call('run_command', { command: 'npm test' }),
    call('load_skill', { name: 'data-analysis' }),
    sumWithTheSkill,
    'Fixed.',
  ]);
  const flags = ['--base-url', model.url, '--model', 'scripted', '--context-window', '128000', '--mode', 'auto'];
  const printed = await run(path.join(project, 'node_modules/.bin/belay'), ['run', ...flags, 'fix the failing test'], {
    cwd: folder,
    env: { ...process.env, BELAY_HOME: tempFolder(), BELAY_API_KEY: 'scripted-key' },
  }).finally(model.close);
  const [before, found, , after, , sum] = model.results();
  assert.match(before, /fail 1/);
  assert.match(found, /src\/cart\.js/);
  assert.match(after, /fail 0[^]*Exit code 0\./);
  assert.match(sum, /\[3\.75\]/);
  assert.match(printed, /Fixed\./);
}

describe('the installed command line', () => {
  it('fixes a failing test when it came from npm pack', async () => {
    const folder = tempFolder();
    await run('npm', ['pack', '--pack-destination', folder], { cwd: REPOSITORY });
    await fixesTheSample(path.join(folder, fs.readdirSync(folder)[0]));
  });

  it('fixes a failing test when it came from a git URL', () => fixesTheSample(`git+${pathToFileURL(REPOSITORY)}`));
});
