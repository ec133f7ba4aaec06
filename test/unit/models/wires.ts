// Loopback servers that speak each wire protocol, for the contract and for each adapter's own tests.
import { once } from 'node:events';
import http from 'node:http';
import { endpointOf } from '../../../src/models/endpoint';
import { openModel } from '../../../src/models/open';

const servers = [];
afterEach(() => {
  for (const server of servers.splice(0)) server.close().closeAllConnections();
});

/** `answer` gets `{ method, url, headers, raw, body }` and the response. */
export async function serve(answer) {
  const received = [];
  const server = http.createServer(async (request, response) => {
    const raw = Buffer.concat(await request.toArray()).toString();
    const { method, url, headers, socket } = request;
    received.push({ method, url, headers, socket, raw, body: raw && JSON.parse(raw) });
    answer(received.at(-1), response);
  });
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { server, received, origin: `http://127.0.0.1:${server.address().port}` };
}

export async function modelAt(baseUrl, { key, ...given } = {}) {
  const settings = { baseUrl, name: 'm', contextWindow: 100_000, ...given };
  return (await openModel(endpointOf(settings, key, 'Set the key.'), settings)).model;
}

export function sendJson(response, status, body, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

export function sendFrames(response, frames) {
  if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const frame of frames) {
    const data = typeof frame === 'string' ? frame : JSON.stringify(frame);
    response.write(`${frame.type ? `event: ${frame.type}\n` : ''}data: ${data}\n\n`);
  }
  return response;
}

/** A model whose server gives these answers: a list of frames, `{ status, message }`, or a function that answers. */
export async function scripted(answers, settings) {
  const script = [...answers];
  const server = await serve((request, response) => {
    const answer = script.shift();
    if (typeof answer === 'function') answer(response, request);
    else if (Array.isArray(answer)) sendFrames(response, answer).end();
    else sendJson(response, answer?.status ?? 418, { error: { message: answer?.message } });
  });
  const body = (index) => server.received.at(index).body;
  return { ...server, body, model: await modelAt(`${server.origin}/v1`, settings) };
}

const pieces = (text) => text.split(/(?<=[ :])/);
const joined = (content) => (typeof content === 'string' ? content : content.map((part) => part.text).join(''));
const OVERLOADED = { type: 'overloaded_error', message: 'Overloaded' };

export const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });

