// Chat Completions, in the dialect of each provider that Belay lists.
import { AT_BREAKPOINTS, AUTOMATIC, blockOf, prefixesOf } from './cache';
import { checkFunction, hash, isJsonObject, need, onlyFields, pieces, sendEvent, textIn } from './rules';

// SDK: `ChatCompletionCreateParamsBase` and the members of `ChatCompletionMessageParam`.
const FIELDS =
  'messages model audio frequency_penalty function_call functions logit_bias logprobs max_completion_tokens max_tokens metadata modalities moderation n parallel_tool_calls prediction presence_penalty prompt_cache_key prompt_cache_options prompt_cache_retention reasoning_effort response_format safety_identifier seed service_tier stop store stream stream_options temperature tool_choice tools top_logprobs top_p user verbosity web_search_options';
const MESSAGE_FIELDS = 'role content name refusal audio tool_calls tool_call_id';

const partsOf = ({ content }) => (Array.isArray(content) ? content : [{ type: 'text', text: content }]);
const answersIn = ({ messages }) => messages.filter(({ role }) => role === 'assistant');

/** A message's text counts the same whether it is a string or a list of one part. */
function blocksOf({ tools = [], messages }) {
  return [
    ...tools.map((content) => ({ content })),
    ...messages.flatMap((message) => partsOf(message).map((part) => blockOf(part, { ...message, content: undefined }))),
  ];
}
const bindingOf = (body, count) =>
  prefixesOf('', blocksOf({ ...body, messages: body.messages.slice(0, count) })).at(-1).key;

