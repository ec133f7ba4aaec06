// Anthropic Messages. "Guide" is anthropics/skills, skills/claude-api.
import { createRequire } from 'node:module';
import { AT_BREAKPOINTS, blockOf, prefixesOf } from './cache';
import { hash, need, onlyFields, pieces, sendEvent, textIn } from './rules';

// SDK: `MessageCreateParamsBase`, `Tool`, and each block's `Param` type.
const FIELDS =
  'model max_tokens messages cache_control container diagnostics inference_geo metadata output_config service_tier speed stop_sequences stream system thinking tool_choice tools';
const TOOL_FIELDS =
  'name input_schema allowed_callers cache_control defer_loading description eager_input_streaming input_examples strict type';
const BLOCK_FIELDS = {
  text: 'type text cache_control citations',
  image: 'type source cache_control',
  thinking: 'type thinking signature',
  redacted_thinking: 'type data',
  tool_use: 'type id name input cache_control',
  tool_result: 'type tool_use_id content is_error cache_control',
  tool_reference: 'type tool_name cache_control',
};

/**
 * How each generation takes `thinking`: the types that it accepts, and what it does when the field is left out.
 * Guide, shared/model-migration.md; `between_tools` is the SDK's `ThinkingConfigBetweenTools`.
 */
const THINKING = [
  { models: /-4-5/, types: ['enabled', 'disabled'], usual: 'disabled' },
  { models: /-4-[78]/, types: ['adaptive', 'disabled'], usual: 'disabled' },
  { models: /sonnet-5-\d/, types: ['adaptive', 'between_tools'], usual: 'adaptive' },
  { models: /fable|opus-5-\d/, types: ['adaptive'], usual: 'adaptive' },
  { models: /./, types: ['adaptive', 'disabled'], usual: 'adaptive' },
];
const thinkingOf = ({ model }) => THINKING.find(({ models }) => models.test(model));
const thinks = (body) => ['adaptive', 'enabled'].includes(body.thinking?.type ?? thinkingOf(body).usual);

const contentOf = ({ content = [] }) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content);
const blocksIn = (body) => body.messages.flatMap(contentOf);
const referencesIn = (block) =>
  block.type === 'tool_result' ? contentOf(block).flatMap(({ tool_name }) => tool_name ?? []) : [];

/**
 * Tools, then system text, then messages (guide, shared/prompt-caching.md). A deferred tool enters where it is referred
 * to (SDK, `Tool.defer_loading`), but having any adds a preamble (pydantic/pydantic-ai, docs/tools-advanced.md).
 */
function headOf({ tools = [], system }) {
  return [
    ...(tools.some((tool) => tool.defer_loading) ? [{ content: 'Some tools are deferred.' }] : []),
    ...tools.filter((tool) => !tool.defer_loading).map((tool) => blockOf(tool)),
    ...contentOf({ content: system }).map((block) => blockOf(block)),
  ];
}

function historyOf({ tools = [], messages }) {
  return messages.flatMap((message) =>
    contentOf(message).map((block) => {
      const loaded = tools.filter(({ name }) => referencesIn(block).includes(name));
      return blockOf(block, { role: message.role, loaded });
    }),
  );
}

/** The hash of all that comes before each block of the messages, and before the answer. */
function bindingsOf(body) {
  const head = [{ content: '' }, ...headOf(body)];
  return prefixesOf('', [...head, ...historyOf(body)])
    .slice(head.length - 1)
    .map(({ key }) => key);
}

/** Loaded on first use, since most tests never speak this protocol. */
let ajv;
const newAjv = () => new (createRequire(import.meta.url)('ajv/dist/2020'))();

function checkTools({ tools = [] }) {
  tools.forEach((tool, index) => {
    const where = `tools.${index}.custom`;
    onlyFields(tool, TOOL_FIELDS, `${where}.`);
    // github/copilot-cli#2581
    need(/^[\w-]{1,128}$/.test(tool.name), `${where}.name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'`);
    // anthropics/claude-code#710
    need(
      tool.input_schema.type === 'object' && !['oneOf', 'allOf', 'anyOf'].some((key) => key in tool.input_schema),
      `${where}.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level`,
    );
    // deanxv/done-hub#33
    need(
      (ajv ??= newAjv()).validateSchema(tool.input_schema),
      `${where}.input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12`,
    );
    // pydantic/pydantic-ai, models/anthropic.py
    need(!tool.defer_loading || !tool.cache_control, 'Tools with defer_loading cannot use prompt caching');
  });
  // anthropics/claude-code#14111
  need(new Set(tools.map(({ name }) => name)).size === tools.length, 'tools: Tool names must be unique.');
  // Guide, SKILL.md
  need(!tools.length || tools.some((tool) => !tool.defer_loading), 'All tools have defer_loading set');
}

