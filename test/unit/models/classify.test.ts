import assert from 'node:assert/strict';
import { classify } from '../../../src/models/classify';
import { Rejection } from '../../../src/models/failure';

const tools = [{ name: 'read' }, { name: 'mcp__db__query' }];
const error = (message, more) => ({ error: { message, ...more } });
const overflow = (window, inputTokens) => ({ kind: 'overflow', window, inputTokens });
const wait = (retryAfterMs) => ({ kind: 'rate-limit', retryAfterMs });
const llama = error('request (9000 tokens) exceeds the available context size (8192 tokens)', {
  code: 400,
  type: 'exceed_context_size_error',
  n_prompt_tokens: 9000,
  n_ctx: 8192,
});
const gemini = (quotaId) => [
  error('You exceeded your current quota', {
    status: 'RESOURCE_EXHAUSTED',
    details: [{ violations: [{ quotaId }] }, { retryDelay: '36s' }],
  }),
];

const CASES = {
  'OpenAI overflow': [
    400,
    error("This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens."),
    overflow(8192, 9000),
  ],
  'an overflow with a code alone': [undefined, error('Too long', { code: 'context_length_exceeded' }), overflow()],
  'Anthropic overflow': [
    400,
    error('prompt is too long: 210,000 tokens > 200,000 maximum'),
    overflow(200_000, 210_000),
  ],
  'Anthropic overflow by the cap': [
    400,
    error('input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000'),
    overflow(200_000, 190_000),
  ],
  'a body that is too large': [413, '<html><title>413 Request Entity Too Large</title>', overflow()],
  'Gemini overflow': [
    400,
    [error('The input token count (1200) exceeds the maximum number of tokens allowed (1000).')],
    overflow(1000, 1200),
  ],
  'flat vLLM overflow': [
    400,
    {
      object: 'error',
      message:
        'maximum context length is 4096 tokens. However, you requested 5000 tokens (3000 in the messages, 2000 in the completion)',
    },
    overflow(4096, 3000),
  ],
  "vLLM's floor, which is no count": [
    400,
    error('maximum context length is 4096 tokens. However, your prompt contains at least 4097 input tokens'),
    overflow(4096),
  ],
  "vLLM's cap beyond the window": [
    400,
    error('max_tokens=32000 cannot be greater than max_model_len=max_total_tokens=8192'),
    overflow(8192),
  ],
  'llama.cpp overflow': [400, llama, overflow(8192, 9000)],
  'JSON inside a message': [undefined, error(`Engine error: ${JSON.stringify(llama)}`), overflow(8192, 9000)],
  'LM Studio overflow': [
    400,
    { error: 'tokens to keep from the initial prompt is greater than the context length (n_keep: 5000>= n_ctx: 4096)' },
    overflow(4096, 5000),
  ],
  "Ollama's 500 after a cut": [500, error('no user query found in messages'), overflow()],
  "an upstream's error": [
    400,
    error('Provider returned error', {
      metadata: { raw: JSON.stringify(error('prompt is too long: 9 tokens > 8 maximum')) },
    }),
    overflow(8, 9),
  ],
  'an output cap that is too high': [
    400,
    error('max_tokens is too large: 32000. This model supports at most 16384 completion tokens'),
    { kind: 'overflow', maxOutputTokens: 16_384 },
  ],
  'an output cap without a figure': [
    400,
    error('max_tokens is out of range'),
    { kind: 'overflow', maxOutputTokens: 4096 },
  ],
  'credit for a lower cap': [
    402,
    error('requires more credits, or fewer max_tokens. You can only afford 5000'),
    { kind: 'overflow', maxOutputTokens: 5000 },
  ],
  'a limit per minute': [
    429,
    error(
      'Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000, Requested 2000. Please try again in 1m2.5s. Reduce the length, or see billing.',
    ),
    wait(62_500),
  ],
  'a request above the limit per minute': [
    429,
    error('Request too large on tokens per min (TPM): Limit 30000, Requested 45000.'),
    overflow(30_000),
  ],
  "Gemini's minute": [429, gemini('RequestsPerMinute'), wait(36_000)],
  "Gemini's day": [429, gemini('RequestsPerDay'), { kind: 'billing' }],
  'credit gone as 429': [
    429,
    error('You exceeded your current quota', { type: 'insufficient_quota' }),
    { kind: 'billing' },
  ],
  'credit gone as 400': [400, error('Your credit balance is too low'), { kind: 'billing' }],
  'a bad key as 400': [400, [error('Bad', { details: [{ reason: 'API_KEY_INVALID' }] })], { kind: 'auth' }],
  'a region': [403, error('Country not supported'), { kind: 'auth' }],
  moderation: [403, error('Your input was flagged', { metadata: { reasons: ['x'] } }), { kind: 'refusal' }],
  'a policy': [400, error('Content Exists Risk'), { kind: 'refusal' }],
  'a schema by name': [
    400,
    error("Invalid schema for function 'mcp__db__query': bad"),
    { kind: 'schema', tool: 'mcp__db__query' },
  ],
  'a schema by place': [
    400,
    error('tools.1.custom.input_schema: does not support oneOf'),
    { kind: 'schema', tool: 'mcp__db__query' },
  ],
  'a declaration by place': [
    400,
    error('Unknown name "const" at \'tools[0].function_declarations[1].parameters\''),
    { kind: 'schema', tool: 'mcp__db__query' },
  ],
  'some schema': [500, error('JSON schema conversion failed'), { kind: 'schema' }],
  'an echo of the request': [
    422,
    { detail: [{ msg: 'Field required', input: 'why is the prompt is too long?' }] },
    { kind: 'request' },
  ],
  'a server without tools': [500, error('tools param requires --jinja flag'), { kind: 'request' }],
  'a model that does not fit in memory': [500, error('model requires more system memory (9 GiB)'), { kind: 'request' }],
  "Gemini's minute, told only by its wait": [
    429,
    error('You exceeded your current quota. Please retry in 7.5s.'),
    wait(7500),
  ],
  "Anthropic's spending limit": [
    400,
    error('You have reached your specified workspace API usage limits.'),
    { kind: 'billing' },
  ],
  "Ollama's plan used up": [429, { error: 'you (me) have reached your session usage limit' }, { kind: 'billing' }],
  "Ollama's paid model": [403, { error: 'this model requires a subscription' }, { kind: 'billing' }],
  "a model outside OpenAI's project": [403, error('No access', { code: 'model_not_found' }), { kind: 'request' }],
  "a model that OpenRouter's guardrails hide": [
    404,
    error('No endpoints available matching your guardrail restrictions'),
    { kind: 'request' },
  ],
  overload: [529, error('Overloaded'), { kind: 'transient' }],
  'an empty 502': [502, '', { kind: 'transient' }],
};

