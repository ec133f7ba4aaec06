import assert from 'node:assert/strict';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { writeFiles } from '../support/folders';
import { edit, staged } from '../support/staging';

describe('on a file system whose clock ticks in whole seconds', () => {
  const { lstatSync } = fs;
  const { now } = Date;
  afterEach(() => {
    [fs.lstatSync, Date.now] = [lstatSync, now];
    syncBuiltinESMExports();
  });

  it('a second save of the same size within one tick is merged on Accept', async () => {
    const s = await staged({ files: { 'a.txt': 'one\ntwo\nthree\nfour\nfive\n' } });
    await s.act(edit('a.txt', 'one', 'ONE'));
    // No such file system can be mounted without root, so the file's times are held at one tick, half a second ago.
    const tick = Math.floor(now() / 1000) * 1000;
    Date.now = () => tick + 500;
    fs.lstatSync = (file, ...rest) => {
      const stats = lstatSync(file, ...rest);
      return file === s.at('a.txt') ? Object.assign(stats, { mtimeMs: tick, ctimeMs: tick }) : stats;
    };
    syncBuiltinESMExports();
    writeFiles(s.folder, { 'a.txt': 'one\ntwo\nTHREE\nfour\nfive\n' });
    await s.stage.changes();
    writeFiles(s.folder, { 'a.txt': 'one\ntwo\nTHREE\nfour\nFIVE\n' });
    assert.deepEqual((await s.stage.accept()).applied, ['a.txt']);
    assert.equal(s.read('a.txt'), 'ONE\ntwo\nTHREE\nfour\nFIVE\n');
  });
});
