// Tools that come in mid-conversation. Anthropic leaves a tool with `defer_loading` out of the cached prefix, and shows
// it to the model where a result refers to it.
import type { Json } from '../common/json';
import { textOf } from '../common/messages';
import type { Message } from '../protocol/messages';
import type { Addition } from '../protocol/model';
import { FIND_TOOLS } from '../protocol/tool';

/** A message, or blocks that stand in for one. */
export type Item = Message | { role: Message['role']; blocks: Json[] };

/** Having any deferred tool changes the start of the prompt, so this one is there from the first request. */
export const PLACEHOLDER = {
  name: 'belay_placeholder',
  description: 'Never loaded.',
  input_schema: { type: 'object', properties: {} },
  defer_loading: true,
};

/**
 * Only a result can hold references, and it can hold nothing else. They take the place of the step's own search result,
 * whose text then follows. Tools that came in some other way get a search of their own.
 */
export function withReferences(messages: readonly Message[], added: readonly Addition[]): readonly Item[] {
  const items: Item[][] = messages.map((message) => [message]);
  let earlier = -1;
  for (const { after, tools } of added) {
    const content = tools.map((tool_name) => ({ type: 'tool_reference', tool_name }));
    const result = (id: string): Item => ({
      role: 'tool',
      blocks: [{ type: 'tool_result', tool_use_id: id, content }],
    });
    const index = messages.findLastIndex(
      (message, at) => at <= after && (message.role === 'assistant' || isSearch(message)),
    );
    const search = index > earlier ? messages[index] : undefined;
    if (search?.role === 'tool') {
      items[index] = [result(search.callId)];
      items[after]?.push({
        role: 'user',
        blocks: [{ type: 'text', text: `<belay>\n${textOf(search.parts)}\n</belay>` }],
      });
    } else {
      const call = { type: 'tool_use', id: `belay_load_${after}`, name: FIND_TOOLS, input: { query: tools.join(' ') } };
      items[after]?.push({ role: 'assistant', blocks: [call] }, result(call.id));
    }
    earlier = after;
  }
  return items.flat();
}

function isSearch(message: Message): boolean {
  return message.role === 'tool' && message.name === FIND_TOOLS && !message.isError;
}
