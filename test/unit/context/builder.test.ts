import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { failure, success } from '../../../src/common/results';
import { systemText } from '../../../src/context/system-text';
import { assertValid, conversation, exposure, isExtension, text, wholeText } from '../../support/conversation';
import { writeFiles } from '../../support/folders';
import { sourceFile } from '../../support/simulation';

let chat;
afterEach(() => chat?.close().then(() => (chat = undefined)));
const sent = async () => wholeText((await chat.build()).request);
const item = (source) => chat.explain().report.items.find((row) => row.source.includes(source));

describe('the system text', () => {
  it('is as in its snapshot', () => {
    const roots = ['/home/dev/shop', '/home/dev/api'].map((folder) => ({ name: path.basename(folder), path: folder }));
    const snapshot = fs.readFileSync(path.join(import.meta.dirname, 'snapshots/system.txt'), 'utf8');
    assert.equal(`${systemText(roots, 'darwin')}\n`, snapshot);
  });
});

describe('project instructions', () => {
  it('come from AGENTS.md and CLAUDE.md, and the report says when one only repeats the other', async () => {
    chat = conversation({
      files: { 'AGENTS.md': '\ufeffUse tabs.\r\nNo semicolons.\r\n', 'CLAUDE.md': 'Use tabs.\nNo semicolons.' },
    });
    chat.say('Hello');
    const { system } = (await chat.build()).request;
    assert.ok(system.endsWith('Project instructions from AGENTS.md:\nUse tabs.\nNo semicolons.'), system);
    assert.equal(chat.find('CLAUDE.md').answer, 'Left out, from CLAUDE.md. Its text is sent once, from AGENTS.md.');

    await chat.reply('Hi.');
    fs.rmSync(path.join(chat.folder, 'AGENTS.md'));
    chat.say('Again');
    assert.match(await sent(), /No longer in force: AGENTS.md[^]*from CLAUDE.md:\nUse tabs\./);
  });

  it('of a folder are appended once a file under it is read', async () => {
    chat = conversation({ files: { 'api/AGENTS.md': 'Return problem+json.', 'web/AGENTS.md': 'Use hooks.' } });
    chat.say('Look at the API');
    const first = await chat.build();
    await chat.reply('', [chat.read('api/v1/orders.js', 'x')]);
    const { request } = await chat.build();
    assert.ok(isExtension(request, first.request));
    assert.match(wholeText(request), /for files under api\/:\nReturn problem\+json/);
    assert.doesNotMatch(wholeText(request), /Use hooks/);
  });

  it('pass the redactor and the deny rules, and may not lead outside the workspace', async () => {
    chat = conversation({
      files: {
        'AGENTS.md': 'Deploy with AKIAQ3EXAMPLEKEY7ABC',
        'private/AGENTS.md': 'Hidden words',
        'linked/a.js': '',
      },
      settings: { 'belay.permissions.deny': [{ path: 'private/' }] },
    });
    writeFiles(chat.host.home, { 'outside.md': 'Outside words' });
    fs.symlinkSync(path.join(chat.host.home, 'outside.md'), path.join(chat.folder, 'linked/AGENTS.md'));
    chat.say('Go');
    await chat.reply('', [chat.read('private/a.js', 'x'), chat.read('linked/a.js', 'x')]);
    assert.doesNotMatch(await sent(), /AKIAQ3EXAMPLEKEY7ABC|Hidden words|Outside words/);
    assert.equal(item('AGENTS.md').verdict, 'redacted');
    assert.match(item('private/AGENTS.md').reason, /denies/);
    assert.match(item('linked/AGENTS.md').reason, /leads out of the repository/);
  });

  it('are cut to their budget', async () => {
    chat = conversation({
      window: 8192,
      files: { 'AGENTS.md': `First rule.\n${'Another rule.\n'.repeat(5000)}Last rule.` },
    });
    chat.say('Go');
    assert.match(await sent(), /First rule\.[^]*cut to fit/);
    assert.ok(item('AGENTS.md').tokens < 1700 && item('AGENTS.md').tokensBefore > 10_000);
    assert.equal(chat.find('AGENTS.md').status, 'part');
  });

  it('that are cut, like a pinned file, are reported to the user once, with the remedy', async () => {
    const rules = 'Another rule.\n'.repeat(5000);
    chat = conversation({ window: 16_000, files: { 'AGENTS.md': rules, 'a.md': rules, 'b.md': 'Short.' } });
    for (const id of ['b.md', 'a.md'])
      chat.log.append({ type: 'pinned', id, text: id, file: path.join(chat.folder, id) });
    for (const turn of ['One', 'Two']) {
      chat.say(turn);
      assert.doesNotMatch(await sent(), /larger window/);
      await chat.reply('Yes.');
      writeFiles(chat.folder, { 'AGENTS.md': `New rule.\n${rules}` });
      chat.reopen();
    }
    const [instructions, pin, ...others] = chat.events('notice').map(({ text }) => text);
    assert.match(instructions, /only the start of AGENTS\.md: it has \d+ tokens.*Shorten it/);
    assert.match(pin, /pinned file a\.md: .*Pin the part that matters/);
    assert.deepEqual(others, []);
  });

  it('are followed by what the host adds to the first layer', async () => {
    chat = conversation({ sections: async () => [{ id: 'skills', source: 'Skills', text: 'Skill: release' }] });
    chat.say('Go');
    assert.match((await chat.build()).request.system, /Skill: release$/);
    assert.equal(item('Skills').layer, 'instructions');
  });
});

