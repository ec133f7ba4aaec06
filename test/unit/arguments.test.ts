import assert from 'node:assert/strict';
import fc from 'fast-check';
import { Refusal } from '../../src/common/errors';
import { conformArguments } from '../../src/runtime/conform';

const object = (properties, more = {}) => ({ type: 'object', properties, ...more });
const [text, integer, boolean] = ['string', 'integer', 'boolean'].map((type) => ({ type }));
const conform = (schema, args, id = 'mcp__s__t') =>
  conformArguments(
    { id, schema, source: id.startsWith('mcp__') ? { kind: 'mcp', server: 's' } : { kind: 'builtin' } },
    typeof args === 'string' ? args : JSON.stringify(args),
  );
const value = (schema, given) => conform(object({ a: schema }), { a: given }).a;

describe("a call's arguments", () => {
  it('are converted where the schema leaves no doubt', () => {
    for (const [schema, given, meant] of [
      [integer, '2', 2],
      [{ type: 'number' }, '-0.5', -0.5],
      [boolean, 'True', true],
      [boolean, 'false', false],
      [text, 404, '404'],
      [text, ['src'], 'src'],
      [{ type: 'array', items: integer }, '["1", 2]', [1, 2]],
      [{ type: 'array', items: text }, 'one', ['one']],
      [object({ n: integer }), '{"n": "1"}', { n: 1 }],
      [{ enum: ['read', 'write'] }, 'Write', 'write'],
      [{ enum: ['all', 'none'] }, 'None', 'none'],
      [{ anyOf: [integer, { type: 'null' }] }, '7', 7],
      [{ anyOf: [integer, { type: 'null' }] }, null, null],
      [integer, null, undefined],
      [integer, '', undefined],
      [{ type: 'string', enum: ['a'] }, '', undefined],
    ])
      assert.deepEqual(value(schema, given), meant, JSON.stringify([schema, given]));
    const referring = object(
      { a: { $ref: '#/$defs/a' } },
      { $defs: { a: object({ n: integer, a: { $ref: '#/$defs/a' } }) } },
    );
    assert.deepEqual(conform(referring, { a: { n: '1', a: { n: '2' } } }), { a: { n: 1, a: { n: 2 } } });
  });

  it('stay as written where it leaves any', () => {
    for (const [schema, given] of [
      [integer, '2.5'],
      [integer, '007'],
      [integer, '9007199254740993'],
      [boolean, 'yes'],
      [boolean, 1],
      [text, 1.1],
      [text, ''],
      [text, 'null'],
      [text, { a: 1 }],
      [{ type: ['string', 'integer'] }, '2'],
      [{ anyOf: [integer, {}] }, '2'],
      [{}, '2'],
      [{ $ref: 'https://example.invalid/other' }, '2'],
      [{ type: 'array', items: text }, 'a, b'],
      [{ type: 'array', items: text }, "['a'"],
      [{ enum: ['a', 'A'] }, 'A'],
    ])
      assert.deepEqual(value(schema, given), given, JSON.stringify([schema, given]));
    assert.deepEqual(conform(object({ a: text }), '{"a": 1.0}'), { a: 1 });
  });

  it("may have another host's names", () => {
    const schema = object({ path: text, edits: { type: 'array', items: object({ oldText: text, newText: text }) } });
    assert.deepEqual(conform(schema, { filePath: 'a', edits: [{ old_string: 'x', new_text: 'y' }] }), {
      path: 'a',
      edits: [{ oldText: 'x', newText: 'y' }],
    });
    assert.deepEqual(conform(schema, { path: 'a', file_path: 'a' }), { path: 'a' });
    assert.throws(() => conform(schema, { path: 'a', file_path: 'b' }), /path is given twice/);
    assert.throws(() => conform(object({ path: text, filename: text }), { file_path: 'a' }), /no argument "file_path"/);
    assert.throws(() => conform(object({ pattern: text }), { query: 'a' }), /no argument "query"/);
    assert.throws(() => conform(object({ filename: text }), { directory: 'a' }), /no argument "directory"/);
    assert.throws(() => conform(object({ absolute_path: text }), { relative_path: 'a' }), /no argument/);
  });

  it("may have another host's units", () => {
    const run = (args) => conform(object({ command: text, timeout_s: { type: 'number' } }), args, 'run_command');
    assert.deepEqual(
      [{ timeout: 120_000 }, { timeout: '30' }, { timeout_ms: 1500 }].map((args) => run(args).timeout_s),
      [120, 30, 1.5],
    );
    assert.throws(() => run({ timeout: 3000 }), /seconds or milliseconds/);
    assert.deepEqual(run({ command: ['bash', '-lc', 'ls'] }), { command: 'ls' });
    const fetch = (args) => conform(object({ offset: integer }), args, 'web_fetch');
    assert.deepEqual(fetch({ format: 'markdown', max_length: 5000, start_index: 7 }), { offset: 7 });
    assert.throws(() => fetch({ format: 'html' }), /no argument "format"/);
    const read = (args) => conform(object({ offset: integer, limit: integer }), args, 'read_file');
    assert.deepEqual(read({ startLine: 10, endLine: '12' }), { offset: 10, limit: 3 });
    assert.deepEqual(read({ pages: '2-4' }), { offset: 2, limit: 3 });
    assert.deepEqual(read({ view_range: [4, -1] }), { offset: 4 });
    assert.throws(() => read({ start_line: 9, end_line: 2 }), /no argument "end_line"/);
    assert.deepEqual(conform(object({ context: integer }), { A: 3, '-B': 1 }, 'search_code'), { context: 3 });
  });

  it('are refused by name where the tool would drop them', () => {
    const schema = object({ a: object({ b: text }) });
    assert.throws(() => conform(schema, { dry_run: false }), /mcp__s__t has no argument "dry_run"\. It takes: a\./);
    assert.throws(() => conform(schema, { a: { c: 1 } }), /no argument "a\.c"\. It takes: a\.b\./);
    assert.throws(() => conform(object({}), { c: 1 }), /It takes none/);
    assert.throws(() => conform(schema, '{"__proto__": {"a": 1}, "constructor": 1}'), /no argument .*constructor/);
    assert.throws(() => conform(object({ body: text }), { description: 'Steps' }), /no argument "description"/);
    assert.deepEqual(conform(schema, { explanation: 'why', other: null }), {});
    assert.deepEqual(conform(schema, { description: 'why' }, 'run_command'), {});
  });

  it('reach a tool that takes any name', () => {
    const args = { file_path: 'a', description: 'b' };
    for (const schema of [{ type: 'object' }, object({ path: text }, { additionalProperties: true })])
      assert.deepEqual(conform(schema, args), args);
    assert.deepEqual(value(object({}), args), args);
    assert.deepEqual(value({ anyOf: [object({ a: text }), { type: 'object' }] }, args), args);
    assert.deepEqual(conform(object({ a: text }, { required: ['b'] }), { b: 1 }), { b: 1 });
    const either = { type: 'object', oneOf: [object({ a: integer }), object({ b: integer })] };
    assert.deepEqual(conform(either, { b: '1' }), { b: 1 });
  });

  it('are converted once and for all, or refused, whatever they hold', () => {
    const schema = object({ a: integer, b: { type: 'array', items: object({ a: boolean, b: text }) }, c: text });
    const args = fc.dictionary(fc.constantFrom('a', 'b', 'c'), fc.jsonValue({ maxDepth: 3 }));
    const settles = (given) => {
      let once;
      try {
        once = conform(schema, given);
      } catch (error) {
        return assert.ok(error instanceof Refusal, error);
      }
      assert.equal(JSON.stringify(conform(schema, once)), JSON.stringify(once));
    };
    fc.assert(fc.property(args, settles), { seed: 1, numRuns: 500 });
  });
});