/** For each: the frames of the `parts` and of the ending, a frame of no progress, a failure, and a request's meaning. */
export const WIRES = {
  'Chat Completions': {
    provider: 'openai-compatible',
    route: '/chat/completions',
    frames: (parts) =>
      parts.flatMap(({ type, text, id, name, arguments: args }, index) =>
        type === 'call'
          ? [
              { id, type: 'function', function: { name } },
              ...pieces(args).map((piece) => ({ function: { arguments: piece } })),
            ].map((delta) => chunk({ tool_calls: [{ index, ...delta }] }))
          : pieces(text).map((piece) => chunk({ [type === 'text' ? 'content' : 'reasoning_content']: piece })),
      ),
    end: (ending) => [
      chunk({}, { length: 'length', refusal: 'content_filter' }[ending] ?? 'stop'),
      {
        choices: [],
        usage: {
          prompt_tokens: 1000,
          completion_tokens: 50,
          prompt_tokens_details: { cached_tokens: 600, cache_write_tokens: 300 },
        },
      },
      '[DONE]',
    ],
    idle: chunk({ content: '' }),
    failure: { error: OVERLOADED },
    meaning: ({ messages: [system, ...messages], tools }) => ({
      system: system.content,
      tools: tools.map(({ function: { parameters, ...tool } }) => ({ ...tool, schema: parameters })),
      history: messages.flatMap(({ role, content, tool_calls = [], tool_call_id, reasoning_content }) => [
        ...(reasoning_content ? [`reasoning: ${reasoning_content}`] : []),
        ...(content === null && tool_calls.length
          ? []
          : [`${role === 'tool' ? `result ${tool_call_id}` : role}: ${content}`]),
        ...tool_calls.map(({ id, function: call }) => `call ${id}: ${call.name} ${call.arguments}`),
      ]),
    }),
  },

  Responses: {
    provider: 'openai-responses',
    route: '/responses',
    frames: (parts) =>
      parts.flatMap(({ type, text, id, name, arguments: args }) => {
        const [stream, item] = {
          text: ['output_text', { type: 'message', content: [{ type: 'output_text', text }] }],
          reasoning: [
            'reasoning_summary_text',
            { type, id: 'rs_1', summary: [{ type: 'summary_text', text }], encrypted_content: `sealed ${text}` },
          ],
          call: ['function_call_arguments', { type: 'function_call', id: 'fc_1', call_id: id, name, arguments: args }],
        }[type];
        return [
          ...pieces(text ?? args).map((delta) => ({ type: `response.${stream}.delta`, delta })),
          { type: 'response.output_item.done', item },
        ];
      }),
    end: (ending) => [
      {
        type: ending ? 'response.incomplete' : 'response.completed',
        response: {
          output: [],
          incomplete_details: ending && { reason: ending === 'length' ? 'max_output_tokens' : 'content_filter' },
          usage: {
            input_tokens: 1000,
            output_tokens: 50,
            input_tokens_details: { cached_tokens: 600, cache_write_tokens: 300 },
          },
        },
      },
    ],
    idle: { type: 'response.in_progress', response: {} },
    failure: {
      type: 'response.failed',
      response: { status: 'failed', error: { code: 'server_error', message: 'Failed' } },
    },
    meaning: ({ instructions, input, tools }) => ({
      system: instructions,
      tools: tools.map(({ name, description, parameters }) => ({ name, description, schema: parameters })),
      history: input.map((item) => {
        if (item.type === 'reasoning') return `reasoning: ${item.encrypted_content.replace('sealed ', '')}`;
        if (item.type === 'function_call') return `call ${item.call_id}: ${item.name} ${item.arguments}`;
        return item.call_id ? `result ${item.call_id}: ${item.output}` : `${item.role}: ${joined(item.content)}`;
      }),
    }),
  },

  Anthropic: {
    provider: 'anthropic',
    route: '/messages',
    frames: (parts) => [
      {
        type: 'message_start',
        message: {
          usage: {
            input_tokens: 100,
            output_tokens: 1,
            cache_read_input_tokens: 600,
            cache_creation_input_tokens: 300,
          },
        },
      },
      ...parts.flatMap(({ type, text, id, name, arguments: args }, index) => {
        const [content_block, kind, field] = {
          text: [{ type, text: '' }, 'text_delta', 'text'],
          reasoning: [{ type: 'thinking', thinking: '' }, 'thinking_delta', 'thinking'],
          call: [{ type: 'tool_use', id, name, input: {} }, 'input_json_delta', 'partial_json'],
        }[type];
        const deltas = pieces(text ?? args).map((piece) => ({ type: kind, [field]: piece }));
        if (type === 'reasoning') deltas.push({ type: 'signature_delta', signature: `sealed ${text}` });
        return [
          { type: 'content_block_start', index, content_block },
          ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
          { type: 'content_block_stop', index },
        ];
      }),
    ],
    end: (ending) => [
      {
        type: 'message_delta',
        delta: { stop_reason: { length: 'max_tokens', refusal: 'refusal' }[ending] ?? 'end_turn' },
        usage: { input_tokens: null, output_tokens: 50 },
      },
      { type: 'message_stop' },
    ],
    idle: { type: 'ping' },
    failure: { type: 'error', error: OVERLOADED },
    meaning: ({ system, messages, tools }) => ({
      system: joined(system),
      tools: tools.map(({ name, description, input_schema }) => ({ name, description, schema: input_schema })),
      history: messages.flatMap(({ role, content }) =>
        content.map((block) => {
          if (block.type === 'thinking') return `reasoning: ${block.signature.replace('sealed ', '')}`;
          if (block.type === 'tool_use') return `call ${block.id}: ${block.name} ${JSON.stringify(block.input)}`;
          return block.type === 'text'
            ? `${role}: ${block.text}`
            : `result ${block.tool_use_id}: ${joined(block.content)}`;
        }),
      ),
    }),
  },
};

export const whole = (wire, parts, ending) => [...wire.frames(parts), ...wire.end(ending)];

/** The contract's `start`. */
export const starter = (wire) => async (answers, settings) => {
  const requests = [];
  const play =
    ({ parts, ending, status, message }) =>
    (response, { body, raw }) => {
      requests.push({ ...wire.meaning(body), raw, withdrawn: once(response, 'close') });
      if (status) return sendJson(response, status, { error: { message } });
      sendFrames(response, wire.frames(parts));
      if (ending === 'cut') return response.socket.end();
      if (ending !== 'stall') return sendFrames(response, ending === 'error' ? [wire.failure] : wire.end(ending)).end();
      const timer = setInterval(() => sendFrames(response, [wire.idle]).write(': keep-alive\n\n'), 10);
      response.on('close', () => clearInterval(timer));
    };
  return { ...(await scripted(answers.map(play), { provider: wire.provider, ...settings })), requests };
};
