import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { auditTrail } from '../../src/store/audit';
import { testEnvironment } from '../support/environment';
import { tempFolder } from '../support/folders';
import { mcpJson, stub } from '../support/mcp';
import { pageOf, pdf } from '../support/media';
import { token } from '../support/secrets';
import { ALLOW, call, scenario, undeclared } from '../support/scenario';

async function run(setting, ...steps) {
  const world = await scenario({ mode: 'auto', ...setting, replies: [...steps.map((step) => [step].flat()), 'Done.'] });
  await world.host.mcp.settled();
  assert.equal((await world.send('go')).kind, 'completed');
  return { ...world, results: world.model.results() };
}
const edit = (path, old_text, new_text) => call('edit_file', { path, old_text, new_text });

describe('a call in the words of another host', () => {
  it('changes the file in its workdir, and is shown as converted', async () => {
    const patch = '*** Begin Patch\n*** Update File: a\n@@\n-1\n+2\n*** End Patch';
    const { read, log } = await run(
      { files: { a: '1\n', 'sub/a': '1\n', "it's here/a": '1\n' } },
      call('apply_patch', { input: patch, workdir: 'sub' }),
      call('run_command', { cmd: 'true & echo 3 >> a; wait', workdir: "it's here", description: 'Append' }),
      call('edit_file', { file_path: 'sub/a', old_string: 2, new_string: '4', replace_all: 'true' }),
    );
    assert.deepEqual(['a', 'sub/a', "it's here/a"].map(read), ['1\n', '4\n', '1\n3\n']);
    const converted = { path: 'sub/a', old_text: '2', new_text: '4', replace_all: true };
    assert.deepEqual(JSON.parse(auditTrail(log).entries[2].arguments), converted);
  });

  it('is judged in its folder, which must be one of the workspace', async () => {
    const { results, asked } = await run(
      { files: { 'sub/key.txt': 'k' }, settings: { 'belay.permissions.deny': [{ path: 'sub/key.txt' }] } },
      ['sub', 'gone', '/usr'].map((cwd) => call('run_command', { command: 'cat key.txt', cwd })),
    );
    assert.deepEqual(
      results.map((result) => /^Error \((\w+)/.exec(result)[1]),
      ['denied', 'not_a_folder', 'outside_workspace'],
    );
    assert.deepEqual(asked, []);
  });

  it('keeps its folder when the user edits the command, and in its receipt', async () => {
    const answer = ({ preview: { rehearsal } }) =>
      rehearsal.command.includes('one') ? { kind: 'revise', command: rehearsal.command.replace('one', 'two') } : ALLOW;
    const { folder, events } = await run(
      { files: { 'sub/Makefile': 'test:\n\t@true\n' }, mode: 'review', answer },
      call('run_command', { command: 'touch one', cwd: 'sub' }),
      call('run_command', { command: 'make test', cwd: 'sub' }),
    );
    assert.deepEqual(fs.readdirSync(path.join(folder, 'sub')).sort(), ['Makefile', 'two']);
    const [{ command, exitCode, masked }] = events('receipt');
    assert.deepEqual([command, exitCode, masked], ['cd ./sub && make test', 0, undefined]);
  });

  it('does nothing when an argument would be dropped, for a server too', async () => {
    const server = stub({
      tools: [{ name: 'get_thing', inputSchema: { type: 'object', properties: { n: { type: 'integer' } } } }],
    });
    const { results, read } = await run(
      { files: { a: '1', ...mcpJson({ s: server.entry }) }, options: { 'trust-workspace': true } },
      call('edit_file', { path: 'a', old_text: '1', new_text: '2', dry_run: true }),
      undeclared('mcp__s__get_thing', { n: '2' }),
      undeclared('mcp__s__get_thing', { n: 2, limit: 1 }),
    );
    assert.match(results[0], /edit_file has no argument "dry_run"\. It takes: path, old_text/);
    assert.equal(results[1], 'get_thing {"n":2}');
    assert.match(results[2], /no argument "limit"/);
    assert.equal(read('a'), '1');
  });
});

describe('what other hosts can ask of a tool', () => {
  const search = (args) => call('search_code', args);
  const files = { 'a.py': 'Sum(1)\nsum(2)\nsum\n', 'b.go': 'sum\n' };

  it('is done by a search, though its schema does not list it', async () => {
    const cases = [
      [{ pattern: 'SUM\\(', '-i': true }, 'a.py:1:Sum(1)\na.py:2:sum(2)'],
      [{ pattern: 'sum\\(', case_sensitive: true }, 'a.py:2:sum(2)'],
      [{ query: 'm(2)', isRegexp: false }, 'a.py:2:sum(2)'],
      [{ pattern: 'sum', type: 'go' }, 'b.go:1:sum'],
      [{ pattern: 'sum', exclude_pattern: '*.py' }, 'b.go:1:sum'],
      [{ pattern: 'sum', output_mode: 'files_with_matches' }, 'a.py\nb.go'],
      [{ pattern: 'sum', output_mode: 'count', type: 'python' }, 'a.py:3'],
      [{ pattern: 'sum', head_limit: 1 }, 'a.py:1:Sum(1)\n[Stopped after 1 matching lines; the search is incomplete.]'],
      [
        { pattern: 'Sum(' },
        'a.py:1:Sum(1)\n[The pattern is not a valid regular expression, and was taken as plain text.]',
      ],
      [{ pattern: '**/*.go' }, 'b.go\n[The pattern is not a valid regular expression, and was taken as a glob.]'],
    ];
    const { results, model } = await run(
      { files },
      cases.map(([args]) => search(args)),
    );
    assert.deepEqual(
      results,
      cases.map(([, result]) => result),
    );
    assert.doesNotMatch(JSON.stringify(model.requests[0].tools), /output_mode|ignore_case/);
  });

  it('is found in a PDF, by page, once that is masked', async () => {
    const key = token(['gh', 'p_'], 36);
    const { results } = await run(
      { files: { 'a.pdf': pdf([pageOf('one'), pageOf('two', 'needle here', `key ${key}`)]) } },
      ['needle', key.slice(0, 12)].map((pattern) => search({ pattern, path: 'a.pdf' })),
    );
    assert.deepEqual(results, ['a.pdf (page 2):2:needle here', '[No matching lines.]']);
  });

  it('is read from the end, or whole', async () => {
    const whole = { should_read_entire_file: true, start_line_one_indexed: 2, end_line_one_indexed_inclusive: 2 };
    const { results } = await run(
      { files: { a: '1\n2\n3\n' } },
      [{ offset: -1 }, { tail: 9 }, whole, { ...whole, should_read_entire_file: false }].map((args) =>
        call('read_file', { path: 'a', ...args }),
      ),
    );
    const all = '1\t1\n2\t2\n3\t3';
    assert.deepEqual(results, ['3\t3\n[Lines 3-3 of 3.]', all, all, '2\t2\n[Lines 2-2 of 3.]']);
  });

  it('is edited in several places, all or none', async () => {
    const edits = (path, ...pairs) =>
      call('edit_file', { path, edits: pairs.map(([old_string, newText]) => ({ old_string, newText })) });
    const { results, read } = await run(
      { files: { a: 'one two\n', b: 'one\n' } },
      edits('a', ['one', 'three'], ['three two', 'five']),
      edits('b', ['one', 'two'], ['six', 'ten']),
    );
    assert.deepEqual(['a', 'b'].map(read), ['five\n', 'one\n']);
    assert.match(results[1], /no_match\): Edit 2: /);
  });

  it('is waited for, and then goes on as a job', async () => {
    const { results } = await run(
      {},
      call('run_command', { cmd: 'sleep 1.2; echo over', yield_time_ms: 30_000, max_output_tokens: 100, login: true }),
      call('run_command', { cmd: 'sleep 60', yield_time_ms: 10 }),
    );
    assert.equal(results[0], 'over\nExit code 0.');
    assert.match(results[1], /^Running as job/);
  });

  it('is asked with described choices', async () => {
    const first = {
      question: 'Which?',
      header: 'Pick',
      multiSelect: false,
      options: [{ label: 'A', description: 'fast' }, { label: 'B' }],
    };
    const { asked } = await run(
      { answer: () => ({ kind: 'reply', text: 'B' }) },
      ...[first, { questions: [first] }, { questions: [first, { question: 'Why?' }] }].map((args) =>
        call('ask_user', args),
      ),
    );
    const one = { kind: 'question', question: 'Which?', options: ['A: fast', 'B'] };
    const both = { kind: 'question', question: '1. Which?\n   - A: fast\n   - B\n2. Why?', options: [] };
    assert.deepEqual(
      asked.map(({ preview }) => preview),
      [one, one, both],
    );
  });
});

