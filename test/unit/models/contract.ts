// What every `Model` must do. It needs no test runner, so that it also runs inside the editor, over `vscode.lm`.
import assert from 'node:assert/strict';

export const TOOL = {
  name: 'read',
  description: 'Reads a file.',
  schema: { type: 'object', properties: { path: { type: 'string' } }, required: ['path'] },
};
export const user = (text) => ({ role: 'user', parts: [{ type: 'text', text }] });
export const result = (callId, text, isError = false) => ({
  ...user(text),
  role: 'tool',
  callId,
  name: 'read',
  isError,
});
export const text = (text) => ({ type: 'text', text });
export const call = (id, args = '{"path":"a"}', name = 'read') => ({ type: 'call', id, name, arguments: args });

/** One request to its end. `seen` is called with each event as it comes. */
export async function ask(model, request = {}, { signal = new AbortController().signal, seen = () => {} } = {}) {
  const whole = { system: 'Be brief.', messages: [user('Hi')], tools: [TOOL], maxOutputTokens: 4000, ...request };
  const events = [];
  for await (const event of model.stream(whole, signal)) {
    events.push(event);
    seen(event);
  }
  const endings = events.filter(({ type }) => type === 'done' || type === 'error');
  assert.deepEqual(endings, signal.aborted ? [] : [events.at(-1)], 'a stream has exactly one ending');
  // As the log stores it and gives it back.
  const { reply, error } = JSON.parse(JSON.stringify(endings[0] ?? {}));
  const deltas = (kind) => events.flatMap(({ type, delta }) => (type === kind ? [delta] : []));
  return { reply, error, deltas, parts: reply?.message.parts };
}

/**
 * Each case gets `start(answers, settings?)`, which resolves to `{ model, requests }`. An answer is `{ parts, ending? }`
 * with an ending of `length`, `refusal`, `cut`, `error` or `stall`, or a rejection `{ status, message }`. A request is
 * `{ system, history, tools, raw }`, where `history` has a line for each text, call and result.
 */
