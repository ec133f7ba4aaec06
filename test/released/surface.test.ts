// What was written against a release keeps working: today's build declares no less, and does what the release did.
import assert from 'node:assert/strict';
import { ASSETS, REPOSITORY } from '../support/folders';
import { declaredIn, knownPart, narrowings } from './declared';
import { surfaceOf, unpack, versions } from './frozen';
import { observe } from './observe';

const missing = (wanted, present) => wanted.filter((item) => !present.includes(item));

for (const version of versions()) {
  const released = surfaceOf(version);

  describe(`the surface of ${version}`, () => {
    it('has lost no command id or view id', () => {
      const { ids } = declaredIn(REPOSITORY);
      for (const kind of Object.keys(released.ids)) assert.deepEqual(missing(released.ids[kind], ids[kind]), [], kind);
    });

    for (const kind of ['settings', 'tools']) {
      it(`has all its ${kind}, which take every value that they took`, () => {
        const today = declaredIn(REPOSITORY)[kind];
        const found = Object.entries(released[kind]).flatMap(([name, schema]) => narrowings(schema, today[name], name));
        assert.deepEqual(found, []);
      });
    }
  });

  describe(`the command line, on what ${version} stored,`, () => {
    for (const { title, runs } of released.uses) {
      it(title, async () => {
        const place = unpack(version);
        for (const { seen: then, ...run } of runs) {
          const { seen, stderr } = await observe(ASSETS, place, run);
          const fields = then.fields && { fields: then.fields.filter((field) => seen.fields?.includes(field)) };
          assert.deepEqual(knownPart({ ...seen, ...fields }, then), then, `belay ${run.args.join(' ')}\n${stderr}`);
        }
      });
    }
  });
}

describe('the comparison of two schemas', () => {
  const mode = { type: 'string', enum: ['a', 'b'], default: 'a', scope: 'machine' };
  const then = { type: 'object', properties: { mode, count: { type: 'integer', maximum: 9 } }, required: ['mode'] };
  const found = (change) => narrowings(then, { ...then, ...change }, 'x');
  const withField = (field, change) =>
    found({ properties: { ...then.properties, [field]: change && { ...then.properties[field], ...change } } });

  it('lets a schema grow', () => {
    assert.deepEqual(withField('mode', { enum: ['c', 'b', 'a'], type: ['string', 'null'] }), []);
    assert.deepEqual(withField('count', { maximum: 10 }), []);
    assert.deepEqual(withField('other', { type: 'string' }), []);
    assert.deepEqual(found({ required: [] }), []);
  });

  it('names whatever breaks a value that was valid', () => {
    assert.deepEqual(withField('count', undefined), ['x.count is gone']);
    assert.deepEqual(withField('count', { maximum: 8 }), ['x.count: maximum was 9, and is 8']);
    for (const change of [
      { enum: ['a'] },
      { default: 'b' },
      { scope: 'resource' },
      { type: 'number' },
      { minLength: 2 },
    ]) {
      assert.equal(withField('mode', change).length, 1, JSON.stringify(change));
    }
    assert.equal(found({ required: ['mode', 'count'] }).length, 1);
    assert.equal(found({ additionalProperties: false }).length, 1);
  });
});
