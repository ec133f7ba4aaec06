import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { testEnvironment } from '../support/environment';
import { ALLOW, belay, call, scenario } from '../support/scenario';
import { generated, privateKey, token } from '../support/secrets';

const run = (command) => call('run_command', { command });
const PLACEHOLDER = /\[REDACTED:\w+\]/;

describe('permissions', () => {
  it('asks again once a script that was allowed has changed', async () => {
    const { send, asked, model } = await scenario({
      replies: [
        call('write_file', { path: 'tidy.sh', content: 'echo one\n' }),
        run('sh tidy.sh'),
        run('sh tidy.sh'),
        call('edit_file', { path: 'tidy.sh', old_text: 'one', new_text: 'two' }),
        run('sh tidy.sh'),
        'Done.',
      ],
      answer: ({ preview, reason }) => {
        if (/has changed/.test(reason)) return { kind: 'reject' };
        return preview.kind === 'command' ? { kind: 'allow', scope: 'always' } : ALLOW;
      },
    });
    await send('tidy up');
    const patterns = asked.filter(({ preview }) => preview.kind === 'command').map(({ pattern }) => pattern);
    assert.deepEqual(patterns, Array(2).fill('sh tidy.sh * (until the script changes)'));
    assert.match(model.results()[2], /one/);
    assert.match(model.results()[4], /rejected/);
  });

  it('keeps a denied path from reads, searches, listings and commands', async () => {
    const { send, model } = await scenario({
      files: { 'private/plan.txt': 'needle in the plan', 'open.txt': 'needle in the open' },
      settings: { 'belay.permissions.deny': [{ path: 'private/' }] },
      replies: [
        call('read_file', { path: 'private/plan.txt' }),
        call('search_code', { pattern: 'needle' }),
        call('read_file', { path: '.' }),
        run('grep -r needle .'),
        'Done.',
      ],
    });
    await send('look around');
    const [read, ...others] = model.results();
    assert.match(read, /denies the path "private\/"/);
    for (const result of others) assert.match(result, /open\.txt/);
    assert.doesNotMatch(JSON.stringify(model.requests), /in the plan/);
  });

  it('classifies an argument, or each line of standard input, and runs nothing', async () => {
    const environment = testEnvironment();
    const one = await belay(environment, ['classify', 'ls | tee made']);
    assert.deepEqual(JSON.parse(one.stdout), { class: 'write', reason: '"tee" changes files.' });
    const many = await belay(environment, ['classify'], { input: '\uFEFFls a\u2028b\r\n\r\nnpm test && git push' });
    assert.deepEqual(
      many.stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).class),
      ['read', 'read', 'destructive'],
    );
    assert.deepEqual([one.status, many.status, fs.readdirSync(environment.roots[0].path)], [0, 0, []]);
  });
});

describe('secrets', () => {
  const password = `pw-${generated('password', 9)}1`;
  const pasted = token(['gh', 'p_'], 36);
  const key = privateKey();
  const files = { '.env': `PORT=3000\nDB_PASSWORD=${password}\n`, 'deploy.txt': key.lines.join('\n') };

  it('reach neither the model nor the log, from a file, a range, a search, a command or a paste', async () => {
    const { send, model, log } = await scenario({
      files,
      replies: [
        call('read_file', { path: 'deploy.txt', offset: 3, limit: 2 }),
        call('read_file', { path: '.env' }),
        call('search_code', { pattern: 'PASSWORD' }),
        run('cut -d= -f2 .env; tail -n 3 deploy.txt'),
        'Done.',
      ],
    });
    await send(`my token is ${pasted}`);
    for (const result of model.results()) assert.match(result, PLACEHOLDER);
    const stored = fs
      .readdirSync(log.folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile());
    const everything =
      JSON.stringify(model.requests) +
      stored.map((entry) => fs.readFileSync(path.join(entry.parentPath, entry.name))).join();
    assert.deepEqual(
      [password, pasted, ...key.body].filter((secret) => everything.includes(secret)),
      [],
    );
    assert.match(model.results()[1], /PORT=3000/);
  });

  it('survive an edit to their file, and are expanded nowhere else', async () => {
    const placeholder = () => PLACEHOLDER.exec(model.results()[0])[0];
    const { send, model, read, folder } = await scenario({
      files,
      mode: 'auto',
      replies: [
        call('read_file', { path: '.env' }),
        () => call('write_file', { path: '.env', content: `PORT=4000\nDB_PASSWORD=${placeholder()}\n` }),
        () => call('write_file', { path: 'copy.txt', content: placeholder() }),
        () => run(`echo ${placeholder()}`),
        'Done.',
      ],
    });
    await send('change the port');
    assert.equal(read('.env'), `PORT=4000\nDB_PASSWORD=${password}\n`);
    const holders = fs.readdirSync(folder).filter((name) => read(name).includes(password));
    assert.deepEqual(holders, ['.env']);
    assert.match(model.results()[3], /placeholder .* never expanded/);
  });
});
