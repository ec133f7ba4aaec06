import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { displayPath, resolvePath } from '../../../src/workspace/paths';
import { tempFolder } from '../../support/folders';

describe('paths from the model', () => {
  const parent = tempFolder({ 'app/src/a.ts': '', 'app/..dots': '', 'app-private/key': '', 'lib/b.ts': '' });
  const at = (name) => path.join(parent, name);
  const roots = ['app', 'lib'].map((name) => ({ name, path: at(name) }));
  const links = {
    out: '../app-private',
    dangling: '../app-private/new',
    inner: 'src/a.ts',
    loop: 'loop',
    hop: 'dangling',
  };
  for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, at(`app/${name}`));

  it('resolve to the real file, in any folder of the workspace', () => {
    const expected = {
      'src/../src/a.ts': 'app/src/a.ts',
      inner: 'app/src/a.ts',
      '..dots': 'app/..dots',
      'new/deep/file': 'app/new/deep/file',
      '../lib/b.ts': 'lib/b.ts',
      [at('lib/b.ts')]: 'lib/b.ts',
    };
    for (const [input, real] of Object.entries(expected)) {
      assert.equal(resolvePath(roots, input), at(real));
      assert.equal(resolvePath(roots, displayPath(roots, at(real))), at(real));
    }
  });

  it('are refused outside it: by .., a look-alike prefix, or a link, dangling or not', () => {
    for (const input of [
      '..',
      '../app-private/key',
      at('app-private/key'),
      'out/key',
      'out/new/file',
      'dangling',
      'hop',
      'no/../out/key',
    ]) {
      assert.throws(() => resolvePath(roots, input), { code: 'outside_workspace' }, input);
    }
  });

  it('are refused when they cannot name a file', () => {
    for (const input of ['loop', 'a\0b', 'x'.repeat(300), 'a/'.repeat(5000)]) {
      assert.throws(() => resolvePath(roots, input), { code: 'invalid_path' });
    }
  });
});
