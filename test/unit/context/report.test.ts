import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base';
import { failure } from '../../../src/common/results';
import { loadO200k } from '../../../src/context/o200k';
import { pathsIn } from '../../../src/context/pins';
import { explain, stepsOf } from '../../../src/context/report/replay';
import { Log } from '../../../src/store/log';
import { assertValid, conversation, exposure, isExtension, text, wholeText } from '../../support/conversation';
import { testEnvironment } from '../../support/environment';
import { ASSETS, REPOSITORY } from '../../support/folders';
import { sourceFile } from '../../support/simulation';

const reference = (value) => countTokens(value, { disallowedSpecial: new Set() });

describe('counting tokens', () => {
  it('agrees with gpt-tokenizer', () => {
    const count = loadO200k(ASSETS);
    const samples = [
      fs.readFileSync(path.join(REPOSITORY, 'package.json'), 'utf8'),
      sourceFile(1, 99),
      "<|endoftext|> I'll 😀 Привет",
    ];
    for (const sample of samples) assert.equal(count(sample), reference(sample));
    const texts = fc.oneof(fc.string({ maxLength: 150 }), fc.string({ unit: 'grapheme-composite' }));
    fc.assert(
      fc.property(texts, (value) => count(value) === reference(value)),
      { seed: 1, numRuns: 500 },
    );
    assert.equal(count('a'.repeat(96_000)), 12_000);
  });
});

