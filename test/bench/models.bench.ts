// A request with a 900 KB history through each adapter, against a bare POST that stringifies the same history.
import { once } from 'node:events';
import http from 'node:http';
import { endpointOf } from '../../src/models/endpoint';
import { openModel } from '../../src/models/open';

const ROUNDS = 200;
const ENDINGS = {
  '/v1/chat/completions': [{ choices: [{ delta: { content: 'OK' }, finish_reason: 'stop' }] }],
  '/v1/responses': [{ type: 'response.completed', response: {} }],
  '/v1/messages': [{ type: 'message_delta', delta: { stop_reason: 'end_turn' } }],
};
const server = http.createServer((request, response) => {
  const frames = ENDINGS[request.url].map((frame) => `data: ${JSON.stringify(frame)}\n\n`);
  request.resume().on('end', () => response.end(frames.join('')));
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const baseUrl = `http://127.0.0.1:${server.address().port}/v1`;

const messages = Array.from({ length: 200 }, (_, n) => [
  { role: 'assistant', parts: [{ type: 'call', id: `c${n}`, name: 'read_file', arguments: `{"path":"f${n}"}` }] },
  { role: 'tool', callId: `c${n}`, name: 'read_file', parts: [{ type: 'text', text: 'const a = "b";\n'.repeat(240) }] },
]).flat();

const senders = {
  async bare() {
    const request = http.request(`${baseUrl}/chat/completions`, { method: 'POST' }).end(JSON.stringify({ messages }));
    await (await once(request, 'response'))[0].toArray();
  },
};
for (const provider of ['openai-compatible', 'openai-responses', 'anthropic']) {
  const settings = { provider, baseUrl, name: 'm', contextWindow: 1_000_000 };
  const { model } = await openModel(endpointOf(settings, '', ''), settings);
  senders[provider] = async () => {
    const request = { system: '', messages, tools: [], maxOutputTokens: 100 };
    for await (const { error } of model.stream(request, new AbortController().signal)) {
      if (error) throw new Error(error.message);
    }
  };
}

const times = Object.fromEntries(Object.keys(senders).map((name) => [name, []]));
for (let round = 0; round < ROUNDS; round++) {
  for (const [name, send] of Object.entries(senders)) {
    const began = performance.now();
    await send();
    times[name].push(performance.now() - began);
  }
}
const median = (name) => times[name].sort((a, b) => a - b)[ROUNDS / 2];
for (const name of Object.keys(senders)) {
  console.log(`${name}: ${median(name).toFixed(1)} ms, ${(median(name) / median('bare')).toFixed(2)}x bare`);
}
server.close().closeAllConnections();
