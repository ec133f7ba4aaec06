import assert from 'node:assert/strict';
import { applyEdits } from 'jsonc-parser';
import { entryInsertions } from '../../../src/store/json-insert';

const add = (text, name = 'n') => applyEdits(text, entryInsertions('settings.json', text, 'belay.servers', name, 1));

describe('adding an entry to a setting', () => {
  // What is added stands between « and ».
  for (const [title, marked] of Object.entries({
    'after a commented-out entry':
      '{\n  "belay.servers": {\n    "a": 0«,» // mine\n    // "b": 0,«\n    "n": 1»\n  }\n}\n',
    'after a trailing comma': '{\n  "belay.servers": {\n    "a": 0 /* x */ ,  «\n    "n": 1»\n  },\n}',
    'with only comments in it': '{\n  "belay.servers": {\n    /* "b": 0 */«\n    "n": 1»\n  }\n}',
    'that is empty': '{\n    "belay.servers": {«\n        "n": 1\n    »}\n}',
    'on one line': '{"belay.servers":{"a":0«,\n  "n": 1\n»}}',
    'with tabs and CRLF': '{\r\n\t"belay.servers": {\r\n\t\t"a": 0«,\r\n\t\t"n": 1»\r\n\t}\n}',
    'written as nested objects': '{\n  "belay": {\n    "servers": {«\n      "n": 1»\n    }\n  }\n}',
    'that is written twice': '{\n  "belay.servers": {},\n  "belay.servers": {«\n    "n": 1»\n  }\n}',
    'that is missing': '{\n  "a": 0«,» // mine«\n  "belay.servers": {\n    "n": 1\n  }»\n}\n',
    'in an empty file': '«{\n  "belay.servers": {\n    "n": 1\n  }\n}\n»',
    'in a file of comments': '// soon«\n{\n  "belay.servers": {\n    "n": 1\n  }\n}\n»',
  })) {
    it(`only inserts: ${title}`, () => {
      assert.equal(add(marked.replace(/«[^»]*»/g, '')), marked.replace(/[«»]/g, ''));
    });
  }

  it('takes any name as text', () => {
    for (const name of ['a"b', '__proto__', 'a.b', '$&'])
      assert.deepEqual(Object.keys(JSON.parse(add('{"belay.servers":{"a":{"b":0}}}', name))['belay.servers']), [
        'a',
        name,
      ]);
  });

  it('names the line that is in the way', () => {
    assert.throws(() => add('{\n"a": 0 "b": 0}'), /settings\.json:2: not valid JSON \(comma expected\)/);
    assert.throws(() => add('{\n"belay.servers": []}'), /settings\.json:2: this is not an object/);
    assert.throws(() => add('{"belay.servers": {\n"n": 0}}'), /settings\.json:2: "n" is there already/);
  });
});
