// Belay and the user add the same line, and the user also changes the next one.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { testEnvironment } from '../support/environment';
import { writeFiles } from '../support/folders';
import { startModel } from '../support/model-server';
import { ALLOW, belay, call, modelFlags, scenario } from '../support/scenario';

const [WITHOUT, WITH, MINE] = ['a\nb\nc\n', 'a\nX\nb\nc\n', 'a\nX\nB\nc\n'];
const edit = (old_text, new_text) => call('edit_file', { path: 'f.txt', old_text, new_text });

/** Runs one edit in `mode`, saves the user's version, and gives the file as `command` leaves it. */
async function after(command, mode, from, to) {
  const environment = testEnvironment({ files: { 'f.txt': from, 'other.txt': 'old\n' } });
  const folder = environment.roots[0].path;
  const other = call('edit_file', { path: 'other.txt', old_text: 'old', new_text: 'new' });
  const model = await startModel([[edit(from, to), other], 'Done.']);
  const ran = await belay(environment, ['run', ...modelFlags(model), '--mode', mode, 'go']);
  model.close();
  assert.equal(ran.status, 0, ran.stderr);
  writeFiles(folder, { 'f.txt': MINE });
  const { status, stdout, stderr } = await belay(environment, [command]);
  assert.equal(status, 0, stdout + stderr);
  return ['f.txt', 'other.txt'].map((name) => fs.readFileSync(path.join(folder, name), 'utf8'));
}

describe('a line that both Belay and the user add', () => {
  it('is there once after a review', async () => {
    const { send, read, folder, asked } = await scenario({
      files: { 'f.txt': `${WITHOUT}d\ne\n` },
      replies: [edit(`${WITHOUT}d\ne\n`, `${WITH}d\nE\n`), 'Done.'],
      answer() {
        writeFiles(folder, { 'f.txt': `${MINE}d\ne\n` });
        return ALLOW;
      },
    });
    await send('go');
    assert.equal(asked.length, 1);
    assert.equal(read('f.txt'), `${MINE}d\nE\n`);
  });

  it('is there once after `belay apply`', async () => {
    assert.deepEqual(await after('apply', 'staged', WITHOUT, WITH), [MINE, 'new\n']);
  });

  it('is there once after `belay undo` brings it back', async () => {
    assert.deepEqual(await after('undo', 'auto', WITH, WITHOUT), [MINE, 'old\n']);
  });
});
