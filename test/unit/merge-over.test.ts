import assert from 'node:assert/strict';
import { mergeOver, mergeText } from '../../src/versions/merge';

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
