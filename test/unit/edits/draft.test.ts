import assert from 'node:assert/strict';
import path from 'node:path';
import { accept, newDraft, openHunks, outcomeOf, reject, reopen, typedText } from '../../../src/edits/draft';
import { draftStore, handEditFile } from '../../../src/edits/draft-store';
import { reasonsOn, remarksOn } from '../../../src/edits/remarks';
import { openBlobs } from '../../../src/store/blobs';
import { tempFolder } from '../../support/folders';

const change = (before, after, from?) => ({ path: '/f', name: 'f', before, after, from });
const plain = { redact: (text) => ({ text, redactions: {} }) };

describe('a file under review', () => {
  const file = change('a\r\n-\r\nb\n-\r\nc', 'A\r\n-\r\nB\n-\r\nC');

  it('reports the rejected hunk with its reason, and the hand edit', () => {
    let draft = newDraft(file);
    draft = accept(file, draft, openHunks(file, draft)[0]);
    draft = reject(file, draft, openHunks(file, draft)[0], 'b is public');
    const outcome = outcomeOf(file, accept(file, { ...draft, right: draft.right.replace('C', 'mine') }));
    assert.equal(outcome.text, 'A\r\n-\r\nb\n-\r\nmine');
    const [rejected, byHand, ...others] = remarksOn(outcome, plain);
    assert.equal(rejected, 'The user rejected change 2 of 3, at line 3. Their reason: b is public\n-b\n+B');
    assert.match(byHand, /by hand:\n@@ -4,2 \+4,2 @@\n -\n-C\n.*\n\+mine/);
    assert.deepEqual(others, []);
  });

  it("takes the editor's own revert arrow as a rejection, and not as a decision on the file", () => {
    const reverted = { ...newDraft(file), right: 'A\n-\nb\n-\nc' };
    assert.equal(reverted.verdict, undefined);
    const remarks = remarksOn(outcomeOf(file, accept(file, reverted)), plain);
    assert.deepEqual(
      remarks.map((remark) => remark.slice(0, 31)),
      ['The user rejected change 2 of 3', 'The user rejected change 3 of 3'],
    );
  });

  it('keeps rejections when acceptances are taken back', () => {
    const rejected = reject(file, newDraft(file), openHunks(file, newDraft(file))[0]);
    assert.equal(openHunks(file, reopen(file, accept(file, rejected))).length, 2);
  });

  it('decides a new, a deleted and a renamed file as a whole, and can change its mind', () => {
    for (const whole of [change(undefined, ''), change('x', undefined), change('x', 'x', '/old')]) {
      const [yes, no] = [accept(whole, newDraft(whole)), reject(whole, newDraft(whole))];
      const outcomes = [yes, accept(whole, no), no, reject(whole, yes)].map((draft) => outcomeOf(whole, draft));
      assert.deepEqual(
        outcomes.map(({ verdict }) => verdict),
        ['accepted', 'accepted', 'rejected', 'rejected'],
      );
      assert.deepEqual(
        outcomes.map(({ text }) => text),
        [whole.after, whole.after, whole.before, whole.before],
      );
    }
  });

  it('keeps a CR inside a line through a partial acceptance', () => {
    const odd = change('a\rb\n-\nc\n', 'A\rb\n-\nC\n');
    const draft = reject(odd, newDraft(odd), openHunks(odd, newDraft(odd))[1]);
    assert.equal(outcomeOf(odd, accept(odd, draft)).text, 'A\rb\n-\nc\n');
  });

  it('shows a rewritten block as one hunk, though it keeps a blank line', () => {
    const block = change('a\nb\n\nc\nd\n', 'A\nB\n\nC\nD\n');
    assert.equal(openHunks(block, newDraft(block)).length, 1);
  });

  it('keeps typing through a rejection, and misses it only where it is not applied', () => {
    const typing = (text) => ({ ...newDraft(file), right: text, typed: text });
    const rejected = reject(file, typing('A\n-\nB\n-\nmine'));
    const mine = 'a\r\n-\r\nb\n-\r\nmine';
    assert.equal(typedText(file, rejected), mine);
    assert.equal(typedText(file, accept(file, rejected), file.after), mine);
    assert.equal(typedText(file, rejected, 'A\r\n-\r\nb\n-\r\nmine'), undefined);
    assert.equal(typedText(file, typing('a\n-\nB\n-\nC')), undefined, 'reverting a hunk is no hand edit');
    assert.equal(typedText(change(undefined, 'new\n'), typing('new\nmine\n')), 'new\nmine\n');
  });

  it('places the reasons for a proposal that is rejected whole, and gives a general one once', () => {
    const other = { ...change('x', 'y'), name: 'g' };
    const first = reject(file, newDraft(file), openHunks(file, newDraft(file))[1], 'b is public');
    const second = reject(other, newDraft(other), undefined, 'generated');
    const outcomes = [
      outcomeOf(file, reject(file, first, undefined, 'start over')),
      outcomeOf(other, reject(other, second, undefined, 'start over')),
    ];
    assert.equal(reasonsOn(outcomes), 'f:3: b is public / start over / g: generated');
  });

  it('stores typing with its draft, and opens the first list of hand edits', () => {
    const store = draftStore(tempFolder(), 'r1', openBlobs(tempFolder()));
    const drafts = [{ ...newDraft(file), typed: 'mine' }];
    store.write(drafts);
    assert.deepEqual(store.read(), drafts);
    assert.deepEqual(handEditFile(path.join(import.meta.dirname, 'fixtures/hand-edits-v1')).read(), [
      { path: '/project/f', name: 'f', before: 'ab'.repeat(32), after: 'cd'.repeat(32), at: 1 },
    ]);
  });

  it('opens the first stored format, for its own request only', () => {
    const snapshots = openBlobs(tempFolder());
    for (const text of ['left', 'right']) snapshots.put(text);
    const folder = path.join(import.meta.dirname, 'fixtures/review-v1');
    const expected = [{ left: 'left', right: 'right', verdict: 'accepted', reasons: [{ hunk: 0, text: 'no' }] }];
    assert.deepEqual(draftStore(folder, 'r1', snapshots).read(), expected);
    assert.equal(draftStore(folder, 'r2', snapshots).read(), undefined);
  });
});
