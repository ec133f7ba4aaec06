import assert from 'node:assert/strict';
import fc from 'fast-check';
import { accept, newDraft, openHunks, reject, textOf } from '../../../src/edits/draft';
import { divide } from '../../../src/edits/shares';

const text = (letters: string): string => letters.split('').join('\n');
const shares = (texts: string[], final: string): string[] =>
  divide(texts.map(text), text(final)).map((share) => `${share.verdict} ${share.text.replaceAll('\n', '')}`);

describe("the shares of a step's edits in one file", () => {
  it('gives each edit its own change, wherever earlier ones have moved it', () => {
    const texts = ['abcdefg', 'XYZbcdefg', 'XYZbcdefW', 'XYZbcefW'];
    assert.deepEqual(shares(texts, 'XYZbcefW'), ['accepted XYZbcdefg', 'accepted XYZbcdefW', 'accepted XYZbcefW']);
    assert.deepEqual(shares(texts, 'abcefW'), ['rejected abcdefg', 'accepted abcdefW', 'accepted abcefW']);
    assert.deepEqual(shares(texts, 'XYZbcdefQ'), ['accepted XYZbcdefg', 'partly XYZbcdefQ', 'rejected XYZbcdefQ']);
  });

  it('never writes a line that a later edit replaced, and rejects the two together', () => {
    const texts = ['abcde', 'aXcde', 'aYcde', 'aYcdZ'];
    assert.deepEqual(shares(texts, 'aYcdZ'), ['accepted aYcde', 'accepted aYcde', 'accepted aYcdZ']);
    assert.deepEqual(shares(texts, 'abcdZ'), ['rejected abcde', 'rejected abcde', 'accepted abcdZ']);
  });

  it('knows edits that cancel each other out, and finds a writer for typing away from every edit', () => {
    const texts = ['abcde', 'aXcde', 'abcde', 'abcdZ'];
    assert.deepEqual(shares(texts, 'abcdZ'), ['cancelled abcde', 'cancelled abcde', 'accepted abcdZ']);
    assert.deepEqual(shares(['abcdefg', 'Xbcdefg', 'XbcdefY'], 'abcQefg'), ['partly abcQefg', 'rejected abcQefg']);
  });

  it('always ends in what the user accepted, with nothing unseen on the way and nothing written by a rejected edit', () => {
    const edit = fc.record({ at: fc.nat(20), drop: fc.nat(2), add: fc.nat(2) });
    const picks = fc.infiniteStream(fc.boolean());
    const start = fc.array(fc.constantFrom('a', 'b', 'c', '', '}'), { minLength: 1, maxLength: 20 });
    const ending = fc.constantFrom('\n', '\r\n');
    fc.assert(
      fc.property(start, fc.array(edit, { minLength: 2, maxLength: 5 }), picks, ending, (first, edits, yes, end) => {
        let lines: string[] = [...first, ''];
        const texts = [lines.join(end)];
        for (const [n, { at, drop, add }] of edits.entries()) {
          const from = at % lines.length;
          const added = Array.from({ length: add }, (_, k) => `new ${n}.${k}`);
          lines = lines.toSpliced(from, Math.min(drop, lines.length - 1 - from), ...added);
          texts.push(lines.join(end));
        }
        const file = { path: '/a', name: 'a', before: texts[0], after: texts.at(-1) };
        let draft = newDraft(file);
        while (!draft.verdict) draft = (yes.next().value ? accept : reject)(file, draft, openHunks(file, draft)[0]);
        const final = textOf(file, draft);

        const divided = divide(texts, final);
        assert.equal(divided.at(-1).text, final);
        const seen = new Set([texts[0], final].flatMap((each) => each.split(/\r?\n/)));
        for (const [index, { verdict, text: now }] of divided.entries()) {
          assert.ok(now.split(/\r?\n/).every((line) => seen.has(line)));
          if (verdict === 'rejected' || verdict === 'cancelled')
            assert.equal(now, divided[index - 1]?.text ?? texts[0]);
          if (final === file.after) assert.match(verdict, /accepted|cancelled/);
          if (final.includes(`new ${index}.`)) assert.match(verdict, /accepted|partly/);
        }
      }),
      { numRuns: Number(process.env.RUNS ?? 500), seed: 16 },
    );
  });
});
