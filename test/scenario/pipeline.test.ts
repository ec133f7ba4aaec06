import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import { defineTool } from '../../src/common/define-tool';
import { success } from '../../src/common/results';
import { tempFolder } from '../support/folders';
import { ALLOW, call, scenario, undeclared } from '../support/scenario';
import { until } from '../support/wait';

const edit = (from, to) => call('edit_file', { path: 'a.txt', old_text: from, new_text: to });
const read = (name) => call('read_file', { path: name });

function tool(id, run, effects = []) {
  const prepare = async ({ name }) => ({ title: id, effects, run: () => run(name) });
  return defineTool({
    id,
    description: id,
    sideEffect: 'read',
    args: z.object({ name: z.string().optional() }),
    prepare,
  });
}

describe('a call that cannot be made', () => {
  const outside = tempFolder({ 'key.txt': 'private' });
  const cases = {
    'an unknown tool': [undeclared('delete_everything'), /^Error \(unknown_tool\).*read_file/],
    'broken JSON': [call('write_file', '{"path":"b.txt","content":"cut'), /^Error \(invalid_json\)/],
    'arguments that are no object': [
      call('write_file', '["b.txt"]'),
      /^Error \(invalid_arguments\).*not a JSON object/,
    ],
    'arguments nested too deep': [call('read_file', `{"path":${'['.repeat(100)}${']'.repeat(100)}}`), /over 64 levels/],
    'a missing field': [call('write_file', { path: 'b.txt' }), /^Error \(invalid_arguments\): content:/],
    'a field of the wrong type': [
      call('read_file', { path: 'a.txt', limit: 'all' }),
      /^Error \(invalid_arguments\): limit:/,
    ],
    'a write through ..': [
      call('write_file', { path: `../${path.basename(outside)}/new.txt`, content: '' }),
      /outside_workspace/,
    ],
    'a read through a link': [read('link/key.txt'), /outside_workspace.*is a link/],
    'a search through a link': [call('search_code', { pattern: 'private', path: 'link' }), /outside_workspace/],
    'a patch through a link': [
      call('apply_patch', { patch: '*** Begin Patch\n*** Add File: link/new.txt\n+x\n*** End Patch' }),
      /outside_workspace/,
    ],
    'a tool that crashes': [call('crashes'), /^Error \(tool_crashed\): out of rope/],
  };
  for (const [name, [bad, observation]] of Object.entries(cases)) {
    it(`is an observation, and the turn goes on: ${name}`, async () => {
      const tools = [tool('crashes', () => assert.fail('out of rope'))];
      const run = await scenario({
        files: { 'a.txt': 'a' },
        mode: 'auto',
        tools,
        replies: [bad, read('a.txt'), 'Done.'],
      });
      fs.symlinkSync(outside, path.join(run.folder, 'link'));
      assert.deepEqual(await run.send('go'), { kind: 'completed' });
      assert.match(run.model.results()[0], observation);
      assert.equal(run.model.results()[1], '1\ta');
      assert.deepEqual([fs.readdirSync(run.folder).sort(), fs.readdirSync(outside)], [['a.txt', 'link'], ['key.txt']]);
    });
  }
});