describe('the report', () => {
  const size = fc.oneof(fc.integer({ min: 1, max: 60 }), fc.integer({ min: 60, max: 500 }));
  const call = fc.record({
    tool: fc.constantFrom('read', 'read', 'pass', 'fail', 'write', 'refused'),
    file: fc.nat(5),
    size,
  });
  const move = fc.oneof(
    {
      weight: 8,
      arbitrary: fc.record({
        kind: fc.constant('calls'),
        calls: fc.array(call, { minLength: 1, maxLength: 4 }),
        usage: fc.constantFrom(0, 0, 1.2, 0.9),
      }),
    },
    { weight: 3, arbitrary: fc.record({ kind: fc.constantFrom('say', 'attach', 'answer'), size }) },
    {
      weight: 3,
      arbitrary: fc.record({ kind: fc.constantFrom('notice', 'pin', 'unpin', 'rewind', 'reopen', 'tool', 'go on') }),
    },
    fc.record({ kind: fc.constant('window'), window: fc.constantFrom(4096, 8192, 32_000) }),
  );

  it('is the request that was sent, at every step of any conversation', async () => {
    const property = fc.asyncProperty(
      fc.array(move, { minLength: 10, maxLength: 30 }),
      fc.boolean(),
      async (moves, summarises) => {
        const chat = conversation({ window: 8192, summary: summarises ? 'It went on. '.repeat(300) : undefined });
        const turns = [chat.say('Start 开始')];
        let request = 'Start 开始';
        const sent = [];
        for (const [index, move] of moves.entries()) {
          const content = (lines) => sourceFile(index, lines, '\ud83d');
          if (move.kind === 'calls' || move.kind === 'answer') {
            const built = await chat.build();
            assertValid(built.request);
            assert.ok(built.tokens + built.request.maxOutputTokens <= chat.window);
            assert.ok(wholeText(built.request).includes(request));
            sent.push(structuredClone(built));
            const actions = (move.calls ?? []).map(({ tool, file, size }) => {
              if (tool === 'read' || tool === 'write') return chat[tool](`f${file}.js`, content(size));
              const action = chat.run(`t${file}`, content(size), tool === 'fail' ? 1 : 0);
              return tool === 'refused' ? { ...action, result: failure('rejected', 'No.') } : action;
            });
            const usage = move.usage
              ? { input: chat.events('context_built').at(-1).tokens * move.usage, output: 1 }
              : undefined;
            await chat.reply(move.calls ? '' : content(move.size), actions, { usage });
          } else if (move.kind === 'say') turns.push(chat.say((request = `Task ${index}`)));
          else if (move.kind === 'attach') turns.push(chat.say((request = `See ${index}`), text(content(move.size))));
          else if (move.kind === 'go on') chat.say();
          else if (move.kind === 'notice')
            chat.log.append({ type: 'notice', to: 'model', text: `Job ${index} ended.` });
          else if (move.kind === 'pin') chat.log.append({ type: 'pinned', id: 'p', text: `Rule ${index}` });
          else if (move.kind === 'unpin') chat.log.append({ type: 'unpinned', id: 'p' });
          else if (move.kind === 'tool') chat.exposures = [...chat.exposures, exposure(`m${index}`)];
          else if (move.kind === 'window') chat.window = move.window;
          else if (move.kind === 'reopen') chat.reopen();
          else {
            chat.log.append({ type: 'rewound', toSeq: turns.pop().seq });
            turns.push(chat.say((request = `Instead ${index}`)));
          }
        }
        await chat.close();

        const log = new Log(chat.log.folder);
        const plain = (value) => JSON.parse(JSON.stringify(value));
        sent.forEach(({ request, tokens }, index) => {
          const { report, request: again, pieces } = explain(chat.host, log, index + 1);
          assert.deepEqual(plain(again), plain(request));
          assert.deepEqual(
            [report.totalTokens, report.items.reduce((sum, item) => sum + item.tokens, 0)],
            [tokens, tokens],
          );
          assert.equal(new Set(report.items.map(({ id }) => id)).size, report.items.length);
          const messages = pieces.filter((piece) => piece.sent?.role);
          assert.deepEqual(new Set(messages.map((piece) => piece.sent)), new Set(again.messages));
          for (const { item, sent, entry } of pieces) {
            assert.equal(item.tokens > 0, sent !== undefined, item.source);
            if (item.verdict === 'kept' && entry)
              assert.equal(wholeText({ messages: [sent] }), wholeText({ messages: [entry.original] }).toWellFormed());
            assert.ok(item.reason);
          }
          if (index) assert.equal(report.changes.brokeAt === undefined, isExtension(request, sent[index - 1].request));
        });
      },
    );
    await fc.assert(property, { seed: 5, numRuns: 15 });
  });

  it('says what changed and where the cache prefix broke, and marks each shrink', async () => {
    const chat = conversation({ window: 8192 });
    chat.say('Go');
    for (let n = 0; n < 9; n++) {
      await chat.build();
      await chat.reply('', [chat.read(`f${n}.js`, sourceFile(n, 80))]);
    }
    const { step, shrunkFrom, tokens } = stepsOf(chat.log.events).find((mark) => mark.shrunkFrom);
    assert.ok(shrunkFrom > 7168 && tokens < 4000);
    const { changes } = chat.explain(step).report;
    assert.equal(changes.brokeAt, 'read_file f0.js');
    assert.deepEqual([changes.added.length, changes.changed[0].from], [2, 'kept']);
    assert.equal(chat.explain(step - 1).report.changes.cachedTokens, chat.explain(step - 2).report.totalTokens);
    assert.deepEqual([chat.find('f0.js', step - 1).status, chat.find('f8.js', step).status], ['full', 'never']);

    chat.exposures.unshift(exposure('a_new_tool'));
    await chat.build();
    assert.equal(chat.explain().report.changes.brokeAt, 'Tool a_new_tool');
    await chat.close();
  });

  it('tells a file that was read in parts, or only named, from one sent whole', async () => {
    const chat = conversation();
    const part = (from, to) => {
      const action = chat.read('src/a.js', 'first\n  second');
      Object.assign(action.result.facts, { from, to, lines: 4 });
      return action;
    };
    chat.say('See src/b.js', text('@docs/c.md\n1\tAll'), text('@docs/d.md:1-1\n1\tSome\n[Lines 1-1 of 9.]'));
    await chat.reply('', [part(1, 2)]);
    await chat.build();
    const queries = ['a.js', 'src\\A.js', 'b.js', 'c.md', 'd.md', 'FIRST second', '(nothing*'];
    assert.deepEqual(
      queries.map((query) => chat.find(query).status),
      ['part', 'part', 'never', 'full', 'part', 'full', 'never'],
    );
    await chat.reply('', [part(3, 4)]);
    await chat.build();
    assert.equal(chat.find('./src/a.js').status, 'full');
    await chat.close();
  });

  it('takes a path however it is written, and tells namesakes, folders and phrases apart', async () => {
    const chat = conversation({ files: { Makefile: '', 'my docs/a b.md': '', 'lib/x.js': '' } });
    chat.log.append({ type: 'pinned', id: 'p', text: 'lib', file: path.join(chat.folder, 'lib') });
    chat.say('See Makefile, my docs/a b.md and user.name over TCP/IP');
    const partial = chat.read('src/b/index.js', 'two');
    partial.result.facts.lines = 9;
    await chat.reply('', [chat.read('src/a/index.js', 'one café'), partial]);
    await chat.build();
    const absolute = path.join(chat.folder, 'src/a/index.js');
    for (const [status, ...queries] of [
      ['full', absolute, '@src/a/index.js', 'src/a/index.js:2:7', '`a/index.js`', 'src/a/'],
      ['full', '"one cafe\u0301"', 'user.name', 'TCP/IP'],
      ['part', 'index.js', 'src/', 'lib'],
      ['never', 'Makefile', 'my docs/a b.md', 'my docs/'],
    ]) {
      for (const query of queries) assert.equal(chat.find(query).status, status, query);
    }
    assert.match(chat.find('index.js').answer, /^src\/b\/index.js: Sent in part.*\nsrc\/a\/index.js: Sent in full/);
    await chat.close();
  });

  it('makes the same request from a log of the first format', () => {
    const log = new Log(path.join(import.meta.dirname, 'fixtures/conversation-v1'));
    const { request, report } = explain({ assets: ASSETS, roots: [{ name: 'shop', path: '/home/dev/shop' }] }, log);
    assert.deepEqual(log.damage, []);
    const snapshot = JSON.parse(fs.readFileSync(path.join(import.meta.dirname, 'snapshots/request-v1.json'), 'utf8'));
    assert.deepEqual(request, snapshot);
    assert.equal(
      report.items.reduce((sum, item) => sum + item.tokens, 0),
      report.totalTokens,
    );
  });
});

describe('the paths that a pin could make read-only', () => {
  it('are those in its text that exist in the workspace', () => {
    const { roots } = testEnvironment({
      files: {
        'migrations/1.sql': '',
        'test/a.js': '',
        'my notes/a': '',
        'LICENSE.md': '',
        'app/(shop)/[id].tsx': '',
        '文档/a': '',
      },
    });
    const found = (words) => pathsIn({ id: 'p', text: words }, roots).map((file) => path.relative(roots[0].path, file));
    assert.deepEqual(found('Never touch migrations/. And test well, e.g. and/or ../ or /etc/passwd.'), ['migrations']);
    assert.deepEqual(found('不要修改migrations/目录和LICENSE.md。'), ['migrations', 'LICENSE.md']);
    assert.deepEqual(found('Leave `my notes` and test/** alone'), ['my notes', 'test']);
    assert.deepEqual(found("Don't touch 'my notes' (or migrations\\)"), ['my notes', 'migrations']);
    assert.deepEqual(found('Leave app/(shop)/[id].tsx alone.'), [path.join('app', '(shop)', '[id].tsx')]);
    assert.deepEqual(found('不要修改文档/里的文件'), ['文档']);
    assert.deepEqual(found('my notes'), ['my notes']);
  });
});
