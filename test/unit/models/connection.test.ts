import assert from 'node:assert/strict';
import { testConnection } from '../../../src/models/connection-test';
import { ask, call, text } from './contract';
import { modelAt, scripted, sendFrames, sendJson, serve, whole, WIRES } from './wires';

const CHAT = WIRES['Chat Completions'];
const CALL = call('c1', '{"word":"ready"}', 'check_connection');
const test = (model) => testConnection(model, new AbortController().signal);
const testWith = async (answers, settings) => test((await scripted(answers, settings)).model);
const says = (words, ending) => whole(CHAT, [text(words)], ending);

describe('the connection test', () => {
  for (const [name, wire] of Object.entries(WIRES)) {
    it(`calls a tool and sends its result over ${name}`, async () => {
      const { model, body } = await scripted([whole(wire, [CALL]), whole(wire, [text('OK')])], {
        provider: wire.provider,
      });
      assert.equal(await test(model), undefined);
      assert.deepEqual(wire.meaning(body(1)).history.slice(1), [
        'call c1: check_connection {"word":"ready"}',
        'result c1: The connection works.',
      ]);
    });
  }

  it('says why a model cannot call tools', async () => {
    const written = says('<function=check_connection><parameter=word>ready</parameter></function>');
    const cut = says('Let me think', 'length');
    for (const [answers, expected] of [
      [[says('OK'), says('OK')], /^m answers, but did not call a tool .* needs a model that can call tools/],
      [[written, written], /wrote the call as text.*tool-call parser/],
      [[cut, cut], /reached the output limit/],
      [[{ status: 400, message: 'gemma does not support tools' }], /needs a model that can call tools/],
      [[{ status: 400, message: 'Function calling is not enabled for models/gemma' }], /needs a model that can call/],
    ]) {
      const { message, field } = await testWith(answers);
      assert.match(message, expected);
      assert.equal(field, 'model');
    }
  });

  it('forgives one miss, and an output cap that a task would lower', async () => {
    const capped = { status: 400, message: 'This model supports at most 2048 completion tokens' };
    const { model, body } = await scripted([capped, says('Sure'), whole(CHAT, [CALL]), says('OK')]);
    assert.equal(await test(model), undefined);
    assert.equal(body(-1).max_tokens, 2048);
  });

  it('fails when the result is refused', async () => {
    const error = await testWith([whole(CHAT, [CALL]), { status: 400, message: 'Unknown role: tool' }]);
    assert.match(error.message, /Unknown role: tool/);
  });

  it('points at the part of the set-up that is wrong', async () => {
    const signIn = (response) => sendJson(response, 401, { error: 'unauthorized', signin_url: 'https://a.example' });
    for (const [answer, field, expected, provider] of [
      [{ status: 401, message: 'Who?' }, 'key', /No key was sent/],
      [{ status: 404, message: 'Cannot POST /v1/chat/completions' }, 'url', /Check the base URL\.$/],
      [{ status: 404, message: "model 'm' not found" }, 'model', /Check the name of the model/],
      [
        { status: 404, message: 'The API deployment for this resource does not exist' },
        'model',
        /your deployment/,
        'azure',
      ],
      [signIn, undefined, /ollama signin/],
    ]) {
      const error = await testWith([answer], { provider });
      assert.equal(error.field, field);
      assert.match(error.message, expected);
    }
  });
});

describe('a model that needs Responses', () => {
  const EFFORT =
    "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.";
  let models = 0;
  /** A name of its own for each test, since what is learned of a model is kept, and a port may come again. */
  async function start(status, message, responsesAt) {
    const server = await serve(({ url, body }, response) => {
      if (url.includes('/chat/completions')) return sendJson(response, status, { error: { message } });
      if (url !== responsesAt) return sendJson(response, 404, { error: { message: 'Resource not found' } });
      const answered = body.input.at(-1).type === 'function_call_output';
      sendFrames(response, whole(WIRES.Responses, [answered ? text('OK') : CALL])).end();
    });
    return { ...server, name: `needs-responses-${++models}`, urls: () => server.received.map(({ url }) => url) };
  }

  for (const [provider, status, message, base] of [
    ['openai', 400, EFFORT, '/v1'],
    ['openai', 404, 'This model is only supported in v1/responses and not in v1/chat/completions.', '/v1'],
    ['openai-compatible', 400, EFFORT, '/v1'],
    ['azure', 400, EFFORT, '/openai/v1'],
    ['azure', 400, 'The requested operation is unsupported.', '/openai/v1'],
  ]) {
    it(`gets it from ${provider} after one "${message.slice(0, 31)}", in the test and in the task`, async () => {
      const { origin, name, urls, received } = await start(status, message, `${base}/responses`);
      const open = () => modelAt(origin, { provider, name, reasoning: 'high' });
      assert.equal(await test(await open()), undefined);
      assert.deepEqual((await ask(await open())).parts, [CALL]);
      assert.deepEqual(urls(), [`${base}/chat/completions`, ...Array(3).fill(`${base}/responses`)]);
      assert.equal(received.at(-1).body.reasoning.effort, 'high');
    });
  }

  it("gets it from an Azure deployment's dated URL, with the key, for requests at the same time", async () => {
    const message = 'The chatCompletion operation does not work with the specified model, gpt-5-codex.';
    const { origin, name, received } = await start(400, message, '/openai/v1/responses');
    const url = `${origin}/openai/deployments/prod/chat/completions?api-version=2024-10-21`;
    const model = await modelAt(url, { provider: 'azure', name, key: 'secret-key' });
    for (const { parts } of await Promise.all([ask(model), ask(model)])) assert.deepEqual(parts, [CALL]);
    const { body, headers } = received.at(-1);
    assert.deepEqual([body.model, headers['api-key']], ['prod', 'secret-key']);
  });

  it('reports the refusal where a gateway has no Responses', async () => {
    const { origin, name } = await start(400, EFFORT);
    const model = await modelAt(`${origin}/v1`, { name });
    for (let turn = 0; turn < 2; turn++) assert.match((await ask(model)).error.message, /Function tools with/);
  });
});