describe('classing a rejection', () => {
  const plain = (value) => JSON.parse(JSON.stringify(value));
  for (const [name, [status, body, expected]] of Object.entries(CASES)) {
    it(`knows ${name}`, () => {
      const text = typeof body === 'string' ? body : JSON.stringify(body);
      assert.deepEqual(plain(classify(new Rejection(text, status), tools)), plain(expected));
    });
  }

  it('honours Retry-After in each of its forms', () => {
    const waitFor = (headers, status = 429) =>
      classify(new Rejection('', status, new Headers(headers)), []).retryAfterMs;
    assert.equal(waitFor({ 'retry-after': '7' }), 7000);
    assert.equal(waitFor({ 'retry-after': '7' }, 402), 7000);
    assert.equal(waitFor({ 'retry-after': '7', 'retry-after-ms': '250' }), 250);
    assert.equal(waitFor({ 'retry-after': 'Wed, 21 Oct 2015 07:28:00 GMT' }), 0);
    assert.ok(waitFor({ 'retry-after': new Date(Date.now() + 3_600_000).toUTCString() }) > 3_000_000);
    assert.equal(
      waitFor({ 'retry-after': 'Wed, 21 Oct 2015 07:28:00 GMT', date: 'Wed, 21 Oct 2015 07:27:30 GMT' }),
      30_000,
    );
    assert.equal(waitFor({ 'retry-after': 'soon' }), undefined);
  });

  it('quotes the innermost sentence', () => {
    const message = (name) => new Rejection(CASES[name][1]).message;
    assert.equal(message("an upstream's error"), 'prompt is too long: 9 tokens > 8 maximum');
    assert.equal(message('a body that is too large'), '413 Request Entity Too Large');
  });
});