describe('characters that look the same', () => {
  it("match in an edit, which keeps the file's own", async () => {
    const { read, results } = await run(
      { files: { a: 'say("5\u00a0km \u2013 it\u2019s far")\r\n', b: 'cafe\u0301 = 1\n', c: 'x\u00a0y\nx\u202fy\n' } },
      edit('a', "5 km - it's far", "6 km - it's very far"),
      edit('b', 'caf\u00e9 = 1', 'caf\u00e9 = 2'),
      edit('c', 'x y', 'z'),
    );
    assert.deepEqual(['a', 'b'].map(read), ['say("6\u00a0km \u2013 it\u2019s very far")\r\n', 'cafe\u0301 = 2\n']);
    assert.match(results[2], /no_match.* Line 1 looks the same, but has U\+00A0\./);
  });

  it('are named where they cannot match', async () => {
    const { results } = await run(
      { files: { a: 'één\nlet\u200b total = 1;\n', b: 'a\u00a0b\n' } },
      edit('a', 'let total = 1;', ''),
      call('apply_patch', { patch: '--- a/b\n+++ b/b\n@@ -1 +1 @@\n-a b\n+c\n' }),
    );
    assert.match(results[0], /Line 2 looks the same, but has U\+200B/);
    assert.match(results[1], /Line 1 looks the same, but has U\+00A0/);
  });

  it('match in a path, if one name does and it leads nowhere else', async () => {
    const files = { 'my\u00a0notes/9.41\u202fAM.txt': 'a', 'x\u00a0y': '', 'x\u202fy': '' };
    const environment = testEnvironment({ files });
    fs.symlinkSync(path.join(tempFolder({ secret: 's' }), 'secret'), path.join(environment.roots[0].path, 'o\u00a0ut'));
    const { results, read } = await run(
      { environment },
      ['my notes/9.41 AM.txt', 'x y', 'o ut'].map((path) => call('read_file', { path })),
      call('write_file', { path: 'my notes/new one', content: 'n' }),
    );
    assert.equal(results[0], '1\ta');
    assert.match(results[1], /not_found/);
    assert.match(results[2], /outside_workspace/);
    assert.equal(read('my\u00a0notes/new one'), 'n');
  });
});

