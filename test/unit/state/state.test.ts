import assert from 'node:assert/strict';
import fs from 'node:fs';
import MarkdownIt from 'markdown-it';
import { reviseMemory } from '../../../src/conversation/state';
import { createRedactor } from '../../../src/policy/redactor';
import { conversationMemory, workspaceMemory } from '../../../src/state/memory';
import { escaped, rewriteLinks, scan } from '../../../src/state/report/markdown';
import { codeBlock } from '../../../src/state/report/render';
import { stateOf } from '../../../src/state/state';
import { createLog } from '../../../src/store/conversations';
import { workspaceHome } from '../../../src/store/home';
import { diskWorkspace } from '../../../src/workspace/disk';
import { testEnvironment } from '../../support/environment';
import { writeFiles } from '../../support/folders';
import { token } from '../../support/secrets';

describe('stored state', () => {
  it("reads the workspace's memory of format 1, and reuses none of its ids", () => {
    const environment = testEnvironment();
    const stored = fs.readFileSync(new URL('fixtures/memory-v1.json', import.meta.url), 'utf8');
    writeFiles(workspaceHome(environment), { 'memory.json': stored });
    const memory = workspaceMemory(environment);
    assert.deepEqual(memory.list(), [{ id: 'w2', kind: 'decision', text: 'Releases are tagged by CI.' }]);
    assert.equal(memory.nextId(), 'w4');
  });

  it("is rewound with the messages, apart from the user's own edits and deletions", async () => {
    const environment = testEnvironment();
    const host = {
      ...environment,
      redactor: createRedactor({ ...environment, workspace: diskWorkspace(environment) }),
    };
    const log = createLog(environment);
    const remember = (id) => conversationMemory(log, 'model').put(id, { id, kind: 'fact', text: 'old' });
    ['m1', 'm2'].forEach(remember);
    const { seq } = log.append({ type: 'turn_started', turn: 1, mode: 'review' });
    remember('m3');
    log.append({ type: 'goals_changed', set: [{ node: { id: 'g', title: 'G', status: 'open' } }], removed: [] });
    const secret = token(['gh', 'p_'], 36);
    for (const change of [{ id: 'm1' }, { id: 'm2', text: `new ${secret}` }, { id: 'm3', text: 'new' }]) {
      assert.equal(await reviseMemory(host, log, change), true);
    }
    assert.equal(await reviseMemory(host, log, { id: 'm1', text: 'gone' }), false);
    assert.equal(stateOf(log.events).goals.length, 1);

    log.append({ type: 'rewound', toSeq: seq });
    const { memory, goals } = stateOf(log.events);
    assert.deepEqual([memory.map(({ id, text }) => id + text.slice(0, 3)), goals], [['m2new'], []]);
    assert.ok(!JSON.stringify(log.events).includes(secret));
    log.close();
  });
});

describe("a report's Markdown", () => {
  const block = (text) => ({ id: 't', type: 'text', text });
  const targets = (text) => scan(block(text)).links.map(({ target }) => JSON.parse(JSON.stringify(target)));

  it('has references in every form of link, and none in code', () => {
    const text = '[a](<my file.ts#L2>) [b](x%20y.ts:3-4) [c][d] `[e](no)`\n\n    [f](no)\n\n[d]: doc.md#part';
    assert.deepEqual(targets(text), [
      { kind: 'file', path: 'my file.ts', lines: { from: 2, to: 2 } },
      { kind: 'file', path: 'x y.ts', lines: { from: 3, to: 4 } },
      { kind: 'file', path: 'doc.md', fragment: 'part' },
    ]);
  });

  it('takes no image for a web link, however it is written', () => {
    for (const text of ['![a](https://x.test/i)', '[![a](https://x.test/i)](#b)', '![a][i]\n\n[i]: https://x.test/i']) {
      assert.deepEqual(targets(text).at(-1), { kind: 'file', path: 'https://x.test/i' }, text);
    }
  });

  it('rewrites links and nothing else', () => {
    const marked = rewriteLinks(
      block('😀 [*a*](b "t") [![i](c)](d) `[a](b)`'),
      ({ label, url }) => `<${label}|${url}>`,
    );
    assert.equal(marked, '😀 <*a*|b> <<i|c>|d> `[a](b)`');
  });

  it('shows data as it is', () => {
    const parser = new MarkdownIt({ html: true });
    for (const text of ['a_b_c _x_ __y__', '2*3*4', '<b>&amp; & [x](y)', '`a` ~~b~~ C:\\*', '$1 and $2']) {
      assert.equal(parser.renderInline(escaped(text)), parser.utils.escapeHtml(text));
    }
    assert.equal(parser.parse(codeBlock('a\n```\nb', 'x.md'), {})[0].content, 'a\n```\nb\n');
  });

  it('survives deep nesting', () => {
    assert.deepEqual(targets(`${'>'.repeat(5_000)} [a](b)`), [{ kind: 'file', path: 'b' }]);
  });
});
