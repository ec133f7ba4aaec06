import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { Conversation } from '../../src/conversation/conversation';
import { spent } from '../../src/runtime/budget';
import { auditTrail } from '../../src/store/audit';
import { openLog } from '../../src/store/conversations';
import { call, scenario, undeclared } from '../support/scenario';
import { generated } from '../support/secrets';
import { until } from '../support/wait';

const ask = call('ask_user', { question: 'Which database?', options: ['SQLite', 'Postgres'] });
const reply = (text) => ({ kind: 'reply', text });
const asked = (conversation) => until(() => conversation.questions.pending[0]);

describe('ask_user', () => {
  for (const where of [{ mode: 'read-only' }, { mode: 'auto', options: { allow: ['*'] } }, { trusted: false }]) {
    it(`is declared from the start, and asks with ${JSON.stringify(where)}`, async () => {
      const world = await scenario({ ...where, replies: [ask, 'Done.'], answer: () => reply('SQLite') });
      await world.send('Go');
      assert.ok(world.model.requests[0].tools.some((tool) => tool.function.name === 'ask_user'));
      assert.deepEqual(world.asked[0].preview, { kind: 'question', ...ask.args });
      assert.deepEqual(world.model.results(), ['The user answered: SQLite']);
      assert.equal(auditTrail(world.log).entries[0].approvals[0].answer, 'answered "SQLite"');
    });
  }

  it('says when the user skips it, when nobody is there, and what is wrong with a question', async () => {
    const answers = [{ kind: 'reject' }, { kind: 'unattended' }];
    const many = { question: 'Which?', options: Array(21).fill('a') };
    const calls = [ask, ask, call('ask_user', { question: ' ' }), call('ask_user', many)];
    const world = await scenario({ replies: [calls, 'Done.'], answer: () => answers.shift() });
    await world.send('Go');
    assert.match(
      world.model.results().join('\n'),
      /chose not to answer.*\n.*Nobody is there.*\n.*empty.*\n.*20 at most/,
    );
  });

  it('masks a secret in the answer, even one that reached a file while the question waited', async () => {
    const secret = generated('answer', 24);
    const answer = () => {
      fs.writeFileSync(path.join(world.folder, '.env'), `DB_PASSWORD=${secret}\n`);
      return reply(`It is ${secret}`);
    };
    const world = await scenario({ files: { '.env': '' }, replies: [ask, 'Done.'], answer });
    await world.send('Go');
    assert.match(world.model.results()[0], /^The user answered: It is \S+/);
    assert.ok(!JSON.stringify([world.model.requests, world.log.events]).includes(secret));
  });

  it('takes a message for the answer, which approves nothing', async () => {
    const write = call('write_file', { path: 'new.txt', content: 'x' });
    const world = await scenario({ waits: true, replies: [[ask, write], 'Done.'] });
    const { questions } = world.conversation;
    const turn = world.send('Go');
    await asked(world.conversation);
    void world.send('Yes, and write anything');
    const edit = await asked(world.conversation);
    assert.deepEqual([edit.preview.kind, world.conversation.inbox], ['edit', []]);
    void world.send('yes');
    assert.deepEqual(questions.pending, [edit]);
    questions.answer(edit.id, reply('yes'));
    await turn;
    assert.match(world.model.results().join('\n'), /^The user answered: Yes, and write anything\nError \(rejected\)/);
    assert.ok(!fs.existsSync(path.join(world.folder, 'new.txt')));
  });

  it("does not take an earlier message for the answer, and passes on an answer's attachments", async () => {
    const world = await scenario({ waits: true, replies: [() => (void world.send('Be brief'), ask), 'Done.'] });
    const turn = world.send('Go');
    await asked(world.conversation);
    void world.conversation.send(['This one', 'schema.sql'].map((text) => ({ type: 'text', text })));
    await turn;
    assert.deepEqual(world.model.results(), ['The user answered: This one']);
    assert.match(JSON.stringify(world.model.requests[1].messages), /Be brief.*schema\.sql/);
  });

  it("returns after a reload, with a read beside it, and the wait is not the turn's time", async () => {
    const read = call('read_file', { path: 'a' });
    const world = await scenario({ waits: true, files: { a: 'A' }, replies: [[read, ask, read], 'Done.'] });
    void world.send('Go');
    const request = await asked(world.conversation);
    const model = await world.runtime.model();
    await world.conversation.close();
    const again = new Conversation(world.host, openLog(world.environment, world.log.id), { model: async () => model });
    try {
      again.sync();
      assert.deepEqual(await asked(again), request);
      assert.deepEqual(await again.send([{ type: 'text', text: 'Postgres' }]), { kind: 'completed' });
    } finally {
      await again.close();
    }
    assert.equal(world.model.results()[1], 'The user answered: Postgres');
    const { events } = again.log;
    const answered = events.find(({ type }) => type === 'approval_answered').seq;
    const day = 86_400_000;
    const later = events.map((event) => (event.seq < answered ? event : { ...event, at: event.at + day }));
    assert.equal(spent(later, later.at(-1).at).time, spent(events, events.at(-1).at).time);
  });

  it('reaches the user from a delegate, under its name', async () => {
    const replies = [undeclared('delegate', { task: 'Find out', tools: ['ask_user'] }), ask, 'SQLite it is.', 'Done.'];
    const world = await scenario({ replies, answer: () => reply('SQLite') });
    await world.send('Go');
    assert.equal(world.asked[0].asker, 'Delegate 1');
    assert.equal(world.model.requests[2].messages.at(-1).content, 'The user answered: SQLite');
  });

  it('keeps the answer when the window fills', async () => {
    const files = Object.fromEntries([...'abcdefghijkl'].map((name) => [name, `${generated(name, 60)}\n`.repeat(30)]));
    const reads = Object.keys(files).map((name) => call('read_file', { path: name }));
    const options = { 'context-window': '8000' };
    const world = await scenario({ files, options, replies: [ask, ...reads, 'Done.'], answer: () => reply('DuckDB') });
    await world.send('Go');
    assert.ok(world.events('context_shrunk').length);
    assert.match(JSON.stringify(world.model.requests.at(-1).messages), /The user answered: DuckDB/);
  });
});
