import assert from 'node:assert/strict';
import fc from 'fast-check';
import { diffLines, spliceLines } from '../../src/versions/hunks';
import { mergeOver, mergeText } from '../../src/versions/merge';
import { tempFolder } from '../support/folders';
import { edited, gitMerge, textOf, TEXTS, triples } from '../support/merges';

describe('the three-way merge', () => {
  // Each letter is a line, and `_` a blank one. Base, one side, the other, and the result if there is one.
  for (const [title, ...texts] of [
    ['a line that both added, above one that either changed', 'abc', 'aXbc', 'aXBc', 'aXBc'],
    ['a line that both added, below one that either changed', 'abc', 'abXc', 'aBXc', 'aBXc'],
    ['the same replacement, and the line above changed', 'abc', 'aXc', 'AXc', 'AXc'],
    ['the same replacement, with a change by each beside it', 'abc', 'aXC', 'AXc', 'AXC'],
    ['one of three neighbouring replacements', 'abc', 'AXC', 'aXc', 'AXC'],
    ['an insertion that one side went on with', 'ab', 'aXb', 'aXYb', 'aXYb'],
    ['the same deletion, and the next line changed', 'abcd', 'acd', 'aCd', 'aCd'],
    ['a deletion inside a longer one', 'abcde', 'abde', 'ae', 'ae'],
    ['changes to neighbouring lines', 'abc', 'Abc', 'aBc', 'ABc'],
    ['changes to neighbours that are alike', 'aaa', 'Xaa', 'aYa', 'XYa'],
    ['the same blank line added to a run, after a change by one', 'ab__c', 'ab___c', 'Ab___c', 'Ab___c'],
    ['a shorter replacement, and a longer one beside it', 'abcd', 'Xcd', 'XYZd', 'XYZd'],
    ['a line that one deleted and the other rewrote', 'abc', 'ac', 'aBc'],
    ['a line that one deleted from a block that the other rewrote', 'abcd', 'acd', 'aBCd'],
    ['a new line that the other side has elsewhere in its rewrite', 'abcd', 'aXcd', 'PQRX'],
    ['a line that both added, on either side of a brace', 'a}b', 'aX}b', 'a}Xb'],
  ]) {
    const [base, one, other, result] = texts.map((letters) => textOf([...letters]).replaceAll('_', ''));
    it(`${result ? 'merges' : 'conflicts on'} ${title}`, () => {
      assert.deepEqual([mergeText(base, one, other).text, mergeText(base, other, one).text], [result, result]);
    });
  }

  for (const [title, base, one, other, result] of [
    ['one side converted the text', 'a\nb\n', 'a\r\nb\r\n', 'x\na\nB\n', 'x\r\na\r\nB\r\n'],
    ['one side changed one ending', 'a\nb\nc\n', 'a\r\nb\nc\n', 'a\nb\nC\n', 'a\r\nb\nC\n'],
    ['each side added a line', 'a\nb\r\n', 'a\nx\r\nb\r\n', 'a\nb\r\ny\n', 'a\nx\r\nb\r\ny\n'],
    ['lines end in CR', 'a\rb\r', 'A\rb\r', 'a\rB\r', 'A\rB\r'],
    ['one side dropped the last ending', 'a\nb\n', 'a\nb', 'A\nb\n', 'A\nb'],
  ]) {
    it(`keeps the endings where ${title}`, () => {
      assert.deepEqual([mergeText(base, one, other).text, mergeText(base, other, one).text], [result, result]);
    });
  }
});

for (const [kind, { lines, edits }] of Object.entries(TEXTS)) {
  describe(`the three-way merge, on random edits to ${kind}`, () => {
    const check = (property, numRuns = 500) => fc.assert(property, { seed: 20_261, numRuns, unbiased: true });
    const count = (text, line) => text.split('\n').filter((each) => each === line).length;

    it('makes a change that both sides made once', () => {
      const shared = fc.record({ at: fc.nat(999), drop: fc.nat(1), add: fc.constant(['shared']) });
      check(
        fc.property(lines, shared, edits, edits, (base, both, ...sides) => {
          const [wanted, current] = sides.map((own) => textOf(edited(base, [both, ...own])));
          const { text } = mergeText(textOf(base), wanted, current);
          fc.pre(text !== undefined && count(wanted, 'shared') + count(current, 'shared') === 2);
          assert.equal(count(text, 'shared'), 1);
        }),
      );
    });

    it('loses no line that a side added, and none of the wanted ones when it shows a conflict', () => {
      check(
        fc.property(lines, edits, edits, (base, ...sides) => {
          const [wanted, current] = sides.map((own, side) =>
            edited(
              base,
              own.map((edit, n) => ({ ...edit, add: edit.add.toSpliced(n, 0, `new ${side} ${n}`) })),
            ),
          );
          const { text, lost } = mergeOver(...[base, wanted, current].map(textOf));
          const kept = current.filter((_, line) => !lost.some(({ start, end }) => start <= line && line < end));
          for (const line of [...wanted, ...kept]) if (line.startsWith('new')) assert.equal(count(text, line), 1);
        }),
      );
    });

    it('gives the wanted text whichever of its hunks the current text has already', () => {
      check(
        fc.property(lines, edits, edits, fc.nat(255), (base, first, second, chosen) => {
          const [old, fresh] = [base, edited(edited(base, first), second)].map((all) => [...all, '']);
          const accepted = diffLines(old, fresh).filter((_, n) => chosen & (1 << n));
          const [from, wanted, current] = [old, fresh, spliceLines(old, accepted)].map((all) => all.join('\n'));
          assert.equal(mergeText(from, wanted, current).text, wanted);
        }),
      );
    });

    it('gives what git gives, or now and then a conflict, where git merges cleanly', () => {
      const folder = tempFolder();
      let [clean, conflicts] = [0, 0];
      check(
        fc.property(triples({ lines, edits }), (texts) => {
          const [expected, { text }] = [gitMerge(folder, ...texts), mergeText(...texts)];
          if (expected === undefined) return;
          clean++;
          if (text === undefined) conflicts++;
          else assert.equal(text, expected);
        }),
        300,
      );
      assert.ok(clean > 100 && conflicts < clean * 0.08, `${conflicts} conflicts in ${clean}`);
    });
  });
}

describe('a conflict as it is shown', () => {
  const base = 'a\nb\nc\nd\ne\n';

  it("keeps the user's other edits and line endings, and names the lines that lose", () => {
    const current = 'top\r\na\r\nmine\r\nc\r\nd\r\nE\r\n';
    assert.deepEqual(mergeOver(base, 'a\nstaged\nc\nd\ne\n', current), {
      text: 'top\r\na\r\nstaged\r\nc\r\nd\r\nE\r\n',
      lost: [{ start: 2, end: 3 }],
    });
  });

  it('agrees with the merge wherever that has no conflict, for every pair of one-line edits', () => {
    const lines = base.split('\n');
    const edits = (word) =>
      [0, 1, 2, 3, 4].flatMap((at) =>
        [lines.toSpliced(at, 1), lines.toSpliced(at, 1, word), lines.toSpliced(at, 0, word)].map((each) =>
          each.join('\n'),
        ),
      );
    for (const wanted of edits('staged')) {
      for (const current of [...edits('mine'), wanted]) {
        const [merge, shown] = [mergeText(base, wanted, current), mergeOver(base, wanted, current)];
        if (merge.kind === 'merged') assert.deepEqual(shown, { text: merge.text, lost: [] });
        else assert.deepEqual([shown.text, shown.lost.length], [wanted, 1]);
      }
    }
  });
});