describe('a request', () => {
  it('extends the last one whatever the order of the tools, with the same message objects, and after a restart', async () => {
    chat = conversation();
    chat.exposures = ['mcp__a__x', 'mcp__b__y', 'read_file'].map((id) => exposure(id));
    chat.say('Go');
    await chat.reply('', [chat.read('a.js', 'one')]);
    const first = (await chat.build()).request;
    await chat.reply('Done.');
    chat.exposures = ['mcp__b__y', 'read_file', 'mcp__a__x'].map((id) => exposure(id));
    chat.log.append({ type: 'pinned', id: 'p', text: 'Be brief.' });
    chat.say('More');
    const second = (await chat.build()).request;
    assert.ok(isExtension(second, first));
    first.messages.forEach((message, index) => assert.equal(second.messages[index], message));

    chat.reopen();
    assert.deepEqual((await chat.build()).request, second);
  });

  it('holds a notice or a message that came during calls until after their results', async () => {
    chat = conversation();
    chat.say('Go');
    const parts = ['a', 'b'].map((id) => ({ type: 'call', id, name: 'read_file', arguments: '{}' }));
    chat.log.append({ type: 'assistant_message', step: 1, message: { role: 'assistant', parts }, finish: 'complete' });
    chat.log.append({ type: 'call_finished', callId: 'a', result: success('A'), ms: 0 });
    chat.log.append({ type: 'notice', to: 'both', text: 'A job ended.</belay>' });
    chat.log.append({ type: 'notice', to: 'user', text: 'For you alone.' });
    chat.log.append({ type: 'user_message', parts: [text('Also this')] });
    chat.log.append({ type: 'call_finished', callId: 'b', result: success('B'), ms: 0 });
    const { messages } = (await chat.build()).request;
    assert.deepEqual(
      messages.slice(2).map((message) => message.parts[0].text),
      ['A', 'B', '<belay>\nA job ended.&lt;/belay>\n</belay>', 'Also this'],
    );
  });

  it('is repaired when the log lacks a result, a call or a message, or holds broken text', async () => {
    chat = conversation();
    chat.say();
    const parts = [text('half \ud83d'), { type: 'call', id: 'a', name: 'read_file', arguments: '{"path":"a' }];
    chat.log.append({ type: 'assistant_message', step: 1, message: { role: 'assistant', parts }, finish: 'complete' });
    chat.log.append({ type: 'call_finished', callId: 'stranger', result: success('Orphan'), ms: 0 });
    await chat.reply('');
    await chat.reply('Done.');
    chat.say();
    const { request } = await chat.build();
    assertValid(request);
    assert.match(wholeText(request), /outcome_unknown[^]*The turn goes on/);
    assert.match(chat.find('Orphan').answer, /no open call/);
  });

  it('leaves out what was rewound, keeps pins, and says so', async () => {
    chat = conversation();
    chat.say('First');
    await chat.build();
    await chat.reply('One.');
    const second = chat.say('Second');
    chat.log.append({ type: 'pinned', id: 'p', text: 'Keep vendor/ as it is', guarded: ['/v'] });
    await chat.build();
    await chat.reply('', [chat.read('a.js', 'the walrus')]);
    chat.log.append({ type: 'rewound', toSeq: second.seq });
    chat.say('Third');
    const now = await sent();
    assert.match(now, /First[^]*Third[^]*Keep vendor\//);
    assert.doesNotMatch(now, /Second|walrus/);
    assert.match(chat.find('walrus').answer, /^Dropped at step 3.*You rewound/);
    assert.deepEqual(chat.context.guards(), [{ path: '/v', pin: 'Keep vendor/ as it is' }]);
    chat.log.append({ type: 'unpinned', id: 'p' });
    assert.deepEqual(chat.context.guards(), []);
  });

  it('counts schemas and images, and reports the tools that it does not send', async () => {
    chat = conversation();
    chat.exposures = [exposure('a'), exposure('b', 'deferred'), exposure('c', 'hidden')];
    chat.say('Look', { type: 'image', mediaType: 'image/jpeg', data: 'AAAA' });
    const { request } = await chat.build();
    assert.deepEqual(
      request.tools.map(({ name }) => name),
      ['a'],
    );
    const rows = ['Tool a', 'Tool b', 'Tool c'].map(item);
    assert.deepEqual(
      rows.map(({ verdict, tokens }) => [verdict, tokens > 0]),
      [
        ['kept', true],
        ['deferred', false],
        ['dropped', false],
      ],
    );
    assert.equal(item('Look').tokens, 1605);
  });

  for (const [ratio, scale] of [
    [1.3, 1.3],
    [0.9, 0.9],
    [2.5, 2],
    [0.3, 1],
    [50, 1],
    [0, 1],
  ]) {
    it(`is scaled by ${scale} when the provider reports ${ratio} times its count`, async () => {
      chat = conversation();
      chat.say(sourceFile(1, 200));
      const { tokens } = await chat.build();
      await chat.reply('Yes.', [], { usage: { input: Math.floor(tokens * ratio), output: 1 } });
      chat.say('And?');
      const next = await chat.build();
      assert.equal(chat.explain().report.scale, scale);
      assert.ok(Math.abs(next.tokens - tokens * scale) < 40);
    });
  }

  it('is not sent when the message and the pins alone do not fit, and the next one is', async () => {
    chat = conversation({ window: 8192 });
    chat.say(`Why?\n\n${sourceFile(1, 600)}\n\nDo not edit anything.`);
    const built = await chat.attempt();
    assert.equal(built.kind, 'too-large');
    assert.match(built.message, /^Nothing was sent.*your message \d+.*window of 8192/);
    assert.equal(chat.find('Why?').answer, built.message);
    chat.say('Never mind the paste.');
    assert.match(await sent(), /Why\?[^]*Do not edit anything\.[^]*Never mind the paste/);
  });
});

describe('shrinking', () => {
  const fill = async (count, from = 0) => {
    for (let n = from; n < from + count; n++) {
      await chat.build();
      await chat.reply('', [chat.read(`f${n}.js`, sourceFile(n, 90))]);
    }
  };

  it('drops superseded reads and passed reruns before anything else', async () => {
    chat = conversation({ window: 1e6 });
    chat.say('Go');
    await chat.reply('', [chat.read('other.js', sourceFile(0, 60)), chat.run('make', 'broken link\n'.repeat(100), 2)]);
    for (let n = 0; n < 12; n++) await chat.reply('', [chat.read('a.js', sourceFile(n, 100))]);
    await chat.reply('', [chat.run('make', 'ok')]);
    chat.window = 16_000;
    await chat.build();
    assert.equal(item('other.js').verdict, 'kept');
    assert.match(item('make').reason, /stale.*passed when run again at step 14/);
    assert.match(item('a.js').reason, /stale.*read again at step 13/);
    assert.equal(chat.find('a.js').status, 'full');
  });

  it('masks old results without asking for a summary, and keeps the last six turns whole', async () => {
    chat = conversation({ window: 1e6, summary: 'Unused' });
    for (let turn = 1; turn <= 16; turn++) {
      chat.say(`Turn ${turn}`);
      await chat.reply('', [chat.read(`f${turn}.js`, sourceFile(turn, turn > 10 ? 40 : 200))]);
    }
    chat.window = 32_000;
    await chat.build();
    assert.deepEqual(chat.summaries, []);
    assert.equal(chat.find('f1.js').status, 'dropped');
    for (let turn = 11; turn <= 16; turn++) assert.equal(chat.find(`f${turn}.js`).status, 'full');
  });

  it('outlines a file around the words of the request before it cuts the latest one', async () => {
    chat = conversation({ window: 16_000 });
    chat.say('Where is the walrus?');
    for (let n = 0; n < 6; n++) await chat.reply('', [chat.read(`f${n}.js`, sourceFile(n, 170, `walrus ${n}`))]);
    assert.match(await sent(), /export function step0_0[^]*168\t {2}\/\/ walrus 0/);
    assert.match(chat.find('f0.js').answer, /^Sent in part.*outline and key excerpts/);
    assert.equal(chat.find('f5.js').status, 'full');
  });

  it("keeps the previous step's reads while they fit, and gives up no more of them than it must", async () => {
    chat = conversation({ window: 24_000 });
    chat.say('Go');
    const read = (...ids) =>
      chat.reply(
        '',
        ids.map((n) => chat.read(`f${n}.js`, sourceFile(n, 190))),
      );
    const whole = (...ids) => ids.map((n) => chat.find(`f${n}.js`).status === 'full');
    for (const ids of [
      [0, 1],
      [2, 3],
      [4, 5, 6],
    ])
      await read(...ids);
    await chat.build();
    assert.deepEqual(whole(0, 1, 2, 3, 4, 5, 6), [false, false, true, true, true, true, true]);
    await read(7, 8, 9, 10);
    await chat.build();
    assert.deepEqual(whole(4, 6, 7, 8, 9, 10), [false, true, true, true, true, true]);
  });

  it('outlines recalled source as source', async () => {
    chat = conversation({ window: 1e6 });
    chat.say('Go');
    const python = Array.from({ length: 200 }, (_, n) => (n % 40 ? `    x${n} = y * ${n}` : `def step${n}(y):`));
    await chat.reply('', [chat.read('a.py', python.join('\n'))]);
    const args = { handle: `#${chat.events('call_finished')[0].seq}` };
    const result = await (await chat.context.tools.find(({ id }) => id === 'recall').prepare(args)).run();
    await chat.reply('', [{ name: 'recall', args, result }]);
    await fill(3);
    chat.window = 8192;
    const { messages } = (await chat.build()).request;
    const outline = messages.find(({ name }) => name === 'recall').parts[0].text;
    assert.equal(outline.match(/def step/g).length, 5, outline);
    assert.match(outline, /only an outline/);
  });

  it('shortens an attachment, and never the words typed with it', async () => {
    chat = conversation({ window: 8192 });
    chat.say('Explain step1_400 to me.', text(`@src/big.js\n${sourceFile(1, 2000)}`));
    assert.match(await sent(), /Explain step1_400 to me\.[^]*function step1_400/);
    assert.equal(chat.find('big.js').status, 'part');
  });

  it('keeps rules, pins and constraints word for word through summaries that omit them', async () => {
    chat = conversation({
      window: 8192,
      summary: 'Files were read.',
      files: { 'AGENTS.md': 'Prices are in cents.', 'n.md': 'Pinned note' },
    });
    chat.log.append({ type: 'pinned', id: 'f', text: 'n.md', file: path.join(chat.folder, 'n.md') });
    chat.say('Start');
    await fill(2);
    chat.say(
      `Leave vendor/ alone. Here is the log:\n\n\`\`\`\n${'at x (y.js:1:2)\n'.repeat(200)}\`\`\`\n\n周五之前冻结接口。`,
    );
    await chat.reply('', [
      {
        name: 'run_command',
        args: { command: 'npm i left-pad' },
        result: failure('rejected', 'Their reason: no new packages'),
      },
    ]);
    await chat.reply('', [chat.run('make', 'ld: cannot find -lwalrus', 2)]);
    chat.say('Now read the rest, in order.');
    await fill(60, 2);
    const now = await sent();
    assert.ok(chat.summaries.length >= 2);
    for (const words of [
      'Prices are in cents.',
      'Pinned note',
      'Leave vendor/ alone.',
      '周五之前冻结接口。',
      'no new packages',
      'cannot find -lwalrus',
      'Now read the rest, in order.',
    ]) {
      assert.ok(now.includes(words), words);
    }
    assert.doesNotMatch(now, /y\.js:1:2/);
    assert.match(now, /Summary of turns 1-3[^]*Files were read\./);
    assert.deepEqual(chat.summaries[0].tools, []);
  });

  it('keeps what reads like a rule when the user wrote more than fits, and warns when even that goes', async () => {
    const talk = async (message) => {
      for (let turn = 1; turn <= 200; turn++) {
        chat.say(message(turn));
        await chat.build();
        await chat.reply('Noted.');
      }
      chat.say('Well?');
      return sent();
    };
    const filler = (turn) =>
      `Ticket ${turn} is about the checkout page, which was slow on Monday for some of our customers abroad.`;
    chat = conversation({ window: 4096 });
    assert.match(
      await talk((turn) => `${filler(turn)}${turn === 2 ? ' Never touch migrations/. The API is frozen.' : ''}`),
      /\nNever touch migrations\/\. The API is frozen\.\n/,
    );
    assert.match(chat.find('Ticket 1 is').answer, /Your messages outgrew their budget/);
    const [told, ...again] = chat.events('notice');
    assert.match(told.text, /^Your messages from turn 1 to \d+ no longer fit the model's window in full/);
    assert.deepEqual(again, []);
    await chat.close();

    chat = conversation({ window: 4096 });
    await talk((turn) => `Never forget: ${filler(turn)}`);
    assert.match(chat.events('notice')[0].text, /^Your messages from turn 1 to \d+ no longer fit/);
  });

  it('does not take a typed list of paths for a paste', async () => {
    chat = conversation({ window: 8000 });
    const list = Array.from({ length: 35 }, (_, n) => `- src/api/v${n}/order_${n}.ts: same signatures`).join('\n');
    chat.say(`For this task:\n\n${list}`);
    await chat.reply('Noted.');
    chat.say('Go');
    await fill(40);
    const now = await sent();
    assert.match(now, /Summary of/);
    assert.ok(now.includes(list));
  });

  it('gives up nothing else for an earlier message that could not be sent', async () => {
    chat = conversation({
      window: 16_000,
      files: { 'a.js': '' },
      settings: { 'belay.context.repoMapTokens': 1000 },
    });
    chat.say('Start');
    await fill(1);
    await chat.reply('Read.');
    chat.say(`Why this?\n\n${'at x (y.js:1:2)\n'.repeat(4000)}`);
    assert.equal((await chat.attempt()).kind, 'too-large');
    chat.say('Never mind.');
    assert.match(await sent(), /Why this\?/);
    assert.deepEqual([item('f0.js').verdict, item('Repo map').verdict], ['kept', 'kept']);
  });

  it('keeps a decision in a small window, however long its reason', async () => {
    chat = conversation({ window: 8000 });
    chat.say('Go');
    const result = failure('rejected', `Their reason: ${'不要加新的依赖，因为审核很慢。'.repeat(40)}`);
    await chat.reply('', [{ name: 'run_command', args: { command: 'npm i left-pad' }, result }]);
    await fill(60);
    assert.match(await sent(), /Run notes:\nThe user rejected run_command npm i left-pad.*不要加新的依赖/);
  });

  it('pairs each call with its result at every possible cut, and returns opaque data unchanged', async () => {
    const opaque = { origin: 'p', data: { signature: 'S1' } };
    const cuts = new Set();
    for (let attempt = 0; attempt < 26; attempt++) {
      const [steps, window] = [1 + (attempt >> 1), attempt % 2 ? 1200 : 6000];
      chat = conversation({ window: 1e6 });
      for (let step = 0; step < steps; step++) {
        if (step % 5 === 0) chat.say(`Part ${step}`);
        const actions = [
          chat.read(`a${step}.js`, sourceFile(step, 12)),
          chat.write(`b${step}.js`, sourceFile(step, 20)),
          chat.run(`t${step}`, 'ok'),
        ];
        await chat.reply('so '.repeat(250), actions, { parts: [{ type: 'reasoning', text: '', opaque }] });
      }
      chat.window = window;
      const { request, tokens } = await chat.build();
      assertValid(request);
      assert.ok(tokens + request.maxOutputTokens <= window);
      const replies = request.messages.filter(({ role }) => role === 'assistant');
      for (const { parts } of replies) assert.deepEqual(parts[0], { type: 'reasoning', text: '', opaque });
      cuts.add(steps - replies.length);
      await chat.close();
    }
    chat = undefined;
    for (let cut = 0; cut <= 12; cut++) assert.ok(cuts.has(cut), `${cut} is not among ${[...cuts]}`);
  });

  it('takes a large written file out of the history at once, unless the write failed', async () => {
    chat = conversation();
    chat.say('Go');
    await chat.reply('', [chat.write('a.js', sourceFile(1, 300))]);
    await chat.reply('', [{ ...chat.write('b.js', sourceFile(2, 300)), result: failure('exists', 'No.') }]);
    const now = await sent();
    assert.match(now, /\{"path":"a.js","omitted":"\[belay: content left out; #\d+\]"\}/);
    assert.deepEqual([now.includes('step1_0'), now.includes('step2_0')], [false, true]);
  });

  it('stores as much for the second hundred steps as for the first', async () => {
    chat = conversation({ summary: 'Files were read.' });
    chat.say('Go');
    const stored = () =>
      fs
        .readdirSync(chat.log.folder, { recursive: true })
        .reduce((sum, name) => sum + fs.statSync(path.join(chat.log.folder, name)).size, 0);
    await fill(100);
    const first = stored();
    await fill(100, 100);
    assert.ok(stored() < first * 2.1, `${first}, then ${stored()}`);
  });
});