function checkBlock(block, where, { tools = [] }) {
  need(BLOCK_FIELDS[block.type], `${where}: Input tag '${block.type}' does not match any of the expected tags`);
  onlyFields(block, BLOCK_FIELDS[block.type], `${where}.`);
  // anthropics/claude-code#60009, #23440
  if (block.type === 'text') need(block.text.trim(), `${where}: text content blocks must be non-empty`);
  if (block.type === 'tool_use') {
    // SDK, `ToolUseBlockParam`
    need(/^[\w-]+$/.test(block.id), `${where}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`);
    need(block.input?.constructor === Object, `${where}.tool_use.input: Input should be a valid dictionary`);
  }
  if (block.type !== 'tool_result') return;
  const [content, references] = [contentOf(block), referencesIn(block)];
  content.forEach((inner, index) => checkBlock(inner, `${where}.content.${index}`, { tools }));
  // Not in the vendor's docs: several public projects quote this refusal from the live service.
  need(
    [0, content.length].includes(references.length),
    `${where}: Tool definitions/code execution functions cannot be mixed with other content`,
  );
  // pydantic/pydantic-ai, models/anthropic.py
  const unknown = references.find((name) => !tools.some((tool) => tool.name === name));
  need(!unknown, `Tool reference '${unknown}' not found in available tools`);
}

function checkMessages(body) {
  const { messages } = body;
  // SDK, `MessageCreateParamsBase.messages`
  need(messages.at(-1)?.role === 'user', 'This model does not support assistant message prefill.');
  let open = [];
  messages.forEach((message, at) => {
    const content = contentOf(message);
    need(content.length, `messages.${at}: all messages must have non-empty content`);
    content.forEach((block, index) => checkBlock(block, `messages.${at}.content.${index}`, body));
    // anthropics/claude-code#2043
    const leading = content.slice(0, open.length).map(({ tool_use_id }) => tool_use_id);
    const lacking = open.filter((id) => !leading.includes(id));
    need(
      !lacking.length,
      `messages.${at - 1}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${lacking}`,
    );
    // anthropics/claude-code#14075
    const stray = content.slice(open.length).find(({ type }) => type === 'tool_result');
    need(!stray, `messages.${at}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${stray?.tool_use_id}`);
    open = content.flatMap(({ type, id }) => (type === 'tool_use' ? id : []));
  });
  const ids = blocksIn(body).flatMap(({ id }) => id ?? []);
  need(new Set(ids).size === ids.length, 'messages: `tool_use` ids must be unique');
}

function checkThinking(body) {
  const { thinking, max_tokens, messages } = body;
  const { types } = thinkingOf(body);
  if (thinking?.type === 'disabled' && types.includes('between_tools')) {
    need(
      false,
      'To turn thinking off on this model, send "thinking": {"type": "between_tools"} instead of {"type": "disabled"}.',
    );
  }
  need(
    !thinking || types.includes(thinking.type),
    `"thinking.type.${thinking?.type}" is not supported for this model.`,
  );
  if (thinking?.type === 'enabled') {
    // SDK, `ThinkingConfigEnabled`
    need(thinking.budget_tokens >= 1024, 'thinking.enabled.budget_tokens: Input should be at least 1024');
    need(thinking.budget_tokens < max_tokens, '`max_tokens` must be greater than `thinking.budget_tokens`.');
    // lbjlaq/Antigravity-Manager#139
    const start = messages.findLastIndex((one) => one.role === 'user' && contentOf(one)[0].type !== 'tool_result');
    const found = messages[start + 1] && contentOf(messages[start + 1])[0].type;
    need(
      !found || found.endsWith('thinking'),
      `Expected \`thinking\` or \`redacted_thinking\`, but found \`${found}\`.`,
    );
  }
  const bindings = bindingsOf(body);
  blocksIn(body).forEach(({ type, thinking: text, signature }, index) => {
    if (type !== 'thinking') return;
    const [seal, binding] = signature.split('.');
    // anthropics/anthropic-sdk-python#1598
    need(seal === hash(body.model, text), 'Invalid `signature` in `thinking` block');
    // platform.claude.com/docs/en/build-with-claude/preserved-thinking; anomalyco/opencode#48637
    need(
      !/-5-\d/.test(body.model) || binding === bindings[index],
      'Invalid `signature` in `thinking` block. The block is bound to a different conversation.',
    );
  });
}

