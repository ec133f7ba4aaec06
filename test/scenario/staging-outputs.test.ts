import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { ALLOW } from '../support/scenario';
import { run, staged, treeOf } from '../support/staging';

describe('what staged mode takes for an output', () => {
  it('reviews the files that git tracks, whatever the ignore rules say', async () => {
    const files = {
      '.gitignore': 'out/\n*.bin\n',
      'out/lib/kept.js': 'a\n',
      'out/gone.js': 'b\n',
      'out/built.js': 'c\n',
      'logo.bin': 'a\0',
    };
    const { act, listed, stage, folder, read } = await staged({ files, answer: () => ALLOW });
    execFileSync('git', ['init', '-q'], { cwd: folder });
    execFileSync('git', ['add', '-f', 'out/lib/kept.js', 'out/gone.js', 'logo.bin'], { cwd: folder });
    await act(run('rm -rf out && mkdir -p out/lib && echo A | tee out/lib/kept.js out/built.js logo.bin'));
    assert.deepEqual(await listed(), ['modify logo.bin', 'delete out/gone.js', 'modify out/lib/kept.js']);
    assert.deepEqual(
      (await stage.changes()).outputs.map(({ name }) => name),
      ['out/built.js'],
    );

    await stage.reject([{ path: `${folder}/out/gone.js` }]);
    assert.deepEqual((await stage.accept()).left, []);
    assert.deepEqual(['out/gone.js', 'out/lib/kept.js', 'out/built.js'].map(read), ['b\n', 'A\n', 'A\n']);
  });

  it("asks git what it tracks without starting the repository's file monitor", async () => {
    const { act, listed, folder } = await staged({ files: { '.gitignore': '*.log\n', 'a.log': 'a\0' } });
    const git = (...args) => execFileSync('git', args, { cwd: folder });
    git('init', '-q');
    git('add', '-f', 'a.log');
    git('config', 'core.fsmonitor', `touch ${folder}/monitor-ran #`);
    await act(run('echo b > a.log'));
    assert.deepEqual([await listed(), fs.existsSync(`${folder}/monitor-ran`)], [['modify a.log'], false]);
  });

  it('takes nothing of mine that undo cannot bring back, unless I pick it', async () => {
    const large = Buffer.alloc(17 * 1024 * 1024);
    const data = Object.fromEntries(Array.from({ length: 301 }, (_, index) => [`data/${index}`, 'x']));
    const files = { ...data, '.gitignore': 'data/\napp\n', 'grows.csv': 'a\n', 'table.csv': large, app: large };
    const { act, stage, at, read } = await staged({ files, answer: () => ALLOW });
    const before = treeOf(at('data'));
    await act(run('cp table.csv grows.csv && echo b | tee table.csv app new.txt >/dev/null && rm -rf data'));

    const cautioned = (await stage.changes()).outputs.filter(({ caution }) => caution).map(({ name }) => name);
    assert.deepEqual(cautioned, ['data/', 'grows.csv', 'table.csv']);
    const { applied, left } = await stage.accept();
    assert.deepEqual(applied, ['app', 'new.txt']);
    assert.deepEqual(left.map(({ name }) => name).sort(), ['data', 'grows.csv', 'table.csv']);
    assert.deepEqual(
      [treeOf(at('data')), read('grows.csv'), fs.statSync(at('table.csv')).size],
      [before, 'a\n', large.length],
    );

    await stage.accept([{ path: at('table.csv') }, { path: at('data') }]);
    assert.deepEqual([read('table.csv'), fs.existsSync(at('data'))], ['b\n', false]);
  });

  it('are written with the last hunk of the last file', async () => {
    const s = await staged({ files: { 'a.txt': '1\n2\n3\n', '.gitignore': 'dist/\n' } });
    await s.act(run('sed -i s/[13]/x/ a.txt; mkdir dist; echo built > dist/out'));
    await s.stage.acceptPart(s.at('a.txt'), { from: '1\n2\n3\n', to: 'x\n2\n3\n' });
    assert.equal(fs.existsSync(s.at('dist')), false);
    await s.stage.acceptPart(s.at('a.txt'), { from: 'x\n2\n3\n', to: 'x\n2\nx\n' });
    assert.deepEqual([s.read('dist/out'), await s.stage.changes()], ['built\n', { files: [], outputs: [] }]);
  });
});
