import assert from 'node:assert/strict';
import { ask, call, result, text, user } from './contract';
import { scripted, sendJson, whole, WIRES } from './wires';

const thought = (text) => ({ type: 'reasoning', text });
const rejected = (message) => ({ status: 400, message });

describe('Anthropic Messages', () => {
  const answer = (...parts) => whole(WIRES.Anthropic, parts);
  const start = (answers, settings) => scripted(answers, { provider: 'anthropic', ...settings });
  const types = ({ messages }) => messages.map(({ content }) => content.map(({ type }) => type).join(' '));

  it('replays thinking unchanged and in order, empty and redacted blocks included', async () => {
    const redacted = { type: 'redacted_thinking', data: 'R' };
    const frames = answer(thought(''), text('So.'), thought('Next'), call('c1', '{}'));
    frames.splice(1, 0, { type: 'content_block_start', index: 9, content_block: redacted });
    const { model, body, received } = await start([frames, answer(text('OK'))]);
    await ask(model, { messages: [user('Hi'), (await ask(model)).reply.message, result('c1', 'A')] });
    assert.deepEqual(body(1).messages[1].content, [
      redacted,
      { type: 'thinking', thinking: '', signature: 'sealed ' },
      { type: 'text', text: 'So.' },
      { type: 'thinking', thinking: 'Next', signature: 'sealed Next' },
      { type: 'tool_use', id: 'c1', name: 'read', input: {} },
    ]);
    assert.equal(received[0].headers['anthropic-version'], '2023-06-01');
  });

  it('retries once without old thinking when that is refused, and still sends what is thought later', async () => {
    const refusal = rejected('messages.1.content.0: Invalid `signature` in `thinking` block');
    const script = [answer(thought('Old'), call('c1')), refusal, answer(thought('New'), call('c2')), refusal, refusal];
    const { model, body, received } = await start(script);
    const messages = [user('Hi'), (await ask(model)).reply.message, result('c1', 'A')];
    messages.push((await ask(model, { messages })).reply.message, result('c2', 'B'));
    assert.equal((await ask(model, { messages })).error.kind, 'request');
    assert.deepEqual(types(body(2)), ['text', 'tool_use', 'tool_result']);
    assert.deepEqual(types(body(3)), ['text', 'tool_use', 'tool_result', 'thinking tool_use', 'tool_result']);
    assert.equal(received.length, 5);
  });

  it('falls back from adaptive thinking to a budget, and from that to none', async () => {
    const { model, received } = await start([
      rejected('adaptive thinking is not supported on this model'),
      rejected("'m' does not support thinking"),
      answer(text('OK')),
    ]);
    assert.deepEqual((await ask(model)).parts, [text('OK')]);
    assert.deepEqual(
      received.map(({ body }) => body.thinking),
      [{ type: 'adaptive', display: 'summarized' }, { type: 'enabled', budget_tokens: 2000 }, undefined],
    );
  });

  it("asks for no budget in the middle of another model's calls", async () => {
    const { model, body } = await start([rejected('adaptive thinking is not supported'), answer(text('OK'))]);
    await ask(model, {
      messages: [user('Hi'), { role: 'assistant', parts: [call('c1')] }, result('c1', 'A'), user('Note')],
    });
    assert.equal(body(1).thinking, undefined);
  });

  it('sets cache breakpoints after the system text, the last request and this one', async () => {
    const { model, body } = await start([answer(text('OK'))]);
    const asks = (...ids) => ({ role: 'assistant', parts: ids.map((id) => call(id)) });
    await ask(model, {
      messages: [user('Hi'), asks('a'), result('a', ''), asks('b', 'c'), result('b', 'B'), result('c', 'C')],
    });
    const blocks = [...body(0).system, ...body(0).messages.flatMap(({ content }) => content)];
    const marked = blocks.filter((block) => block.cache_control).map((block) => block.tool_use_id ?? block.text);
    assert.deepEqual(marked, ['Be brief.', 'a', 'c']);
    assert.equal(types(body(0)).at(-1), 'tool_result tool_result');
  });

  it('reads a message that was not streamed', async () => {
    const content = [text('Hi'), { type: 'tool_use', id: 'c1', name: 'read', input: { path: 'a' } }];
    const { model } = await start([
      (response) => sendJson(response, 200, { type: 'message', content, stop_reason: 'tool_use' }),
    ]);
    assert.deepEqual((await ask(model)).parts, [text('Hi'), call('c1')]);
  });
});

describe('OpenAI Responses', () => {
  const answer = (...parts) => whole(WIRES.Responses, parts);
  const start = (answers, settings) => scripted(answers, { provider: 'openai-responses', ...settings });

  it('stores nothing at the provider, and keeps one cache key through a conversation', async () => {
    const { model, body } = await start([answer(text('A')), answer(text('B'))], { reasoning: 'high' });
    await ask(model, { messages: [user('Hi'), (await ask(model)).reply.message, user('And?')] });
    const { store, include, reasoning, prompt_cache_key, tools } = body(0);
    assert.deepEqual([store, include, tools[0].strict], [false, ['reasoning.encrypted_content'], false]);
    assert.deepEqual(reasoning, { effort: 'high', summary: 'auto' });
    assert.ok(prompt_cache_key && body(1).prompt_cache_key === prompt_cache_key);
  });

  it("returns a message's phase, and no reasoning that nothing followed from", async () => {
    const output = [
      { type: 'message', phase: 'commentary', content: [{ type: 'output_text', text: 'Looking' }] },
      { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'E' },
    ];
    const { model, body } = await start([[{ type: 'response.completed', response: { output } }], answer(text('OK'))]);
    await ask(model, { messages: [user('Hi'), (await ask(model)).reply.message, user('And?')] });
    assert.deepEqual(
      body(1).input.map((item) => item.phase ?? item.role),
      ['user', 'commentary', 'user'],
    );
  });

  it('leaves out what a model without reasoning refuses', async () => {
    const { model, body } = await start([
      rejected('Encrypted content is not supported with this model.'),
      rejected("Unsupported parameter: 'reasoning.summary'"),
      answer(text('OK')),
    ]);
    assert.deepEqual((await ask(model)).parts, [text('OK')]);
    assert.deepEqual([body(2).include, body(2).reasoning], [undefined, undefined]);
  });

  it('retries without reasoning that the provider can no longer read', async () => {
    const refusal = rejected('The encrypted content for item rs_1 could not be verified.');
    const { model, body } = await start([answer(thought('Hm'), call('c1')), refusal, answer(text('OK'))]);
    await ask(model, { messages: [user('Hi'), (await ask(model)).reply.message, result('c1', 'A')] });
    assert.deepEqual(
      body(2).input.map(({ type }) => type),
      ['message', 'function_call', 'function_call_output'],
    );
  });

  it('classes an error event by its code', async () => {
    const { model } = await start([[{ type: 'error', code: 'context_length_exceeded', message: 'Too much' }]]);
    assert.equal((await ask(model)).error.kind, 'overflow');
  });
});
