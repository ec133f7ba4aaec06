import assert from 'node:assert/strict';
import fc from 'fast-check';
import { accept, newDraft, openHunks, outcomeOf, reject, typedText } from '../../../src/edits/draft';
import { remarksOn } from '../../../src/edits/remarks';
import { diffLines, spliceLines } from '../../../src/versions/hunks';

const plain = { redact: (text) => ({ text, redactions: {} }) };
const change = (before, after) => ({ path: '/f', name: 'f', before: before.join('\n'), after: after.join('\n') });
const check = (property) => fc.assert(property, { seed: 20_262, numRuns: 1000 });

function typeOn(draft, line) {
  const right = draft.right
    .split('\n')
    .map((text, at) => (at === line ? `${text} # mine` : text))
    .join('\n');
  return { ...draft, right, typed: right };
}

describe('a review of text with repeated and blank lines', () => {
  const lines = (minLength, maxLength) =>
    fc.array(fc.constantFrom('', '', '}', 'return', 'x += 1'), { minLength, maxLength });

  it('shows an insertion before blank lines as one change, and tells only of what was rejected', () => {
    const file = change(
      ['def clear():', '  echo()', '', '', 'def color():', '  "Doc."', ''],
      ['def clear(all):', '  echo()', '', '  if all:', '    wipe()', '', '', 'def color():', '  "Unwanted."', ''],
    );
    let draft = newDraft(file);
    assert.equal(openHunks(file, draft).length, 3);
    draft = typeOn(accept(file, draft, openHunks(file, draft)[0]), 3);
    assert.equal(openHunks(file, draft).length, 2);
    draft = accept(file, reject(file, draft, openHunks(file, draft)[1], 'keep it'));
    const outcome = outcomeOf(file, draft);
    assert.equal(typedText(file, draft, outcome.text), undefined);
    assert.deepEqual(remarksOn(outcome, plain), [
      'The user rejected change 3 of 3, at line 6. Their reason: keep it\n-  "Doc."\n+  "Unwanted."',
      'The user edited the proposal by hand:\n@@ -3,3 +3,3 @@\n \n-  if all:\n+  if all: # mine\n     wipe()',
    ]);
  });

  it('finds one hunk for lines that were added or removed in one place', () => {
    check(
      fc.property(lines(0, 6), lines(1, 6), lines(0, 6), (above, added, below) => {
        const short = ['old top', 'stays', ...above, ...below, 'stays too', 'old end'];
        const long = ['new top', 'stays', ...above, ...added, ...below, 'stays too', 'new end'];
        for (const [before, after] of [
          [short, long],
          [long, short],
        ]) {
          const hunks = diffLines(before, after);
          assert.equal(hunks.length, 3);
          assert.deepEqual(spliceLines(before, hunks), after);
        }
      }),
    );
  });

  it('reports what was decided, and misses typing only where it was rejected', () => {
    const part = fc.record({
      above: lines(0, 3),
      changed: lines(1, 3),
      below: lines(0, 3),
      side: fc.constantFrom('old', 'new'),
      accepted: fc.boolean(),
      typed: fc.boolean(),
    });
    check(
      fc.property(fc.array(part, { minLength: 2, maxLength: 5 }), fc.infiniteStream(fc.nat()), (parts, picks) => {
        const pick = (count) => picks.next().value % count;
        const text = (side) =>
          parts.flatMap((each, n) => [
            ...[`// ${n}`, `function f${n}(`, `  a${n},`, `) { // ${n}`],
            ...each.above,
            ...(each.side === side ? each.changed : []),
            ...each.below,
          ]);
        const file = change(text('old'), text('new'));
        const isTyped = ({ side, typed }) => typed && side === 'new';
        let draft = newDraft(file);
        for (const waiting = [...parts]; waiting.length;) {
          const index = pick(waiting.length);
          const hunk = () => openHunks(file, draft)[index];
          assert.equal(openHunks(file, draft).length, waiting.length);
          const [next] = waiting.splice(index, 1);
          if (isTyped(next)) draft = typeOn(draft, hunk().newStart + pick(hunk().lines.length));
          draft = next.accepted ? accept(file, draft, hunk()) : reject(file, draft, hunk(), 'no');
          if (!next.accepted) assert.equal(draft.reasons.at(-1).hunk, parts.indexOf(next));
          if (isTyped(next)) assert.equal(typedText(file, draft, draft.right) === undefined, next.accepted);
        }
        const outcome = outcomeOf(file, draft);
        const told = remarksOn(outcome, plain).join('\n');
        // A file that is rejected whole gets only the reasons.
        const rejected = outcome.verdict === 'rejected' ? [] : parts.filter(({ accepted }) => !accepted);
        assert.deepEqual(
          told.match(/change \d+ of \d+/g) ?? [],
          rejected.map((each) => `change ${parts.indexOf(each) + 1} of ${parts.length}`),
        );
        const byHand = told.split('by hand:')[1]?.match(/^\+.*/gm) ?? [];
        assert.deepEqual(
          byHand.map((line) => line.endsWith('# mine')),
          parts.filter((each) => each.accepted && isTyped(each)).map(() => true),
        );
        if (parts.every((each) => each.accepted || !isTyped(each)))
          assert.equal(typedText(file, draft, outcome.text), undefined);
      }),
    );
  });
});
