// OpenAI Responses.
import { AUTOMATIC } from './cache';
import { checkFunction, hash, need, onlyFields, pieces, sendEvent, textIn } from './rules';

// SDK: `ResponseCreateParamsBase`, `FunctionTool`, and the members of `ResponseInputItem`.
const FIELDS =
  'background context_management conversation include input instructions max_output_tokens metadata model moderation parallel_tool_calls previous_response_id prompt prompt_cache_key prompt_cache_options prompt_cache_retention reasoning safety_identifier service_tier store stream stream_options temperature text tool_choice tools top_logprobs top_p truncation user';
const TOOL_FIELDS = 'type name parameters strict description allowed_callers defer_loading output_schema';
const ITEM_FIELDS = {
  message: 'type role content phase id status',
  reasoning: 'type id summary content encrypted_content status',
  function_call: 'type call_id name arguments id status',
  function_call_output: 'type call_id output id status',
  additional_tools: 'type role tools id',
};
const PARTS = { assistant: ['output_text', 'refusal'], other: ['input_text', 'input_image', 'input_file'] };

const toolsOf = ({ tools = [], input }) => [...tools, ...input.flatMap((item) => item.tools ?? [])];

function checkItem(item, index, { model, input, store }) {
  const where = `input[${index}]`;
  need(ITEM_FIELDS[item.type], `Invalid value: '${item.type}' for '${where}.type'.`);
  onlyFields(item, ITEM_FIELDS[item.type], `${where}.`);
  const parts = item.type === 'message' ? item.content : item.output;
  for (const { type } of Array.isArray(parts) ? parts : []) {
    need((PARTS[item.role] ?? PARTS.other).includes(type), `Invalid value: '${type}' in '${where}'.`);
  }
  const has = (type, items) => items.some((other) => other.type === type && other.call_id === item.call_id);
  switch (item.type) {
    case 'function_call':
      // openai/openai-agents-python#673
      need(has('function_call_output', input.slice(index)), `No tool output found for function call ${item.call_id}.`);
      return need(/^[\w-]{1,64}$/.test(item.name), `Invalid '${where}.name': string does not match pattern.`);
    case 'function_call_output':
      // continuedev/continue#10092
      return need(
        has('function_call', input.slice(0, index)),
        `No tool call found for function call output with call_id ${item.call_id}.`,
      );
    case 'additional_tools':
      // SDK, `ResponseInputItem.AdditionalTools`
      return need(item.role === 'developer', `Invalid value: '${item.role}' for '${where}.role'.`);
    case 'reasoning': {
      // vercel/ai#7543
      need(
        store !== false || item.encrypted_content,
        `Item with id '${item.id}' not found. Items are not persisted when \`store\` is set to false.`,
        404,
      );
      need(
        item.encrypted_content === hash(model, item.id),
        `The encrypted content for item ${item.id} could not be verified.`,
      );
      // OpenHands/software-agent-sdk#2178
      const next = input[index + 1];
      need(
        next?.role === 'assistant' || ['function_call', 'reasoning'].includes(next?.type),
        `Item '${item.id}' of type 'reasoning' was provided without its required following item.`,
      );
    }
  }
}

export const responses = {
  check(body) {
    onlyFields(body, FIELDS, '');
    need(!(body.max_output_tokens < 16), "Invalid 'max_output_tokens': integer below minimum value. Expected >= 16.");
    toolsOf(body).forEach((tool, index) => {
      onlyFields(tool, TOOL_FIELDS, `tools[${index}].`);
      checkFunction(tool, `tools[${index}]`);
    });
    body.input.forEach((item, index) => checkItem(item, index, body));
  },
  error: (message) => ({ error: { message, type: 'invalid_request_error' } }),

  prompt: ({ tools = [], instructions = '', input }) => [
    [...tools, instructions, ...input].map((content) => ({ content })),
    AUTOMATIC,
  ],
  callable: (body) => toolsOf(body).map(({ name }) => name),
  results: ({ input }) => input.flatMap(({ type, output }) => (type === 'function_call_output' ? textIn(output) : [])),

  async answer(response, body, { texts, calls, finish, thought, bill, writing }) {
    const send = (event) => sendEvent(response, event, event.type);
    const output = [];
    async function item(done, stream, text, wait?) {
      send({ type: 'response.output_item.added', item: { type: done.type, name: done.name } });
      await wait?.();
      for (const delta of pieces(text)) send({ type: `response.${stream}.delta`, delta });
      send({ type: 'response.output_item.done', item: done });
      output.push(done);
    }
    if (body.reasoning?.effort !== 'none') {
      const id = `rs_${hash(thought)}`;
      const sealed = body.include?.includes('reasoning.encrypted_content') && {
        encrypted_content: hash(body.model, id),
      };
      const summary = [{ type: 'summary_text', text: thought }];
      await item({ type: 'reasoning', id, summary, ...sealed }, 'reasoning_summary_text', thought);
    }
    for (const text of texts) {
      await item({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] }, 'output_text', text);
    }
    for (const { id, name, text } of calls) {
      const done = { type: 'function_call', call_id: id, name, arguments: text };
      await item(done, 'function_call_arguments', text, () => writing(() => response.write(': keep-alive\n\n')));
    }
    const reason = { length: 'max_output_tokens', content_filter: 'content_filter' }[finish];
    const usage = {
      input_tokens: bill.input,
      output_tokens: bill.output,
      input_tokens_details: { cached_tokens: bill.read },
    };
    const type = reason ? 'response.incomplete' : 'response.completed';
    send({ type, response: { output, usage, incomplete_details: reason && { reason } } });
    response.end();
  },
};
