import assert from 'node:assert/strict';
import { calcPrice, waitForUpdate } from '@pydantic/genai-prices';
import { lookUp } from '../../../src/models/catalogue';
import { billOf } from '../../../src/models/cost';
import { addressOf, endpointOf } from '../../../src/models/endpoint';
import { figuresOf } from '../../../src/models/figures';
import { openModel } from '../../../src/models/open';
import { ask } from './contract';
import { chunk, modelAt, sendFrames, sendJson, serve } from './wires';

const USAGE = { input: 100_000, output: 10_000 };
const dollars = (value) => (value === undefined ? value : Number(value.toFixed(8)));

/** Nothing is sent: `told` stands for the server's answer. */
async function figures(settings, told = { name: settings.name }, usage = USAGE) {
  const { tariff, ...window } = await figuresOf(addressOf(settings), settings, told);
  return { ...window, cost: dollars(billOf({ usage }, tariff).costUsd) };
}

describe('the catalogue', () => {
  it("prices every model of the presets' providers as its own calculator does, long prompts included", async () => {
    const providers = await waitForUpdate();
    const ids = { anthropic: 'anthropic', openai: 'openai', gemini: 'google', deepseek: 'deepseek' };
    let compared = 0;
    for (const [provider, providerId] of Object.entries(ids)) {
      for (const { id } of providers.find((one) => one.id === providerId).models) {
        const listed = await lookUp(addressOf({ provider }), id);
        for (const input of listed ? [10_000, 300_000] : []) {
          const usage = { input, output: 700, cacheRead: 6000, cacheWrite: 1000 };
          const counts = { input_tokens: input, output_tokens: 700, cache_read_tokens: 6000, cache_write_tokens: 1000 };
          const expected = calcPrice(counts, id, { providerId }).total_price;
          assert.ok(Math.abs(billOf({ usage }, listed.tariff).costUsd - expected) < 1e-9, id);
          compared++;
        }
      }
    }
    assert.ok(compared > 300);
  });

  it('gives the window that neither the user nor the server gives, and keeps to the limit on input', async () => {
    const window = async (name, more, told) => {
      const { window, windowFrom } = await figures({ provider: 'openai', name, ...more }, told);
      return `${window} ${windowFrom}`;
    };
    assert.equal(await window('gpt-4.1'), '1000000 catalogue');
    assert.equal(await window('gpt-5.4-2026-03-05'), '922000 catalogue');
    assert.equal(await window('gpt-5-mini'), '272000 catalogue');
    assert.equal(await window('gpt-5', { provider: 'azure', baseUrl: 'team.openai.azure.com' }), '272000 catalogue');
    assert.equal(await window('gpt-4.1', {}, { window: 64_000 }), '64000 server');
    assert.equal(await window('gpt-4.1', { contextWindow: 9000 }), '9000 user');
    assert.equal(await window('gpt-99'), '128000 assumed');
  });

  it("lets the user's price win, then the server's, and fills in only their prices for cached tokens", async () => {
    const model = { provider: 'anthropic', name: 'claude-haiku-4-5' };
    const prices = { [model.name]: { input: 10, output: 0 } };
    const told = { price: { input: 20, output: 0 } };
    assert.equal((await figures(model)).cost, 0.15);
    assert.equal((await figures(model, told)).cost, 2);
    assert.equal((await figures({ ...model, prices }, told)).cost, 1);
    assert.equal((await figures({ ...model, prices }, told, { ...USAGE, cacheRead: 100_000 })).cost, 0.1);
    assert.equal(billOf({ usage: USAGE, costUsd: 7 }, () => told.price).costUsd, 7);
  });

  for (const [settings, cost] of [
    [{ provider: 'ollama', name: 'gpt-oss:20b' }, 0],
    [{ provider: 'lmstudio', name: 'deepseek-chat' }, 0],
    [{ provider: 'vllm', baseUrl: '192.168.1.9:8000', name: 'qwen3' }, 0],
    [{ provider: 'ollama', name: 'gpt-oss:120b-cloud' }, undefined],
    [{ provider: 'ollama', name: 'glm-5:cloud' }, undefined],
    [{ provider: 'ollama', baseUrl: 'https://ollama.com', name: 'gpt-oss:120b' }, undefined],
    [{ baseUrl: 'localhost:4000', name: 'fast' }, undefined],
    [{ baseUrl: 'localhost:4000', name: 'gpt-oss-20b' }, undefined],
    [{ baseUrl: 'localhost:4000', name: 'anthropic/claude-haiku-4-5' }, 0.15],
    [{ baseUrl: 'localhost:4000', name: 'openrouter/anthropic/claude-haiku-4.5' }, 0.15],
    [{ baseUrl: 'localhost:4000', name: 'bedrock/anthropic.claude-haiku-4-5' }, 0.15],
    [{ baseUrl: 'localhost:4000', name: 'us.anthropic.claude-haiku-4-5-20251001-v1:0' }, 0.15],
    [{ provider: 'ollama', name: 'hf.co/someone/claude-haiku-4-5-distill' }, 0],
    [{ provider: 'vllm', baseUrl: 'localhost:4000', name: 'claude-haiku-4-5' }, 0.15],
    [{ baseUrl: 'https://api.groq.com/openai/v1', name: 'openai/gpt-oss-120b' }, 0.021],
    [{ provider: 'gemini', name: 'models/gemini-2.5-flash' }, 0.055],
    [{ provider: 'openai', name: 'gpt-99' }, undefined],
  ]) {
    it(`puts ${Object.values(settings).join(' ')} at ${cost ?? 'an unknown price'}`, async () => {
      assert.equal((await figures(settings)).cost, cost);
    });
  }

  it('does not call an alias of an Ollama cloud model free, even when the user gave its window', async () => {
    const { origin } = await serve(({ url, body }, response) =>
      url.endsWith('/completions')
        ? sendFrames(response, [chunk({ content: 'Hi' }, 'stop'), '[DONE]']).end()
        : sendJson(response, 200, { data: [], ...(body.model === 'alias' && { remote_host: 'https://ollama.com' }) }),
    );
    const cost = async (name) => (await ask(await modelAt(origin, { provider: 'ollama', name }))).reply.costUsd;
    assert.deepEqual([await cost('alias'), await cost('qwen3')], [undefined, 0]);
  });

  it('knows a local server by its list of models, and calls it free even without a count of tokens', async () => {
    const cost = async (owned_by) => {
      const { origin } = await serve(({ method }, response) =>
        method === 'GET'
          ? sendJson(response, 200, { data: [{ id: 'm', owned_by }] })
          : sendFrames(response, [chunk({ content: 'Hi' }, 'stop'), '[DONE]']).end(),
      );
      const settings = { baseUrl: origin, name: 'm' };
      return (await ask((await openModel(endpointOf(settings, '', ''), settings)).model)).reply.costUsd;
    };
    assert.deepEqual([await cost('llamacpp'), await cost('vllm'), await cost('openai')], [0, 0, undefined]);
  });
});
