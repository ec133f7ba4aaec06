// A scripted model: streaming Chat Completions over real HTTP on loopback.
import { once } from 'node:events';
import http from 'node:http';

/** A tool call. `args` that is a string is sent as it is, so it can be broken JSON. */
export const call = (name: string, args: unknown = {}) => ({ name, args });

/**
 * Each reply is a string (text), a `call`, an array of those, `{ parts, usage?, finish? }`, or a function of the
 * request's body and the HTTP response that returns one of these, or nothing when it answers by itself.
 */
export async function startModel(replies: unknown[] = []) {
  const script = [...replies];
  const requests = [];
  const headers = [];
  const server = http.createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    if (request.method === 'GET' && request.url === '/v1/models') {
      return response.setHeader('content-type', 'application/json').end('{"data":[{"id":"scripted"}]}');
    }
    if (request.url !== '/v1/chat/completions') return response.writeHead(404).end();
    const json = JSON.parse(body);
    // A request without tools is the host's own (a summary) and takes nothing from the script.
    if (!json.tools?.length) return stream(response, 'OK', 0);
    // The connection test takes nothing from the script either.
    if (json.tools[0].function.name === 'check_connection') {
      return stream(
        response,
        json.messages.at(-1).role === 'tool' ? 'OK' : call('check_connection', { word: 'ready' }),
        0,
      );
    }
    requests.push(json);
    headers.push(request.headers);
    const next = script.shift();
    if (next === undefined) return response.writeHead(400).end('{"error":{"message":"The script has no reply left."}}');
    const reply = typeof next === 'function' ? await next(json, response) : next;
    if (reply !== undefined) stream(response, reply, requests.length);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  server.unref();
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    script,
    requests,
    headers,
    /** The tool results in the latest request, as the model read them. */
    results: () =>
      requests
        .at(-1)
        .messages.filter(({ role }) => role === 'tool')
        .map(({ content }) => content),
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

export function sendChunk(response, delta, finish_reason = null) {
  if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
}

function stream(response, reply, step) {
  const parts = [reply.parts ?? reply].flat();
  const calls = parts.filter((part) => typeof part !== 'string');
  for (const text of parts.filter((part) => typeof part === 'string')) {
    for (const content of text.split(/(?<= )/)) sendChunk(response, { content });
  }
  calls.forEach(({ name, args }, index) => {
    const text = typeof args === 'string' ? args : JSON.stringify(args);
    const opening = {
      index,
      id: `call_${step}_${index}`,
      type: 'function',
      function: { name, arguments: text.slice(0, 5) },
    };
    sendChunk(response, { tool_calls: [opening] });
    sendChunk(response, { tool_calls: [{ index, function: { arguments: text.slice(5) } }] });
  });
  sendChunk(response, {}, reply.finish ?? (calls.length ? 'tool_calls' : 'stop'));
  if (reply.usage) response.write(`data: ${JSON.stringify({ choices: [], usage: reply.usage })}\n\n`);
  response.end('data: [DONE]\n\n');
}
