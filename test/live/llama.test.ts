// Each adapter against llama.cpp's own endpoints, with a real model. The model is weak: these check the wire, not its wit.
import assert from 'node:assert/strict';
import { cliModel } from '../../src/cli/model';
import { testEnvironment } from '../support/environment';
import { belay } from '../support/scenario';
import { ask, result, text, TOOL, user } from '../unit/models/contract';
import { startLlama } from './llama';

const READ = { ...TOOL, name: 'read_file' };
const TASK = 'Read the file notes.txt.';

describe('a real model behind llama.cpp', () => {
  let server;
  before(async () => (server = await startLlama({ window: 4096 })));
  after(() => server?.stop());

  for (const provider of ['llama.cpp', 'anthropic', 'openai-responses']) {
    describe(`through ${provider}`, () => {
      let model;
      const send = (messages, maxOutputTokens) =>
        ask(model, { system: 'You are a coding agent.', tools: [READ], messages, maxOutputTokens });
      before(async () => {
        const options = { provider, 'base-url': server.url.replace('/v1', ''), model: server.name };
        model = await cliModel({ options, environment: testEnvironment() });
      });

      it('learns the loaded window', () => assert.equal(model.window, server.window));

      it('calls a tool, and streams an answer to its result', async () => {
        const { reply, parts } = await send([user(TASK)], 60);
        const call = parts.find(({ type }) => type === 'call');
        assert.deepEqual(
          [reply.finish, call.name, JSON.parse(call.arguments)],
          ['complete', READ.name, { path: 'notes.txt' }],
        );
        const question = user('On which day is the meeting? Answer in words, without a tool.');
        const next = await send(
          [user(TASK), reply.message, result(call.id, 'The meeting is on Thursday.'), question],
          30,
        );
        assert.match(next.deltas('text').join(''), /Thursday/);
        assert.deepEqual(next.parts, [text(next.deltas('text').join(''))]);
        assert.ok(next.reply.usage.input > reply.usage.input && next.reply.usage.cacheRead > 0);
      });

      it('tells a call that the output limit cut', async () => {
        assert.equal((await send([user(TASK)], 20)).reply.finish, 'length');
      });

      it('tells an overflow, with the window', async () => {
        const { error } = await send([user('word '.repeat(5000))], 20);
        assert.deepEqual([error.kind, error.window, error.inputTokens > 5000], ['overflow', server.window, true]);
      });
    });
  }

  describe('from the command line', () => {
    it('runs a task through a real overflow and a real call', async () => {
      // The window is overstated, so the first request goes out with more of these rules than the server can take.
      const rules = Array.from({ length: 400 }, (_, n) => `- Rule ${n}: keep the notes of week ${n} short.`).join('\n');
      const environment = testEnvironment({
        settings: { 'belay.model.maxOutputTokens': 80 },
        files: { 'notes.txt': 'The meeting is on Thursday.\n', 'AGENTS.md': rules },
      });
      const flags = [
        '--base-url',
        server.url,
        '--context-window',
        '200000',
        '--mode',
        'read-only',
        '--max-steps',
        '1',
        '--json',
      ];
      const { stdout, stderr } = await belay(environment, ['run', ...flags, TASK]);
      const events = (type) =>
        stdout
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line))
          .filter((event) => event.type === type);
      assert.equal(events('step_retried')[0]?.error.kind, 'overflow', stdout + stderr);
      assert.ok(events('step_started').at(-1).window <= server.window);
      // Which folder the model takes the file to be in varies with the workspace's random name.
      const call = events('assistant_message')[0].message.parts.find(({ type }) => type === 'call');
      assert.deepEqual([call.name, events('call_finished')[0].callId], ['read_file', call.id]);
      assert.match(JSON.parse(call.arguments).path, /notes\.txt$/);
      assert.doesNotMatch(server.log(), /(failed to parse|error parsing) grammar/);
    });
  });
});
