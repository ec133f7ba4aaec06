import assert from 'node:assert/strict';
import fc from 'fast-check';
import { chatDecoder } from '../../../src/models/chat-decoder';
import { ask, call, result, text, TOOL, user } from './contract';
import { chunk, scripted, sendFrames, sendJson } from './wires';

const END = [chunk({}, 'stop'), '[DONE]'];
const OK = [chunk({ content: 'OK' }), ...END];
const calls = (...deltas) => deltas.map((delta) => chunk({ tool_calls: [delta] }));
const fn = (name, args) => ({ function: { name, arguments: args } });
const read = async (frames, settings) => ask((await scripted([frames], settings)).model);
const signed = (signature) => ({ extra_content: { google: { thought_signature: signature } } });

describe('Chat Completions dialects', () => {
  const both = (first, second) => [call(first, '{"p":1}'), call(second, '{"p":2}')];
  const dialects = {
    'no index': [
      [{ id: 'a', ...fn('read', '{"p":') }, fn(undefined, '1}'), { id: 'b', ...fn('read', '{"p":2}') }],
      both('a', 'b'),
    ],
    'index always 0': [
      [
        { index: 0, id: 'a', ...fn('read', '{"p":1}') },
        { index: 0, id: 'b', ...fn('read', '{"p":2}') },
      ],
      both('a', 'b'),
    ],
    'no id and no index': [[fn('read', '{"p":1}'), fn('read', '{"p":2}')], both('', '')],
    'one id for all': [
      [
        { index: 0, id: 'a', ...fn('read', '{"p":1}') },
        { index: 1, id: 'a', ...fn('read', '{"p":2}') },
      ],
      both('a', 'a'),
    ],
    'interleaved calls': [
      [
        { index: 0, id: 'a', ...fn('read', '{"p"') },
        { index: 1, id: 'b', ...fn('read', '{"p"') },
        { index: 0, id: null, ...fn(null, ':1}') },
        { id: 'b', ...fn('', ':2}') },
      ],
      both('a', 'b'),
    ],
    'a name in pieces': [
      [
        { index: 0, id: 'a', ...fn('re') },
        { index: 0, ...fn('ad', '{}') },
      ],
      [call('a', '{}')],
    ],
    'the name in every delta': [
      ['{"p"', ':1}', ''].map((args) => ({ index: 0, id: 'a', ...fn('read', args) })),
      [call('a', '{"p":1}')],
    ],
    'a new id in every delta': [
      [
        { index: 0, id: 'a', ...fn('read', '{"p"') },
        { index: 0, id: 'z', ...fn(null, ':1}') },
      ],
      [call('a', '{"p":1}')],
    ],
    'arguments as an object': [[{ id: 7, ...fn('read', { p: 1 }) }], [call('7', '{"p":1}')]],
    'broken arguments': [[{ id: 'a', ...fn('read', '{"path":"a') }], [call('a', '{"path":"a')]],
  };
  for (const [name, [deltas, expected]] of Object.entries(dialects)) {
    it(`reads calls with ${name}`, async () =>
      assert.deepEqual((await read([...calls(...deltas), ...END])).parts, expected));
  }

  it('reads the same calls however their arguments are split and interleaved', () => {
    const args = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 })).map(JSON.stringify);
    const property = fc.property(
      fc.array(args, { minLength: 1, maxLength: 4 }),
      fc.integer({ min: 1, max: 9 }),
      (all, size) => {
        const decoder = chatDecoder('o');
        all.forEach((_, index) => decoder.read(calls({ index, id: `c${index}`, ...fn('read', '') })[0]));
        for (let at = 0; all.some(({ length }) => at < length); at += size) {
          all.forEach((text, index) => decoder.read(calls({ index, ...fn(null, text.slice(at, at + size)) })[0]));
        }
        assert.deepEqual(
          decoder.reply(true).message.parts.map((part) => part.arguments),
          all,
        );
      },
    );
    fc.assert(property, { seed: 1, numRuns: 50 });
  });

  it('takes a <think> block at the start for reasoning, however it is split', () => {
    const partsOf = (content, size) => {
      const decoder = chatDecoder('o');
      for (let at = 0; at < content.length; at += size) decoder.read(chunk({ content: content.slice(at, at + size) }));
      decoder.read(END[0]);
      return decoder.reply(true).message.parts.map(({ type, text }) => `${type}: ${text}`);
    };
    for (const size of [1, 2, 5, 100]) {
      assert.deepEqual(partsOf('\n<think>a < b</think>So <think>', size), ['reasoning: a < b', 'text: So <think>']);
      assert.deepEqual(partsOf('<thin', size), ['text: <thin']);
      assert.deepEqual(partsOf(' <b>Hi', size), ['text:  <b>Hi']);
    }
  });

  it('passes over chunks without choices or a delta', async () => {
    const odd = [
      { id: '', choices: [] },
      { choices: [{ index: 0 }], usage: null },
      { usage: { prompt_tokens: 'many' } },
    ];
    const { parts, reply } = await read([...odd, ...OK]);
    assert.deepEqual([parts, reply.usage], [[text('OK')], undefined]);
  });

  it('takes [DONE] without a finish reason only for an answer that is whole', async () => {
    assert.deepEqual((await read([...calls({ id: 'a', ...fn('read', '{}') }), '[DONE]'])).parts, [call('a', '{}')]);
    assert.equal((await read([...calls({ id: 'a', ...fn('read', '{"p') }), '[DONE]'])).error.kind, 'transient');
    assert.equal((await read(['[DONE]'])).error.kind, 'transient');
  });

  it('keeps a finished answer whose connection then breaks', async () => {
    const { parts } = await read((response) => sendFrames(response, OK.slice(0, 2)).socket.end());
    assert.deepEqual(parts, [text('OK')]);
  });

  it('knows the other endings', async () => {
    const ending = async (...frames) => {
      const { reply, error } = await read([...calls({ id: 'a', ...fn('read', '{}') }), ...frames, '[DONE]']);
      return reply?.finish ?? error.kind;
    };
    assert.equal(await ending(chunk({}, 'error')), 'transient');
    assert.equal(await ending(chunk({}, 'insufficient_system_resource')), 'transient');
    assert.equal(await ending(chunk({}, 'SAFETY')), 'refusal');
    assert.equal(await ending(chunk({ refusal: 'No.' }, 'stop')), 'refusal');
    assert.equal(await ending(chunk({}, 'length'), chunk({}, 'stop')), 'length');
    assert.equal(await ending({ ...chunk({}, 'error'), error: { code: 429, message: 'Slow down' } }), 'rate-limit');
  });

  it('reads the answer of a server that does not stream, and names a web page for what it is', async () => {
    const message = { content: 'Hi', tool_calls: [{ id: 'a', ...fn('read', '{}') }] };
    const plain = await read((response) => sendJson(response, 200, { choices: [{ message, finish_reason: 'stop' }] }));
    assert.deepEqual(plain.parts, [text('Hi'), call('a', '{}')]);
    const page = await read((response) => response.writeHead(200, { 'content-type': 'text/html' }).end('<html>'));
    assert.match(page.error.message, /a web page rather than an API/);
  });

  it('returns a signature that came in a delta of its own on the same call, and on no other', async () => {
    const deltas = calls({ id: 'a', ...fn('read', '{"p":') }, fn(undefined, '1}'), signed('S1'), {
      id: 'b',
      ...fn('read', '{}'),
    });
    const { model, body } = await scripted([[...deltas, ...END], OK], { provider: 'gemini' });
    const { reply } = await ask(model);
    const foreign = { role: 'assistant', parts: [call('c')] };
    await ask(model, {
      messages: [user('Hi'), reply.message, result('a', ''), result('b', ''), foreign, result('c', '')],
    });
    const sent = body(1).messages.flatMap(({ tool_calls = [] }) => tool_calls);
    assert.deepEqual(
      sent.map((call) => call.extra_content?.google.thought_signature),
      ['S1', undefined, 'skip_thought_signature_validator'],
    );
  });

  it("echoes reasoning under its own field, and OpenRouter's details joined and once", async () => {
    const sealed = { type: 'reasoning.encrypted', data: 'E', index: 1 };
    const piece = (text, signature) =>
      chunk({ reasoning: text, reasoning_details: [{ type: 'reasoning.text', index: 0, text, signature }] });
    const frames = [
      piece('Hm, '),
      piece('so', 'S'),
      chunk({ reasoning_details: [sealed] }),
      chunk({ reasoning_details: [sealed] }),
      ...OK,
    ];
    const { model, body } = await scripted([frames, OK]);
    await ask(model, { messages: [user('Hi'), (await ask(model)).reply.message, user('And?')] });
    assert.deepEqual(body(1).messages[2], {
      role: 'assistant',
      content: 'OK',
      reasoning: 'Hm, so',
      reasoning_details: [{ type: 'reasoning.text', index: 0, text: 'Hm, so', signature: 'S' }, sealed],
    });
  });

  it("marks OpenRouter's cache for Anthropic's models, and takes the cost that it reports", async () => {
    const usage = { prompt_tokens: 9, completion_tokens: 1, cost: 0.25 };
    const { model, body } = await scripted([[{ usage }, ...OK]], { provider: 'openrouter', name: 'anthropic/x' });
    assert.equal((await ask(model)).reply.costUsd, 0.25);
    assert.deepEqual(
      body(0).messages.map(({ content }) => content[0].cache_control.type),
      ['ephemeral', 'ephemeral'],
    );
  });

  it('gives each preset what it demands from the first request', async () => {
    const messages = [user('Hi'), { role: 'assistant', parts: [call('x'.repeat(60))] }, result('x'.repeat(60), 'A')];
    const tools = [
      { ...TOOL, schema: { properties: { p: { type: ['string', 'null'] } }, additionalProperties: false } },
    ];
    const sent = async (provider) => {
      const { model, received } = await scripted([OK], { provider, key: 'the-key', reasoning: 'off' });
      await ask(model, { messages, tools });
      return { ...received[0].body, headers: received[0].headers };
    };
    const [azure, deepseek, gemini] = [await sent('azure'), await sent('deepseek'), await sent('gemini')];
    assert.deepEqual(
      [azure.headers['api-key'], azure.max_completion_tokens, azure.max_tokens],
      ['the-key', 4000, undefined],
    );
    assert.deepEqual(
      [azure.messages[3].tool_call_id, azure.messages[3].tool_call_id.length],
      [azure.messages[2].tool_calls[0].id, 40],
    );
    assert.deepEqual([deepseek.messages[2].reasoning_content, deepseek.thinking], ['', { type: 'disabled' }]);
    assert.deepEqual(gemini.tools[0].function.parameters, { type: 'object', properties: { p: { type: 'string' } } });
  });

  const thought = {
    type: 'reasoning',
    text: 'Hm',
    opaque: { origin: 'openai-compatible/m', data: 'reasoning_content' },
  };
  const history = [
    user('A'),
    user('B'),
    { role: 'assistant', parts: [thought, text('C')] },
    user('D'),
    { role: 'assistant', parts: [call('c1')] },
    result('c1', 'E'),
  ];
  const lessons = {
    "Unsupported parameter: 'max_tokens' is not supported with this model.": (body) =>
      body.max_completion_tokens && !body.max_tokens,
    'Unrecognized request argument supplied: stream_options': (body) => !body.stream_options,
    "Unsupported value: 'reasoning_effort'": (body) => !body.reasoning_effort,
    'The `reasoning_content` in the thinking mode must be passed back to the API.': (body) =>
      body.messages[5].reasoning_content === '',
    "property 'reasoning_content' is unsupported": (body) => !('reasoning_content' in body.messages[3]),
    'Function call is missing a thought_signature in functionCall parts.': (body) =>
      body.messages[5].tool_calls[0].extra_content,
    'Tool call id was c1 but must be a-z, A-Z, 0-9, with a length of 9.': (body) =>
      /^\w{9}$/.test(body.messages[6].tool_call_id),
    'Conversation roles must alternate user/assistant/user/assistant': (body) => body.messages[1].content === 'A\nB',
  };
  for (const [message, holds] of Object.entries(lessons)) {
    it(`learns once from "${message}"`, async () => {
      const rejection = { status: 400, message };
      const { model, body, received } = await scripted([rejection, OK, rejection], { reasoning: 'low' });
      assert.deepEqual((await ask(model, { messages: history })).parts, [text('OK')]);
      assert.equal((await ask(model, { messages: history })).error.kind, 'request');
      assert.deepEqual(
        received.map((_, index) => !!holds(body(index))),
        [false, true, true],
      );
    });
  }
});
