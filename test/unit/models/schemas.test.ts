import assert from 'node:assert/strict';
import fc from 'fast-check';
import { sendable } from '../../../src/models/schemas';

const usual = (schema) => JSON.parse(JSON.stringify(sendable({ name: 't', description: '', schema }).schema));
const plain = (schema) => sendable({ name: 't', description: '', schema, plain: true }).schema;
const object = (properties, required) => ({ type: 'object', properties, ...(required && { required }) });

describe('tool schemas', () => {
  it('leaves an ordinary one as it is', () => {
    const schema = { ...object({ n: { type: ['integer', 'null'], minimum: 1 } }, ['n']), additionalProperties: false };
    assert.deepEqual(usual(schema), schema);
  });

  it('leaves out bounds that are too long for a grammar', () => {
    const schema = object({ maxLength: { type: 'string', minLength: 1, maxLength: 4000 } });
    assert.deepEqual(usual(schema), object({ maxLength: { type: 'string', minLength: 1 } }));
  });

  it('merges a union at the root, and requires only what every branch does', () => {
    const branch = (kind) => object({ kind: { const: kind }, [kind]: { type: 'number' } }, ['kind', kind]);
    const schema = { oneOf: [branch('a'), { $ref: '#/$defs/b' }], $defs: { b: branch('b') } };
    const properties = { kind: { type: 'string', enum: ['a', 'b'] }, a: { type: 'number' }, b: { type: 'number' } };
    assert.deepEqual(plain(schema), object(properties, ['kind']));
    assert.deepEqual(usual(schema).properties.kind, { anyOf: [{ const: 'a' }, { const: 'b' }] });
  });

  it('downgrades references, nullable types and bounds', () => {
    const schema = {
      ...object(
        {
          id: { $ref: '#/$defs/id' },
          tags: { anyOf: [{ type: 'null' }, { type: 'array' }] },
          n: { type: 'integer', enum: [1] },
        },
        ['id', 'gone'],
      ),
      $defs: { id: { type: ['null', 'string'], pattern: '^x', description: 'An id' } },
    };
    const properties = {
      id: { type: 'string', description: 'An id' },
      tags: { type: 'array', items: { type: 'string' } },
      n: { type: 'integer' },
    };
    assert.deepEqual(plain(schema), object(properties, ['id']));
  });

  it('bounds a schema that refers to itself many times', () => {
    const schema = object(Object.fromEntries([...'abcdefghij'].map((name) => [name, { $ref: '#' }])));
    assert.ok(JSON.stringify(plain(schema)).length < 200_000);
  });

  it('makes an object of anything', () => {
    const key = fc.constantFrom('type', 'properties', 'items', 'anyOf', 'allOf', '$ref', 'enum', 'const', 'required');
    const { node } = fc.letrec((tie) => ({
      node: fc.dictionary(
        key,
        fc.oneof(
          { maxDepth: 3 },
          fc.constantFrom('#', '#/items', 'array', 1, null),
          tie('node'),
          fc.array(tie('node'), { maxLength: 2 }),
        ),
        { maxKeys: 4 },
      ),
    }));
    const property = fc.property(node, (schema) => {
      for (const made of [usual(schema), plain(schema)])
        assert.deepEqual([made.type, made.anyOf, made.$ref], ['object', undefined, undefined]);
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });
});
