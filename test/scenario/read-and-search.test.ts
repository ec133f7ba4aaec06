import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { testEnvironment } from '../support/environment';
import { tempFolder, writeFiles } from '../support/folders';
import { call, scenario } from '../support/scenario';

/** What the tool returns for each set of arguments. */
async function results(tool, setting, ...calls) {
  const run = await scenario({ ...setting, replies: [calls.map((args) => call(tool, args)), 'Done.'] });
  await run.send('go');
  return run.model.results();
}

describe('read_file', () => {
  it('reads a range and says what it is part of', async () => {
    const ranges = [{}, { offset: 2, limit: 1 }, { offset: 0, limit: null }, { offset: 9 }];
    assert.deepEqual(
      await results(
        'read_file',
        { files: { a: '\ufeffx\r\ny\r\nz' } },
        ...ranges.map((range) => ({ path: 'a', ...range })),
      ),
      [
        '1\tx\n2\ty\n3\tz',
        '2\ty\n[Lines 2-2 of 3.]',
        '1\tx\n2\ty\n3\tz',
        'Error (out_of_range): The file has 3 lines.',
      ],
    );
  });

  it('lists a folder, and names what it cannot read', async () => {
    const environment = testEnvironment({
      files: { 'src/a.ts': '', 'logo.png': Buffer.from([137, 80, 0, 0, 1, 0, 0, 2]) },
    });
    execFileSync('mkfifo', [path.join(environment.roots[0].path, 'pipe')]);
    const paths = ['.', 'src/a.ts', 'gone', 'pipe', 'logo.png'];
    const [folder, empty, gone, pipe, binary] = await results(
      'read_file',
      { environment },
      ...paths.map((path) => ({ path })),
    );
    assert.deepEqual([folder, empty], ['logo.png\npipe\nsrc/', '[The file is empty.]']);
    assert.match(gone, /not_found/);
    assert.match(pipe, /not_a_file/);
    assert.match(binary, /binary/);
  });

  it('bounds a long file and a long line', async () => {
    const files = { many: 'x\n'.repeat(5000), wide: 'word '.repeat(20_000) };
    const [many, wide] = await results('read_file', { files }, { path: 'many' }, { path: 'wide' });
    assert.match(many, /\[Lines 1-2000 of 5000\.\]$/);
    assert.match(wide, /\[80000 more characters on this line\]$/);
  });

  it('cuts between characters, whatever the window', async () => {
    const files = { even: '😀'.repeat(90_000), odd: `x${'😀'.repeat(90_000)}` };
    for (const window of ['16000', '128000']) {
      const setting = { files, options: { 'context-window': window } };
      for (const text of await results('read_file', setting, { path: 'even' }, { path: 'odd' })) {
        assert.match(text, /^1\tx?😀{100}/u);
        assert.doesNotMatch(text, /\uFFFD/);
      }
    }
  });
});

describe('search_code', () => {
  const files = {
    '.gitignore': 'build/\n*.gen.ts\n',
    '.git/config': 'needle',
    '.github/ci.yml': 'needle',
    'build/out.ts': 'needle',
    'src/a.gen.ts': 'needle',
    'src/a.ts': 'hay\r\nNeedle()\r\n',
    'src/deep/b.py': '-needle',
  };

  it('finds lines in hidden files, but not in ignored ones or in .git, whatever the glob', async () => {
    const searches = [
      { pattern: 'needle' },
      { pattern: 'needle', glob: '*.ts' },
      { pattern: '-needle' },
      { pattern: 'Needle\\(\\)$', path: 'src' },
      { pattern: 'thread' },
    ];
    assert.deepEqual(await results('search_code', { files }, ...searches), [
      '.github/ci.yml:1:needle\nsrc/a.ts:2:Needle()\nsrc/deep/b.py:1:-needle',
      'src/a.ts:2:Needle()',
      'src/deep/b.py:1:-needle',
      'src/a.ts:2:Needle()',
      '[No matching lines. Ignored files were skipped; include_ignored searches them.]',
    ]);
  });

  it('lists files by glob', async () => {
    const lists = [{ glob: 'src/**/*.{ts,py}' }, { path: 'src', glob: 'deep/*' }, { path: 'src', glob: '!*.py' }];
    assert.deepEqual(await results('search_code', { files }, ...lists.map((args) => ({ pattern: '', ...args }))), [
      'src/a.ts\nsrc/deep/b.py',
      'src/deep/b.py',
      'src/a.ts',
    ]);
  });

  it('names a broken pattern and a missing path', async () => {
    const [broken, missing] = await results(
      'search_code',
      { files },
      { pattern: 'a(' },
      { pattern: 'a', path: 'gone' },
    );
    assert.match(broken, /^Error \(invalid_pattern\).*unclosed group/s);
    assert.match(missing, /^Error \(not_found\)/);
  });

  it('says when it stopped early, and shows the match in a long line', async () => {
    const big = { many: 'needle\n'.repeat(50_000), wide: `${'长'.repeat(9000)}thread${'y'.repeat(9000)}` };
    const [many, wide] = await results('search_code', { files: big }, { pattern: 'needle' }, { pattern: 'thread' });
    assert.match(many, /Stopped after 200 matching lines/);
    assert.match(wide, /^wide:1:…长{100}thready+…$/);
  });

  it('cannot be used to spell out a secret', async () => {
    const secret = { 'config.ini': `DB_PASSWORD=${'hunter2'}Zq81xKp0\n` };
    const [right, wrong, line] = await results(
      'search_code',
      { files: secret },
      { pattern: '=hunter' },
      { pattern: '=gather' },
      { pattern: 'DB_' },
    );
    assert.equal(right, wrong);
    assert.match(line, /^config\.ini:1:DB_PASSWORD=(?!hunter)/);
  });

  it('searches every folder of the workspace', async () => {
    const environment = testEnvironment({ files: { 'a.ts': 'needle' } });
    const second = tempFolder({ 'b.ts': 'needle' });
    environment.roots.push({ name: 'second', path: second });
    const [found] = await results('search_code', { environment }, { pattern: 'needle' });
    assert.deepEqual(found.split('\n').sort(), [`../${path.basename(second)}/b.ts:1:needle`, 'a.ts:1:needle']);
  });
});

