import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { readGit } from '../../src/workspace/git';
import { testEnvironment } from '../support/environment';
import { writeFiles } from '../support/folders';
import { startModel } from '../support/model-server';
import { belay, call, modelFlags, scenario } from '../support/scenario';

function repository(files) {
  const environment = testEnvironment({ files });
  const cwd = environment.roots[0].path;
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=T', '-c', 'user.email=t@example.com', ...args], { cwd });
  git('init', '-qb', 'topic');
  git('add', '.');
  git('commit', '-qm', 'first');
  return { environment, git, cwd };
}

describe('what the model is told of its surroundings', () => {
  it('is in the first request, and a change follows the cached history', async () => {
    const { environment, cwd } = repository({ a: '1' });
    const { send, model, state } = await scenario({ environment, replies: ['One.', 'Two.', 'Three.'] });
    await send('one');
    await send('two');
    writeFiles(cwd, { a: '2' });
    state.mode = 'auto';
    await send('three');
    const [first, second, third] = model.requests.map(({ messages }) => messages);
    const facts = [
      /^Date: \d{4}-\d\d-\d\d\.$/m,
      /^Mode: review/m,
      /^Git: branch topic, no uncommitted/m,
      /^Shell: bash \d/m,
    ];
    for (const fact of [...facts, /^Scratch folder: \/tmp\./m, /loopback of their own/])
      assert.match(first[0].content, fact);
    assert.equal(second.length, first.length + 2);
    assert.deepEqual(third.slice(0, second.length), second);
    const added = JSON.stringify(third.slice(second.length));
    assert.match(added, /Mode: auto.*Git: branch topic, with uncommitted/);
    assert.doesNotMatch(added, /Date|Shell/);
  });

  it("runs no program that the repository's configuration names", async () => {
    const { environment, git, cwd } = repository({ a: '1', '.gitattributes': '* filter=a=b.c\n' });
    for (const key of ['filter.a=b.c.clean', 'filter.a=b.c.process', 'core.fsmonitor']) git('config', key, 'touch ran');
    git('config', 'filter.a=b.c.required', 'true');
    fs.writeFileSync(path.join(cwd, '.git/hooks/post-index-change'), '#!/bin/sh\ntouch ran\n', { mode: 0o755 });
    fs.utimesSync(path.join(cwd, 'a'), 1, 1);
    const { send, model } = await scenario({ environment, replies: ['One.'] });
    await send('one');
    assert.match(model.requests[0].messages[0].content, /Git: branch topic, no uncommitted/);
    await readGit({ cwd, timeout: 10_000 }, 'diff', 'HEAD');
    assert.ok(!fs.existsSync(path.join(cwd, 'ran')));
  });

  it("has a failed command's variables that were kept from it, while a harmless key is passed on", async () => {
    const command = 'echo "$SORT_KEY $USE_AUTH $SORT_KEY_SECRET"; sh needs.sh';
    const model = await startModel([[call('run_command', { command })], 'Done.']);
    const env = { SORT_KEY: 'name', USE_AUTH: 'true', DEPLOY_KEY: 'plain', OTHER_TOKEN: 'plain' };
    const environment = testEnvironment({ files: { 'needs.sh': 'set -u; echo $DEPLOY_KEY' } });
    await belay(environment, ['run', '--mode', 'auto', ...modelFlags(model), 'go'], { env });
    model.close();
    const [result] = model.results();
    assert.match(result, /^name true \n/);
    assert.match(result, /environment has DEPLOY_KEY, which Belay keeps from commands/);
    assert.doesNotMatch(result, /plain|OTHER_TOKEN/);
  });
});
