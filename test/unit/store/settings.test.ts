import assert from 'node:assert/strict';
import { defaultMode, preferenceProblems, turnLimits } from '../../../src/conversation/preferences';
import { testEnvironment } from '../../support/environment';

const settingsOf = (workspace, user = {}) =>
  testEnvironment({ files: { '.vscode/settings.json': workspace }, settings: user }).settings;
const TEXT = '{\n  // café\n  "belay.limits.steps": 7,\n}\n';

describe('settings files', () => {
  const utf16 = Buffer.from(`\ufeff${TEXT}`, 'utf16le');
  const forms = {
    'comments and a trailing comma': TEXT,
    'a BOM and CRLF': `\ufeff${TEXT.replaceAll('\n', '\r\n')}`,
    'UTF-16': utf16,
    'UTF-16, big-endian': Buffer.from(utf16).swap16(),
    'UTF-16 without a BOM': utf16.subarray(2),
    'Latin-1': Buffer.from(TEXT, 'latin1'),
    'nested keys': '{ "belay": { "limits": { "steps": 7 } } }',
  };
  for (const [name, content] of Object.entries(forms)) {
    it(`are read with ${name}`, () => {
      assert.equal(turnLimits(settingsOf(content)).steps, 7);
      assert.deepEqual(preferenceProblems(settingsOf(content)), []);
    });
  }

  const faults = {
    '{\n"a": 1\n"b": 2}': /settings\.json:3: not valid JSON \(comma expected\)/,
    '{"belay.limits.steps": "many"}': /belay\.limits\.steps: .*expected number/,
    '{"belay.defaultMode": "yolo"}': /belay\.defaultMode: .*read-only/,
    '[]': /not a JSON object/,
    ['['.repeat(100_000)]: /nested more than 64/,
    [' '.repeat(3_000_000)]: /larger than 2 MB/,
  };
  for (const [content, problem] of Object.entries(faults)) {
    it(`name the fault: ${problem.source}`, () => {
      assert.match(preferenceProblems(settingsOf(content)).join(), problem);
      assert.equal(turnLimits(settingsOf(content)).steps, 100);
    });
  }

  it('let a repository tighten the mode and the limits, never loosen them', () => {
    const loose = settingsOf('{"belay.defaultMode": "auto", "belay.limits.costUsd": 500}');
    assert.deepEqual([defaultMode(loose), turnLimits(loose).cost], ['review', 5]);
    const user = { 'belay.defaultMode': 'auto', 'belay.limits.costUsd': 50 };
    assert.deepEqual([defaultMode(settingsOf('', user)), turnLimits(settingsOf('', user)).cost], ['auto', 50]);
    const tight = settingsOf('{"belay.defaultMode": "read-only", "belay.limits.costUsd": 1}', user);
    assert.deepEqual([defaultMode(tight), turnLimits(tight).cost], ['read-only', 1]);
  });
});