export const CONTRACT = {
  async 'streams text in pieces, then gives it whole'(start) {
    const { model, requests } = await start([{ parts: [text('Grüße, 世界 🙂 and more')] }]);
    const { reply, parts, deltas } = await ask(model);
    assert.ok(deltas('text').length > 1);
    assert.equal(deltas('text').join(''), 'Grüße, 世界 🙂 and more');
    assert.deepEqual([reply.finish, parts], ['complete', [text('Grüße, 世界 🙂 and more')]]);
    assert.deepEqual([requests[0].system, requests[0].history, requests[0].tools], ['Be brief.', ['user: Hi'], [TOOL]]);
  },

  async 'returns parallel calls in order, and sends them back with their results'(start) {
    const said = [text('Looking.'), call('c1'), call('c2', '{"path":"b"}')];
    const { model, requests } = await start([{ parts: said }, { parts: [text('Done')] }]);
    const { reply, parts } = await ask(model);
    assert.deepEqual(parts, said);
    await ask(model, {
      messages: [user('Hi'), reply.message, result('c1', 'A'), result('c2', 'B', true), user('And?')],
    });
    assert.deepEqual(requests[1].history, [
      'user: Hi',
      'assistant: Looking.',
      'call c1: read {"path":"a"}',
      'call c2: read {"path":"b"}',
      'result c1: A',
      'result c2: B',
      'user: And?',
    ]);
  },

  async 'takes a call without arguments'(start) {
    const { model } = await start([{ parts: [call('c1', '')] }]);
    const { parts } = await ask(model);
    assert.deepEqual([parts.length, parts[0].arguments || '{}'], [1, '{}']);
  },

  async "continues another model's conversation without its private data"(start) {
    const opaque = { origin: 'elsewhere/other', data: { type: 'thinking', signature: 'PRIVATE' } };
    const parts = [
      { type: 'reasoning', text: 'PRIVATE', opaque },
      { ...call('c1'), opaque },
    ];
    const { model, requests } = await start([{ parts: [text('OK')] }]);
    await ask(model, { messages: [user('Hi'), { role: 'assistant', parts, opaque }, result('c1', 'A')] });
    assert.deepEqual(requests[0].history, ['user: Hi', 'call c1: read {"path":"a"}', 'result c1: A']);
    assert.doesNotMatch(requests[0].raw, /PRIVATE/);
  },

  async 'never replays broken arguments, an impossible name or an empty message'(start) {
    const { model, requests } = await start([{ parts: [text('OK')] }]);
    const broken = { role: 'assistant', parts: [call('c1', '{"path":"a', 'read file!')] };
    await ask(model, {
      messages: [user('Hi'), { role: 'assistant', parts: [] }, user('Well?'), broken, result('c1', 'No')],
    });
    assert.deepEqual(requests[0].history, ['user: Hi', 'user: Well?', 'call c1: read_file_ {}', 'result c1: No']);
  },

  async "never ends a request with the model's own message"(start) {
    const { model, requests } = await start([{ parts: [text('OK')] }]);
    await ask(model, { messages: [user('Hi'), { role: 'assistant', parts: [text('I was')] }] });
    assert.equal(requests[0].history.at(-1), 'user: The user resumed the turn.');
  },

  async 'sends a union at the root of a schema as one object'(start) {
    const branch = (name) => ({ type: 'object', properties: { [name]: { type: 'string' } }, required: [name] });
    const { model, requests } = await start([{ parts: [text('OK')] }]);
    await ask(model, { tools: [{ ...TOOL, schema: { anyOf: [branch('a'), branch('b')] } }] });
    assert.deepEqual(requests[0].tools[0].schema, {
      type: 'object',
      properties: { a: { type: 'string' }, b: { type: 'string' } },
    });
  },

  async 'tells an answer that the output limit cut'(start) {
    const { model } = await start([{ parts: [text('Half a')], ending: 'length' }]);
    const { reply, parts } = await ask(model);
    assert.deepEqual([reply.finish, parts], ['length', [text('Half a')]]);
  },

  async 'tells a refusal'(start) {
    const { model } = await start([{ parts: [text('No')], ending: 'refusal' }]);
    const { reply, error } = await ask(model);
    assert.equal(reply?.finish ?? error.kind, 'refusal');
  },

  async 'gives no call from a stream that is cut, or that fails after it began'(start) {
    const parts = [text('Writing.'), call('c1')];
    const { model, requests } = await start([
      { parts, ending: 'cut' },
      { parts, ending: 'error' },
    ]);
    assert.equal((await ask(model)).error.kind, 'transient');
    assert.equal((await ask(model)).error.kind, 'transient');
    assert.equal(requests.length, 2, 'an adapter retries nothing by itself');
  },

  async 'ends when it is stopped, and then sends nothing'(start) {
    const { model, requests } = await start([{ parts: [text('Hm')], ending: 'stall' }]);
    const stop = new AbortController();
    await ask(model, {}, { signal: stop.signal, seen: () => stop.abort() });
    await ask(model, {}, { signal: stop.signal });
    assert.equal(requests.length, 1);
  },

  async 'puts each rejection in its class'(start) {
    const rejections = {
      auth: { status: 401, message: 'Incorrect API key provided' },
      billing: { status: 402, message: 'Insufficient Balance' },
      'rate-limit': { status: 429, message: 'Rate limit reached for tokens. Please try again in 644ms.' },
      overflow: { status: 400, message: 'prompt is too long: 9000 tokens > 8192 maximum' },
      schema: { status: 400, message: "Invalid schema for function 'read'" },
      transient: { status: 503, message: 'Busy' },
      request: { status: 400, message: 'No such thing' },
    };
    const { model } = await start(Object.values(rejections));
    const errors = {};
    for (const [kind, { message }] of Object.entries(rejections)) {
      errors[kind] = (await ask(model)).error;
      assert.equal(errors[kind].kind, kind);
      assert.ok(errors[kind].message.includes(message), errors[kind].message);
    }
    assert.deepEqual(
      [errors['rate-limit'].retryAfterMs, errors.overflow.window, errors.schema.tool],
      [644, 8192, 'read'],
    );
  },

  // Last, since on a busy machine its request may reach the provider after it has been given up.
  async 'gives up on a stream that makes no progress'(start) {
    const { model } = await start([{ parts: [text('Hm')], ending: 'stall' }], { timeoutSeconds: 0.1 });
    const { error } = await ask(model);
    assert.equal(error.kind, 'transient');
    assert.match(error.message, /sent nothing for 0.1 s/);
  },
};