describe('search_code, beyond the matching lines', () => {
  it('shows the lines around each match once, masked', async () => {
    const files = { a: 'x1\r\n2\r\nx3\r\n4\r\n5\r\n6\r\nx7\r\n', b: 'password = "hunter2hunter"\nx\n' };
    const [result] = await results('search_code', { files }, { pattern: 'x', context: 1 });
    assert.equal(
      result.replace(/\[REDACTED:\w+]/, '*'),
      'a:1:x1\na-2-2\na:3:x3\na-4-4\n--\na-6-6\na:7:x7\n--\nb-1-password = "*"\nb:2:x',
    );
  });

  it('enters ignored folders when they are named or asked for, and says when it has not', async () => {
    const files = {
      '.gitignore': 'gen/*\n!gen/keep\nlib\ndist\n',
      'gen/a': 'x',
      'lib/p/dist/a': 'x',
      'src/dist/a': 'x',
    };
    const searches = [
      { path: 'gen' },
      { path: 'lib/p' },
      { glob: 'gen/**' },
      { include_ignored: true },
      { path: 'src' },
      {},
    ];
    const skipped = '[No matching lines. Ignored files were skipped; include_ignored searches them.]';
    assert.deepEqual(await results('search_code', { files }, ...searches.map((args) => ({ pattern: '^x', ...args }))), [
      ...['gen/a:1:x', 'lib/p/dist/a:1:x', 'gen/a:1:x', 'gen/a:1:x\nlib/p/dist/a:1:x\nsrc/dist/a:1:x'],
      ...[skipped, skipped],
    ]);
  });

  it('finds what a staged command has built', async () => {
    const replies = [
      [call('run_command', { command: 'mkdir dist; echo x > dist/a' })],
      [call('search_code', { pattern: '^x', include_ignored: true })],
      'Done.',
    ];
    const run = await scenario({ files: { '.gitignore': 'dist\n' }, mode: 'staged', replies });
    await run.send('go');
    assert.equal(run.model.results()[1], 'dist/a:1:x');
  });
});

describe('a library that is installed outside the workspace', () => {
  it('can be read and searched, but not edited, and leads nowhere else', async () => {
    const outside = tempFolder({
      '.gitignore': '*',
      'venv/site-packages/a.py': 'x\n',
      'venv/site-packages/b.py': 'x\n',
      notes: 'x',
    });
    const at = (name) => path.join(outside, 'venv/site-packages', name);
    fs.symlinkSync(path.join(outside, 'notes'), at('link'));
    const environment = testEnvironment({ settings: { 'belay.permissions.deny': [{ path: at('b.py') }] } });
    writeFiles(environment.home, { 'node_modules/own': 'x' });
    const calls = [
      call('read_file', { path: at('a.py') }),
      call('search_code', { pattern: 'x', path: at('') }),
      call('read_file', { path: at('b.py') }),
      call('edit_file', { path: at('a.py'), old_text: 'x', new_text: 'y' }),
      ...[at('link'), at('../../notes'), path.join(environment.home, 'node_modules/own')].map((path) =>
        call('read_file', { path }),
      ),
    ];
    for (const mode of ['auto', 'staged']) {
      const run = await scenario({ environment, mode, replies: [calls, 'Done.'] });
      await run.send('go');
      const [read, found, denied, ...refused] = run.model.results();
      assert.deepEqual([read, found], ['1\tx', `${at('a.py')}:1:x`]);
      assert.match(denied, /^Error \(denied\)/);
      assert.deepEqual(
        refused.map((result) => /^Error \((\w+)/.exec(result)?.[1]),
        Array(4).fill('outside_workspace'),
      );
    }
  });
});
