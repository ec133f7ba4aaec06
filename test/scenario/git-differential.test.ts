// Everyday git commands, with and without Belay. `npm run test:git` runs each on every kind of repository; otherwise
// each runs on one kind.
import assert from 'node:assert/strict';
import { need } from '../support/commands';
import { repositoryWith, TRAITS } from '../support/git-repositories';

const WHOLE = process.env.npm_lifecycle_event === 'test:git';
const EDITS = 'echo mine >> a.txt; echo mine >> "$SPECIAL"; echo new > new.txt; echo log > out.log';
const CONFLICT = '! git merge clash';

/** A command, what the user did before it, and the kind of repository on which it is most telling. */
const COMMANDS = [
  ['git status --short && git diff --stat', EDITS, 'LFS'],
  ['git log --oneline --all && git show topic', ''],
  ['git add -A', EDITS],
  ['git commit -am edits', EDITS, 'LFS'],
  ['git add a.txt && git commit --amend --no-edit', EDITS],
  ['git restore --staged .', `${EDITS}; git add -A`],
  ['git restore :/', EDITS, 'tracked hooks'],
  ['git checkout -- a.txt', EDITS],
  ['git checkout topic -- "$SPECIAL"', ''],
  ['git switch topic', '', 'editor settings'],
  ['git switch topic', EDITS],
  ['git switch -', 'git switch topic', 'a sub-folder'],
  ['git switch -c fresh', EDITS],
  ['git switch far', '', 'a worktree'],
  ['git checkout -b mine origin/far', ''],
  ['git checkout topic', '', 'MCP servers'],
  ['git checkout v1', ''],
  ['git stash', EDITS, 'editor settings'],
  ['git stash -u', EDITS, 'a pin'],
  ['git stash pop', `${EDITS}; git stash`],
  ['git stash && cat a.txt; git stash pop', EDITS, 'a pin'],
  ['git reset --hard', EDITS],
  ['git reset --hard topic', '', 'a sub-folder'],
  ['git reset --soft HEAD~', ''],
  ['git clean -fdx', EDITS],
  ['git merge --no-edit topic', '', 'LFS'],
  ['git merge clash', ''],
  ['git merge --abort', CONFLICT],
  ['git checkout --theirs a.txt && git commit -am merged', CONFLICT],
  ['git rebase topic', ''],
  ['git rebase --abort', '! git rebase clash', 'tracked hooks'],
  ['git rebase --autostash topic', EDITS],
  ['git cherry-pick topic', '', 'a pin'],
  ['git revert --no-edit HEAD', 'git switch topic'],
  ['git diff main...topic --binary | git apply --index', ''],
  ['git rm b.txt "$SPECIAL"', ''],
  ['git mv b.txt d.txt', ''],
  ['git mv src source && git commit -m moved', '', 'plain'],
  ['git branch -m topic renamed', '', 'plain'],
  ['git branch -d topic', ''],
  ['git branch -u origin/far clash', ''],
  ['git branch config && git tag -a hooks/v2 -m two && git tag -d v1', ''],
  ['git remote add upstream https://example.com/a.git', '', 'plain'],
  ['git remote rename origin github', ''],
  ['git remote remove origin', ''],
  ['git config user.name Ada && git config pull.rebase true', ''],
  ['git fetch --prune', ''],
  ['git pull --ff-only', '', 'MCP servers'],
  ['git fetch && git rebase origin/main', 'git commit --allow-empty -m mine'],
  ['git switch -c fresh && git commit --allow-empty -m mine && git push -u origin fresh', '', 'a worktree'],
  ['git submodule update --init', '', 'a submodule'],
  ['git submodule add "$URL/library.git" vendor', '', 'a submodule'],
  ['git clone "$URL/library.git" cloned', ''],
  ['git worktree add second topic', ''],
  ['git bisect start topic v1 && git bisect reset', ''],
  ['git gc --quiet', '', 'a submodule'],
];

/** Returns `same`, `asked` or `refused`. Fails on any other outcome. */
async function compare(repository, command, setup) {
  const { reset, terminal, state, run, user } = repository;
  await reset(setup);
  const code = await terminal(command);
  const expected = await state();
  await reset(setup);
  const before = await state();

  let asked = false;
  user.answer = () => ((asked = true), { kind: 'reject' });
  let result = await run(command);
  if (result.error) {
    assert.match(result.error, /^(denied|rejected)$/, result.text);
    assert.deepEqual(await state(), before, `${command} was refused, but changed something\n${result.text}`);
    if (!asked) return 'refused';
    user.answer = () => ({ kind: 'allow', scope: 'once' });
    result = await run(command);
  }
  assert.equal(result.code, code, `${command}\n${result.text}`);
  const after = await state();
  const only = (lines, other) => lines.filter((line) => !other.includes(line)).join('\n');
  const difference = `only in the terminal:\n${only(expected, after)}\nonly with Belay:\n${only(after, expected)}`;
  assert.deepEqual(after, expected, `${command}\n${result.text}\n${difference}`);
  return asked ? 'asked' : 'same';
}

/** A refusal before the command starts is thrown. */
const settled = (run) => (command) => run(command).catch((error) => ({ error: error.code, text: error.message }));

describe('git with and without Belay', function () {
  this.timeout(WHOLE ? 900_000 : 120_000);
  before(() => need('apt-get install git-lfs', 'git', 'lfs', 'version'));

  for (const overlays of [true, false]) {
    for (const trait of Object.keys(TRAITS)) {
      const sample = COMMANDS.filter(([, , telling]) => telling === trait);
      if (!WHOLE && !overlays && !['plain', 'editor settings', 'a sub-folder'].includes(trait)) continue;
      it(`ends the same or changes nothing, with ${trait}${overlays ? '' : ' and no overlay'}`, async () => {
        const repository = await repositoryWith(trait);
        if (!overlays) repository.shell.overlay = () => Promise.reject(new Error('there are no overlays'));
        const outcomes = { same: [], asked: [], refused: [] };
        for (const [command, setup] of WHOLE ? COMMANDS : sample)
          outcomes[await compare({ ...repository, run: settled(repository.run) }, command, setup)].push(command);
        if (WHOLE)
          console.log(trait, overlays, ...Object.entries(outcomes).flatMap(([name, all]) => [name, all.length]));
        if (overlays && trait !== 'a pin') assert.deepEqual(outcomes.refused, []);
        if (['plain', 'LFS', 'a submodule', 'a pin'].includes(trait)) assert.deepEqual(outcomes.asked, []);
      });
    }
  }
});
