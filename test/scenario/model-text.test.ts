// All that a model can be told, as files in test/snapshots, so that a nudge shows up in review.
// To update them: npm run snapshots
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { REPOSITORY } from '../support/folders';
import { scenario } from '../support/scenario';
import { phrasesIn, wordingByFile } from '../support/wording';

const ADVICE =
  /\b(you (should|must|need to|may want|might|could)|please|consider|make sure|be sure|remember to|don't forget|try (to|again|using)|it is (best|better)|recommended|prefer)\b/i;

function assertSnapshot(name, lines) {
  const file = path.join(REPOSITORY, 'test/snapshots', name);
  const text = `${lines.join('\n')}\n`;
  if (process.env.npm_lifecycle_event === 'snapshots') fs.writeFileSync(file, text);
  const [then, now] = [fs.readFileSync(file, 'utf8'), text].map((all) => all.split(/\r?\n/));
  if (then.join('\n') === now.join('\n')) return;
  const only = (sign, these, others) => these.filter((line) => !others.includes(line)).map((line) => `${sign} ${line}`);
  const changes = [...only('-', then, now), ...only('+', now, then)].join('\n') || '(lines have moved)';
  assert.fail(`${name} differs. If this is meant, run "npm run snapshots" and commit the result.\n${changes}`);
}

describe('model-facing text', () => {
  it('is as in the snapshot of a first request, and of every tool, deferred or not', async () => {
    // No call is made, so the editor's servers need only be there.
    const s = await scenario({
      replies: ['Hi.'],
      language: {},
      settings: {
        'belay.context.repoMapTokens': 0,
        'belay.skills.folders': [],
        'belay.customizations.disabled': ['~'],
      },
    });
    await s.send('Hello');
    const steady = (text) =>
      text
        .replaceAll(s.folder, '/workspace')
        .replace(/^Date: .*/m, 'Date: 2026-01-01.')
        .replace(/Shell: bash [\d.]+\d/, 'Shell: bash 5.2')
        .replace(/Platform: \w+/, 'Platform: Linux')
        .replace('PowerShell', 'sandboxed bash');
    const messages = s.model.requests[0].messages.map(({ role, content }) => `## ${role}\n${steady(content)}\n`);
    const tools = (await s.runtime.exposures())
      .sort((a, b) => (a.tool.id < b.tool.id ? -1 : 1))
      .map(
        ({ tool, state }) =>
          `## ${tool.id} (${state})\n${steady(tool.description)}\n${JSON.stringify(tool.schema, null, 1)}\n`,
      );
    assertSnapshot('request.txt', [...messages, ...tools]);
    assert.doesNotMatch([...messages, ...tools].join('\n'), ADVICE);
  });

  it('is as in the snapshot of the fixed wording of results, refusals and notices', () => {
    const wording = wordingByFile();
    assertSnapshot(
      'wording.txt',
      wording.flatMap(([file, phrases]) => [`## ${file}`, ...phrases.map((phrase) => phrase.trim()), '']),
    );
    const spoken = wording.filter(([file]) =>
      /^src\/(edits|host|policy|runtime|skills|state|tools|workspace)\//.test(file),
    );
    assert.deepEqual(
      spoken.flatMap(([, phrases]) => phrases.filter((phrase) => ADVICE.test(phrase))),
      [],
    );
  });

  it('is found in strings and templates, but not in names, types or translated text', () => {
    const code = [
      "import { a } from './a b';",
      "type Mode = 'not text';",
      "failure('not_found', `${name} is ${gone ? 'now gone' : 'x'}.\\nDone`);",
      "show(t('For the user'), 'Deleted');",
    ];
    assert.deepEqual(phrasesIn(code.join('\n')), ['{} is {}.\\nDone', 'now gone', 'Deleted']);
  });
});
