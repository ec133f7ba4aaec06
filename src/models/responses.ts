// OpenAI Responses, with nothing stored at the provider: reasoning travels encrypted in the history.
import { byIdentity } from '../common/collections';
import type { Json } from '../common/json';
import { textOf } from '../common/messages';
import type { AssistantMessage, ContentPart, Message } from '../protocol/messages';
import type { ModelRequest } from '../protocol/model';
import { digest, learn, ownData, safeName, type Adapter, type ModelTarget } from './adapter';
import { argumentsOf, encodeBody, encodeItems, separated, stringify, type Body } from './encoding';
import { Phase, ReasoningItem, responsesDecoder } from './responses-decoder';
import { sendable } from './schemas';

type Quirk = 'no-summary' | 'no-effort' | 'no-encryption' | 'no-cache-key' | 'no-adding';

export function responsesAdapter({ name, reasoning = 'default', origin }: ModelTarget): Adapter {
  const quirks = new Set<Quirk>();
  /** Reasoning that the provider no longer takes. Later reasoning is sent as usual. */
  const stale = new Set<string>();
  const newCache = (): ((message: Message) => Buffer) => byIdentity((message) => encodeItems(itemsOf(message)));
  let encoded = newCache();
  const cacheKey = byIdentity((first: Message) => digest(stringify(first), 32));

  function contentOf(parts: readonly ContentPart[]): string | Json[] {
    if (parts.every(({ type }) => type === 'text')) return textOf(parts);
    return parts.map((part) =>
      part.type === 'text'
        ? { type: 'input_text', text: part.text }
        : { type: 'input_image', detail: 'auto', image_url: `data:${part.mediaType};base64,${part.data}` },
    );
  }

  function reasoningOf(part: AssistantMessage['parts'][number]): ReasoningItem[] {
    const item = part.type === 'reasoning' ? ownData(part.opaque, origin, ReasoningItem) : undefined;
    // An item with nothing but its id would be looked for in the provider's store.
    return item && (item.encrypted_content || item.content?.length) && !stale.has(stringify(item)) ? [item] : [];
  }

  function itemsOf(message: Message): Json[] {
    if (message.role === 'user') return [{ type: 'message', role: 'user', content: contentOf(message.parts) }];
    if (message.role === 'tool') {
      return [{ type: 'function_call_output', call_id: message.callId, output: contentOf(message.parts) }];
    }
    const items = message.parts.flatMap((part): Json[] => {
      if (part.type === 'reasoning') return reasoningOf(part);
      if (part.type === 'call') {
        const args = argumentsOf(part.arguments).text;
        return [{ type: 'function_call', call_id: part.id, name: safeName(part.name), arguments: args }];
      }
      const content = [{ type: 'output_text', text: part.text, annotations: [] }];
      return [{ type: 'message', role: 'assistant', content, phase: ownData(part.opaque, origin, Phase) }];
    });
    // Reasoning is refused without the item that followed from it.
    return items.slice(0, items.findLastIndex(({ type }) => type !== 'reasoning') + 1);
  }

  function encode({ system, messages, tools, added = [], maxOutputTokens }: ModelRequest): Body {
    const effort = reasoning === 'off' ? 'none' : reasoning;
    const wanted = {
      ...(effort !== 'default' && !quirks.has('no-effort') && { effort }),
      ...(effort !== 'none' && !quirks.has('no-summary') && { summary: 'auto' }),
    };
    const all = tools.map((tool) => {
      const { schema, ...named } = sendable(tool);
      return { type: 'function', ...named, parameters: schema, strict: false };
    });
    const additions = quirks.has('no-adding') ? [] : added;
    const functions = all.filter(({ name }) => !additions.some((addition) => addition.tools.includes(name)));
    const input = messages.map((message) => encoded(message));
    for (const { after, tools: names } of additions.toReversed()) {
      const late = all.filter(({ name }) => names.includes(name));
      input.splice(after + 1, 0, encodeItems([{ type: 'additional_tools', role: 'developer', tools: late }]));
    }
    const fields = {
      model: name,
      stream: true,
      store: false,
      max_output_tokens: Math.max(maxOutputTokens, 16),
      ...(Object.keys(wanted).length > 0 && { reasoning: wanted }),
      ...(!quirks.has('no-encryption') && { include: ['reasoning.encrypted_content'] }),
      ...(!quirks.has('no-cache-key') && messages[0] && { prompt_cache_key: cacheKey(messages[0]) }),
      ...(functions.length > 0 && { tools: functions }),
      ...(system && { instructions: system }),
    };
    return encodeBody(fields, 'input', separated(input));
  }

  function dropReasoning(messages: readonly Message[]): boolean {
    const items = messages.flatMap((message) =>
      message.role === 'assistant' ? message.parts.flatMap(reasoningOf) : [],
    );
    for (const item of items) stale.add(stringify(item));
    return items.length > 0;
  }

  return {
    // Another maker's server may pass over an item that it does not know, and the model would never see the tool.
    addsTools: /^gpt-\d/.test(name),
    encode,
    decoder: () => responsesDecoder(origin),
    adapt({ text }, { messages, added }) {
      const aboutItems = /invalid_encrypted_content|could not be (verified|decrypted)|\brs_\w+|type 'reasoning'/.test(
        text,
      );
      const learned = aboutItems
        ? dropReasoning(messages)
        : learn(quirks, {
            'no-encryption': /encrypted.content|param=include/i.test(text),
            'no-effort': reasoning !== 'default' && /effort/.test(text),
            'no-summary': /reasoning/.test(text),
            'no-cache-key': text.includes('prompt_cache_key'),
            // Last, since a server may refuse the item in any words.
            'no-adding': added !== undefined,
          });
      if (learned) encoded = newCache();
      return learned;
    },
  };
}