const openai = {
  check(body) {
    for (const [index, message] of body.messages.entries()) {
      onlyFields(message, MESSAGE_FIELDS, `messages[${index}].`);
      for (const call of message.tool_calls ?? [])
        onlyFields(call, 'id type function', `messages[${index}].tool_calls.`);
      for (const part of partsOf(message)) onlyFields(part, 'type text image_url', `messages[${index}].content.`);
    }
    // SDK, `max_tokens`
    need(
      !('max_tokens' in body && /^(o\d|gpt-[5-9])/.test(body.model)),
      "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    );
  },
};

/**
 * Beside the common rules, a dialect has its own `fields` and `check`, and may `think` (a delta before the answer),
 * `sign` a call, open with a `preamble`, or send calls `whole`.
 */
const DIALECTS = {
  openai,
  // run-llama/LlamaIndexTS#244
  azure: { ...openai, preamble: `data: ${JSON.stringify({ id: '', choices: [] })}\n\n` },
  gemini: {
    maxTools: 512,
    // THU-MAIC/OpenMAIC#1556: a call has no index, and only the first of a step has a signature.
    whole: { index: undefined },
    sign: ({ model }, name) => ({ extra_content: { google: { thought_signature: hash(model, name) } } }),
    check({ model, messages, tools = [] }) {
      // promptfoo/promptfoo#6902, of the native API
      const keywordsIn = ({ properties = {}, items, ...rest }) => [
        ...Object.keys(rest),
        ...[...Object.values(properties), items ?? []].flat().flatMap(keywordsIn),
      ];
      tools.forEach((tool, index) => {
        const unknown = keywordsIn(tool.function.parameters).find((key) =>
          /^(\$|const|oneOf|additionalProp)/.test(key),
        );
        need(!unknown, `Unknown name "${unknown}" at 'tools[0].function_declarations[${index}].parameters'`);
      });
      // ai.google.dev/gemini-api/docs/thought-signatures; Gitlawb/openclaude#76
      for (const [call] of messages.map(({ tool_calls }) => tool_calls).filter(Boolean)) {
        const signature = call.extra_content?.google?.thought_signature;
        need(signature, 'Function call is missing a thought_signature in functionCall parts.');
        need(
          [hash(model, call.function.name), 'skip_thought_signature_validator'].includes(signature),
          'Corrupted thought signature.',
        );
      }
    },
  },
  deepseek: {
    fields: 'thinking',
    preamble: ': keep-alive\n\n',
    think: (body, thought) => body.thinking?.type !== 'disabled' && { reasoning_content: thought },
    // api-docs.deepseek.com/guides/thinking_mode; earendil-works/pi#3636
    check: (body) =>
      need(
        !body.tools || body.thinking?.type === 'disabled' || answersIn(body).every((one) => 'reasoning_content' in one),
        'The `reasoning_content` in the thinking mode must be passed back to the API.',
      ),
  },
  // Claude behind OpenRouter keeps Anthropic's rules for thinking and caching: see anthropic.ts.
  openrouter: {
    fields: 'reasoning provider',
    preamble: ': OPENROUTER PROCESSING\n\n',
    caching: ({ model }) => (model.startsWith('anthropic/') ? AT_BREAKPOINTS : AUTOMATIC),
    think: (body, text) => ({
      reasoning: text,
      reasoning_details: [{ type: 'reasoning.text', index: 0, text, signature: bindingOf(body) }],
    }),
    check(body) {
      if (!body.model.startsWith('anthropic/')) return;
      const marks = blocksOf(body).filter(({ breakpoint }) => breakpoint).length;
      need(marks <= 4, `A maximum of 4 blocks with cache_control may be provided. Found ${marks}.`);
      body.messages.forEach(({ reasoning_details }, index) =>
        need(
          !reasoning_details || reasoning_details[0].signature === bindingOf(body, index),
          'Invalid `signature` in `thinking` block. The block is bound to a different conversation.',
        ),
      );
    },
    // OpenRouterTeam/ai-sdk-provider: the cause is in `metadata.raw`.
    error: (message) => ({
      error: {
        message: 'Provider returned error',
        code: 400,
        metadata: { raw: JSON.stringify({ error: { message } }) },
      },
    }),
  },
  // ollama/ollama#15457: calls come whole, all with the same index.
  ollama: { whole: { index: 0 }, think: (_, reasoning) => ({ reasoning }) },
  // Gitlawb/openclaude#353
  lmstudio: { think: (_, reasoning_content) => ({ reasoning_content }), error: (message) => ({ error: message }) },
  'llama.cpp': { think: (_, reasoning_content) => ({ reasoning_content }) },
  // docs.vllm.ai, reasoning_outputs; ogx-ai/ogx#4534
  vllm: { think: (_, reasoning) => ({ reasoning }), error: (message) => ({ object: 'error', message, code: 400 }) },
  'openai-compatible': {},
};

function checkMessages({ messages }) {
  let open = [];
  messages.forEach((message, index) => {
    const { role, content, tool_calls: calls, tool_call_id } = message;
    const where = `messages[${index}]`;
    // SDK: only an assistant's calls make up for content, and only a user's content takes images.
    need(content != null || (role === 'assistant' && calls), `Invalid value for '${where}.content': got null.`);
    need(
      role === 'user' || partsOf(message).every(({ type }) => type === 'text'),
      `Invalid '${where}.content': not text.`,
    );
    if (role === 'tool') {
      need(open.includes(tool_call_id), `${where} with role 'tool' must be a response to a message with 'tool_calls'.`);
      open = open.filter((id) => id !== tool_call_id);
      return;
    }
    checkAnswered(open);
    need(calls?.length !== 0, `Invalid '${where}.tool_calls': empty array.`);
    for (const { id, function: called } of calls ?? []) {
      // microsoft/autogen#6377
      need(id && id.length <= 40, `Invalid '${where}.tool_calls.id': expected a string with maximum length 40.`);
      need(/^[\w-]{1,64}$/.test(called.name), `Invalid '${where}.tool_calls.function.name': does not match pattern.`);
      // Ollama: NousResearch/hermes-agent#3468
      need(isJsonObject(called.arguments), 'invalid tool call arguments');
    }
    open = (calls ?? []).map(({ id }) => id);
  });
  checkAnswered(open);
  // llama.cpp takes it for the start of the answer, and Claude refuses it.
  need(
    messages.length && messages.at(-1).role !== 'assistant',
    'The conversation must not end with an assistant message.',
  );
}

// agno-agi/agno#3105
const checkAnswered = (open) =>
  need(
    !open.length,
    `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id': ${open}`,
  );

export function sendChunk(response, delta, finish_reason = null) {
  sendEvent(response, { choices: [{ index: 0, delta, finish_reason }] });
}

/** Without a `provider` it has the common rules, and reports usage only where the script gives it. */
export function chat(provider) {
  const dialect = DIALECTS[provider] ?? {};
  return {
    check(body) {
      onlyFields(body, `${FIELDS} ${dialect.fields ?? ''}`, '');
      // SDK, `stream_options`
      need(
        body.stream || !body.stream_options,
        "The 'stream_options' parameter is only allowed when 'stream' is enabled.",
      );
      const { tools } = body;
      // vishalmysore/Tools4AI#16
      need(
        !tools || (tools.length && tools.length <= (dialect.maxTools ?? 128)),
        `Invalid 'tools': ${tools?.length} items.`,
      );
      tools?.forEach((tool, index) => checkFunction(tool.function, `tools[${index}].function`));
      // BerriAI/litellm#34569, genkit-ai/genkit#6303: from GPT-5.6 on, even with no effort in the request.
      need(
        !tools || !/^gpt-(5\.[6-9]|[6-9])/.test(body.model),
        `Function tools with reasoning_effort are not supported for ${body.model} in /v1/chat/completions. Please use /v1/responses instead.`,
      );
      checkMessages(body);
      dialect.check?.(body);
    },
    error: dialect.error ?? ((message) => ({ error: { message, type: 'invalid_request_error' } })),

    prompt: (body) => [blocksOf(body), dialect.caching?.(body) ?? AUTOMATIC],
    callable: ({ tools = [] }) => tools.map((tool) => tool.function.name),
    results: ({ messages }) => messages.flatMap(({ role, content }) => (role === 'tool' ? textIn(content) : [])),

    async answer(response, body, { texts, calls, finish, usage, thought, bill, writing }) {
      if (dialect.preamble) response.writeHead(200, { 'content-type': 'text/event-stream' }).write(dialect.preamble);
      const thinking = dialect.think?.(body, thought);
      if (thinking) sendChunk(response, thinking);
      for (const content of texts.flatMap(pieces)) sendChunk(response, { content });
      for (const [index, { id, name, text }] of calls.entries()) {
        const cut = dialect.whole ? text.length : 5;
        const opening = { index, id, type: 'function', function: { name, arguments: text.slice(0, cut) } };
        sendChunk(response, {
          tool_calls: [{ ...opening, ...dialect.whole, ...(!index && dialect.sign?.(body, name)) }],
        });
        await writing(() => response.write(': keep-alive\n\n'));
        if (!dialect.whole) sendChunk(response, { tool_calls: [{ index, function: { arguments: text.slice(cut) } }] });
      }
      sendChunk(response, {}, finish ?? (calls.length ? 'tool_calls' : 'stop'));
      const prompt_tokens_details = { cached_tokens: bill.read, cache_write_tokens: bill.written };
      usage ??= provider && { prompt_tokens: bill.input, completion_tokens: bill.output, prompt_tokens_details };
      if (usage) sendEvent(response, { choices: [], usage });
      response.end('data: [DONE]\n\n');
    },
  };
}