export const anthropic = {
  check(body, { raw, headers }) {
    need(headers['anthropic-version'], 'anthropic-version: header is required');
    // anthropics/claude-code#50019
    need(!/(?<!\\)(\\\\)*\\ud[89a-f]/.test(raw), 'The request body is not valid JSON: no low surrogate in string');
    onlyFields(body, FIELDS, '');
    need(Number.isInteger(body.max_tokens), 'max_tokens: Field required');
    checkTools(body);
    contentOf({ content: body.system }).forEach((block, index) => checkBlock(block, `system.${index}`, body));
    checkMessages(body);
    // Guide, shared/prompt-caching.md
    const marks = [...headOf(body), ...historyOf(body)].filter(({ breakpoint }) => breakpoint).length;
    need(marks <= 4, `A maximum of 4 blocks with cache_control may be provided. Found ${marks}.`);
    checkThinking(body);
  },
  error: (message) => ({ type: 'error', error: { type: 'invalid_request_error', message } }),

  /** A change of `thinking` keeps the cache of the tools and the system text, and loses that of the messages. */
  prompt: (body) => [[...headOf(body), { content: body.thinking ?? '' }, ...historyOf(body)], AT_BREAKPOINTS],
  callable(body) {
    const loaded = blocksIn(body).flatMap(referencesIn);
    return (body.tools ?? []).flatMap(({ name, defer_loading }) =>
      !defer_loading || loaded.includes(name) ? name : [],
    );
  },
  results: (body) => blocksIn(body).flatMap((block) => (block.type === 'tool_result' ? textIn(block.content) : [])),

  async answer(response, body, { texts, calls, finish, thought, bill, writing }) {
    const send = (event) => sendEvent(response, event, event.type);
    let index = 0;
    async function block(content_block, deltas, wait?) {
      send({ type: 'content_block_start', index, content_block });
      await wait?.();
      for (const delta of deltas) send({ type: 'content_block_delta', index, delta });
      send({ type: 'content_block_stop', index: index++ });
    }
    const { input, read, written } = bill;
    const cached = { cache_read_input_tokens: read, cache_creation_input_tokens: written };
    send({ type: 'message_start', message: { usage: { input_tokens: input - read - written, ...cached } } });
    if (thinks(body)) {
      const signature = `${hash(body.model, thought)}.${bindingsOf(body).at(-1)}`;
      await block({ type: 'thinking', thinking: '' }, [
        { type: 'thinking_delta', thinking: thought },
        { type: 'signature_delta', signature },
      ]);
    }
    for (const whole of texts) {
      await block(
        { type: 'text', text: '' },
        pieces(whole).map((text) => ({ type: 'text_delta', text })),
      );
    }
    for (const { id, name, text } of calls) {
      // SDK, `Tool.eager_input_streaming`; anthropics/anthropic-sdk-python#1456: without it, only pings come meanwhile.
      const eager = body.tools.find((tool) => tool.name === name)?.eager_input_streaming;
      const delta = (partial_json) => ({ type: 'input_json_delta', partial_json });
      const tick = () => send(eager ? { type: 'content_block_delta', index, delta: delta(' ') } : { type: 'ping' });
      await block({ type: 'tool_use', id, name, input: {} }, pieces(text).map(delta), () => writing(tick));
    }
    const stop_reason = { length: 'max_tokens', content_filter: 'refusal' }[finish];
    const delta = { stop_reason: stop_reason ?? (calls.length ? 'tool_use' : 'end_turn') };
    send({ type: 'message_delta', delta, usage: { output_tokens: bill.output } });
    send({ type: 'message_stop' });
    response.end();
  },
};
