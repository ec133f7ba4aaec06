// The strict servers themselves: a server that accepted anything would pass every other test.
import assert from 'node:assert/strict';
import { call, startModel } from '../../support/model-server';
import { faults } from '../../support/strict/faults.mjs';

const SCHEMA = { type: 'object' };
const MARK = { cache_control: { type: 'ephemeral' } };
const text = (value, more) => ({ type: 'text', text: value, ...more });
const user = (...content) => ({ role: 'user', content });
const assistant = (...content) => ({ role: 'assistant', content });
const HI = user(text('Hi'));
const USE = { type: 'tool_use', id: 'c', name: 't', input: {} };
const result = (...content) => ({ type: 'tool_result', tool_use_id: 'c', content });
const reference = (tool_name) => ({ type: 'tool_reference', tool_name });
const CALLS = {
  role: 'assistant',
  tool_calls: [{ id: 'c', type: 'function', function: { name: 't', arguments: '{}' } }],
};
const ANSWERED = [HI, CALLS, { role: 'tool', tool_call_id: 'c', content: '' }];

const VALID = {
  messages: { model: 'claude-opus-5-5', max_tokens: 9, tools: [{ name: 't', input_schema: SCHEMA }], messages: [HI] },
  responses: { model: 'm', store: false, tools: [{ type: 'function', name: 't', parameters: SCHEMA }], input: [] },
  'chat/completions': { model: 'm', tools: [{ function: { name: 't', parameters: SCHEMA } }], messages: [HI] },
};

async function post(model, route, change) {
  const body = JSON.stringify({ ...VALID[route], ...change });
  const response = await fetch(`${model.url}/${route}`, {
    method: 'POST',
    headers: { 'anthropic-version': '1' },
    body,
  });
  return response.text();
}

describe('the strict servers', () => {
  let model;
  const start = async (replies = Array(9).fill('OK'), provider?) => (model = await startModel(replies, { provider }));
  afterEach(() => model.close());

  for (const [route, change, refusal, provider] of [
    ['messages', { temperature: 1 }, /temperature: Extra inputs/],
    ['messages', { messages: [user(text(' '))] }, /must be non-empty/],
    ['messages', { messages: [user(text('\ud83d'))] }, /no low surrogate/],
    ['messages', { messages: [HI, assistant(USE), user(text('a'), result())] }, /found without `tool_result`/],
    ['messages', { messages: [user(result())] }, /unexpected `tool_use_id`/],
    ['messages', { messages: [HI, assistant(USE), user(result(reference('x')))] }, /not found in available tools/],
    ['messages', { messages: [HI, assistant(USE), user(result(reference('t'), text('a')))] }, /cannot be mixed/],
    ['messages', { messages: [HI, assistant({ type: 'thinking', thinking: 'a', signature: 'b' }), HI] }, /`signature`/],
    ['messages', { messages: [user(...Array(5).fill(text('a', MARK)))] }, /maximum of 4 blocks/],
    ['messages', { tools: [{ name: 't', input_schema: { ...SCHEMA, required: true } }] }, /draft 2020-12/],
    ['responses', { messages: [] }, /messages: Extra inputs/],
    ['responses', { input: [{ type: 'function_call', call_id: 'c', name: 't' }] }, /No tool output found/],
    ['responses', { input: [{ type: 'function_call_output', call_id: 'c', output: '' }] }, /No tool call found/],
    ['responses', { input: [{ type: 'reasoning', id: 'rs_1' }] }, /not persisted/],
    ['responses', { input: [{ type: 'reasoning', id: 'rs_1', encrypted_content: 'a' }] }, /could not be verified/],
    ['chat/completions', { messages: [HI, CALLS, HI] }, /must be followed by tool messages/],
    ['chat/completions', { messages: [HI, ANSWERED[2]] }, /must be a response/],
    ['chat/completions', { tools: [{ function: { name: 't', parameters: { anyOf: [] } } }] }, /Invalid schema/],
    ['chat/completions', { model: 'gpt-5.6' }, /Function tools with reasoning_effort/, 'azure'],
    ['chat/completions', { model: 'gpt-5', max_tokens: 9 }, /max_completion_tokens/, 'openai'],
    ['chat/completions', { messages: ANSWERED }, /missing a thought_signature/, 'gemini'],
    ['chat/completions', { messages: ANSWERED }, /must be passed back/, 'deepseek'],
  ]) {
    it(`refuse on ${route}: ${refusal.source}`, async () => {
      await start(undefined, provider);
      await post(model, route, {});
      assert.match(await post(model, route, change), refusal);
      assert.deepEqual([model.requests.length, model.refusals().length], [1, 1]);
    });
  }

  it('object to a scripted call of a tool that is not declared, or is deferred and not referred to', async () => {
    await start([[call('t'), call('deferred'), call('other')]]);
    await post(model, 'messages', {
      tools: [...VALID.messages.tools, { name: 'deferred', input_schema: SCHEMA, defer_loading: true }],
    });
    assert.deepEqual(
      faults.splice(0).map(({ text }) => /calls (\w+)/.exec(text)[1]),
      ['deferred', 'other'],
    );
  });

  it("read Anthropic's cache only from a breakpoint, within 20 blocks, for the same tools and model", async () => {
    await start();
    const long = 'word '.repeat(1000);
    const after = (count) => [user(text(long), ...Array(count).fill(text('a')), text('end', MARK))];
    for (const change of [
      { messages: [user(text(long))] },
      { messages: [user(text(long, MARK))] },
      { messages: after(5) },
      { messages: [user(text(long), ...Array(25).fill(text('b')), text('end', MARK))] },
      { messages: after(5), model: 'claude-other' },
      { messages: after(5), tools: [{ name: 'u', input_schema: SCHEMA }] },
    ]) {
      await post(model, 'messages', change);
    }
    assert.deepEqual(
      model.bills.map(({ read }) => read),
      [0, 0, model.bills[1].input, 0, 0, 0],
    );
  });

  it('read an automatic cache from 1,024 tokens on, in units of 128', async () => {
    await start();
    for (const words of [100, 100, 1200, 1200]) {
      await post(model, 'chat/completions', { messages: [user(text('word '.repeat(words)))] });
    }
    assert.deepEqual(
      model.bills.map(({ read }) => read),
      [0, 0, 0, 128 * Math.floor(model.bills[2].input / 128)],
    );
  });
});