describe('a masked value that the model copies to another file', () => {
  async function copy(source, line, { to = 'tests/test_new.py', rewrite = (text) => text, ...setting } = {}) {
    const world = await scenario({
      mode: 'auto',
      files: { [source]: `${line}\n` },
      ...setting,
      replies: [[call('read_file', { path: source })], 'Read.'],
    });
    await world.send('read');
    const content = rewrite(world.model.results()[0].slice(2));
    assert.match(content, /REDACTED/);
    world.model.script.push([call('write_file', { path: to, content })], 'Done.');
    await world.send('copy');
    const made = fs.existsSync(path.join(world.folder, 'tests/test_new.py'));
    return { ...world, result: world.model.results()[1], written: made ? world.read('tests/test_new.py') : undefined };
  }
  const LINE = 'login(password="testpass123")';

  it("is written when it is a test's simple password, and stays masked for the model", async () => {
    const { written, asked, model, log } = await copy('tests/test_login.py', LINE);
    assert.deepEqual([written, asked], [LINE, []]);
    assert.ok(!JSON.stringify([model.requests, log.events]).includes('testpass123'));
  });

  it('needs approval, in every mode, when it comes from another kind of file', async () => {
    const { written, asked } = await copy('seed.py', LINE, { answer: () => ALLOW });
    assert.equal(written, LINE);
    assert.match(asked[0].reason, /copies a masked password from seed\.py to tests\/test_new\.py/);
  });

  it('needs that approval for the scratch folder too', async () => {
    const { asked, result } = await copy('seed.py', LINE, { to: '/tmp/new.py' });
    assert.match(asked[0].reason, /copies a masked password/);
    assert.match(result, /^Error/);
  });

  it('is refused where it would no longer be masked, unless it comes from a test', async () => {
    const rewrite = (text) => text.replace('password=', '');
    const { result, log } = await copy('seed.py', LINE, { rewrite, answer: () => ALLOW });
    assert.match(result, /masked_secret.*would not be masked/);
    assert.ok(!JSON.stringify(log.events).includes('testpass123'));
    assert.equal((await copy('tests/test_a.py', LINE, { rewrite })).written, 'login("testpass123")');
  });

  it('is refused when it may be a real key', async () => {
    for (const [source, line] of [
      ['tests/test_a.py', 'password = "q8Zr4LmP0xT7vB2nK9sW"'],
      ['tests/.env', 'DB_PASSWORD=testpass123'],
    ]) {
      const { written, result } = await copy(source, line, { answer: () => ALLOW });
      assert.equal(written, undefined);
      assert.match(result, /masked_secret/);
    }
  });
});