describe('the calls of one step', () => {
  it('run together when they read, and return in the order asked', async () => {
    let secondRan = false;
    const meet = tool('meet', async (name) => {
      if (name === 'first') await until(() => secondRan);
      secondRan = true;
      return success(name);
    });
    const run = await scenario({
      tools: [meet],
      replies: [[call('meet', { name: 'first' }), call('meet', { name: 'second' })], 'Done.'],
    });
    await run.send('go');
    assert.deepEqual(run.model.results(), ['first', 'second']);
  });

  it('wait for an edit before them, which is proposed on the result of the one before that', async () => {
    const answers = [ALLOW, { kind: 'reject', reason: 'not three' }, ALLOW];
    const seen = [];
    // Edits with only reads between them would be one review.
    const cat = call('run_command', { command: 'cat a.txt' });
    const run = await scenario({
      files: { 'a.txt': 'one\n' },
      replies: [
        [read('a.txt'), edit('one', 'two'), cat, edit('two', 'three'), cat, edit('two', 'four'), read('a.txt')],
        'Done.',
      ],
      answer() {
        seen.push([run.read('a.txt'), run.events('call_finished').length]);
        return answers.shift();
      },
    });
    await run.send('go');
    assert.deepEqual(seen, [
      ['one\n', 1],
      ['two\n', 3],
      ['two\n', 5],
    ]);
    const results = run.events('call_finished').map(({ result }) => result.parts[0].text);
    assert.deepEqual([results[0], results[2], results[6]], ['1\tone', 'two\nExit code 0.', '1\tfour']);
    assert.match(results[3], /^Error \(rejected\).*not three/);
  });

  it('ask one at a time, even when they run together', async () => {
    let open = 0;
    const asks = tool('asks', async (name) => success(name), [{ kind: 'consent', reason: 'It asks.' }]);
    const run = await scenario({
      tools: [asks],
      replies: [['a', 'b', 'c'].map((name) => call('asks', { name })), 'Done.'],
      async answer() {
        assert.equal(++open, 1);
        await new Promise(setImmediate);
        open--;
        return run.asked.length === 2 ? { kind: 'reject' } : ALLOW;
      },
    });
    await run.send('go');
    assert.deepEqual(
      run.model.results().map((text) => text.slice(0, 16)),
      ['a', 'Error (rejected)', 'c'],
    );
  });

  // In review mode the two edits have had one yes.
  for (const [mode, error] of Object.entries({ auto: 'not_permitted', review: 'denied' }))
    it(`are judged by the mode of their own moment, from ${mode} on`, async () => {
      const run = await scenario({
        mode,
        files: { 'a.txt': 'one\n\nten\n' },
        replies: [[edit('one', 'two'), edit('ten', 'three')], 'Done.'],
        answer: () => ALLOW,
      });
      run.log.subscribe(({ type }) => {
        if (type === 'call_finished') run.state.mode = 'read-only';
      });
      await run.send('go');
      assert.equal(run.read('a.txt'), 'two\n\nten\n');
      assert.match(run.model.results()[1], new RegExp(`^Error \\(${error}\\)`));
    });
});

describe('a command that the user rewrites', () => {
  const revise = async (command) => {
    const answers = [{ kind: 'revise', command }, { kind: 'reject' }];
    const run = await scenario({
      files: { 'keep/a.txt': '' },
      rehearses: false,
      replies: [call('run_command', { command: 'touch old' }), 'Done.'],
      answer: () => answers.shift(),
    });
    await run.send('go');
    return run;
  };

  it('runs as rewritten, and the model is told', async () => {
    const run = await revise('touch new');
    assert.deepEqual([fs.readdirSync(run.folder).sort(), run.asked.length], [['keep', 'new'], 1]);
    assert.match(run.model.results()[0], /The user changed the command to: touch new/);
  });

  it('is named as theirs when it is refused', async () => {
    assert.match((await revise('touch a\0b')).model.results()[0], /The user changed the command.*invalid_arguments/s);
  });

  it('is shown again when its class is another', async () => {
    const run = await revise('rm -r keep');
    assert.deepEqual(
      run.asked.map(({ preview }) => preview.class),
      ['write', 'destructive'],
    );
    assert.deepEqual(fs.readdirSync(run.folder), ['keep']);
  });
});

describe('an untrusted workspace', () => {
  it('is read-only whatever the mode', async () => {
    const replies = [
      [undeclared(edit('one', 'two')), undeclared('run_command', { command: 'ls' }), read('a.txt')],
      'Done.',
    ];
    const run = await scenario({
      files: { 'a.txt': 'one' },
      trusted: false,
      mode: 'auto',
      replies,
      answer: () => ALLOW,
    });
    await run.send('go');
    assert.deepEqual(
      run.events('call_finished').map(({ result }) => result.error),
      ['not_permitted', 'not_permitted', undefined],
    );
    assert.equal(run.read('a.txt'), 'one');
  });
});
