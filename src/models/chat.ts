// OpenAI Chat Completions.
import { byIdentity } from '../common/collections';
import type { Json } from '../common/json';
import { callsOf, textOf } from '../common/messages';
import type { AssistantMessage, ContentPart, Message } from '../protocol/messages';
import type { ModelRequest } from '../protocol/model';
import { digest, learn, ownData, safeName, type Adapter, type ModelTarget } from './adapter';
import { chatDecoder, Echo, ReasoningField } from './chat-decoder';
import { argumentsOf, encodeBody, encodeItems, separated, stringify, type Body } from './encoding';
import { sendable } from './schemas';

/** The ways in which servers differ. Those that a preset does not settle are learned from a rejection. */
type Quirk =
  | 'other-cap-name'
  | 'no-stream-options'
  | 'no-effort'
  | 'no-echo'
  | 'reasoning-always'
  | 'signature-always'
  | 'short-ids'
  | 'alternate';

const MAX_ID = 40;
const CACHED = { cache_control: { type: 'ephemeral' } };
/** What Gemini takes in place of a signature on a call that another model made. */
const UNSIGNED = { extra_content: { google: { thought_signature: 'skip_thought_signature_validator' } } };
const BAD_SIGNATURE = /(invalid|corrupted)\W+(thought.)?signature|signature is (not |in)valid|cannot be modified/i;
const UNKNOWN_FIELD = /unsupported|not supported|unrecognized|unknown|not permitted|not allowed|unexpected|extra/i;

export function chatAdapter({ endpoint, name, reasoning = 'default', origin }: ModelTarget): Adapter {
  const provider = endpoint.preset.id;
  const quirks = new Set<Quirk>();
  learn(quirks, { 'other-cap-name': provider === 'openai' || provider === 'azure' });
  learn(quirks, { 'reasoning-always': provider === 'deepseek', 'signature-always': provider === 'gemini' });
  const marksCache = provider === 'openrouter' && /^(anthropic|qwen)\//.test(name);
  /** The messages whose signed reasoning the provider no longer takes. Later reasoning is sent as usual. */
  const stale = new Set<string>();
  const newCache = (): ((message: Message) => Buffer) => byIdentity((message) => encodeItems(itemsOf(message)));
  let encoded = newCache();

  const idOf = (id: string): string =>
    quirks.has('short-ids') ? digest(id, 9) : id.length > MAX_ID ? digest(id, MAX_ID) : id;

  function contentOf(parts: readonly ContentPart[]): string | Json[] {
    if (parts.every(({ type }) => type === 'text')) return textOf(parts);
    return parts.map((part) =>
      part.type === 'text'
        ? { type: 'text', text: part.text }
        : { type: 'image_url', image_url: { url: `data:${part.mediaType};base64,${part.data}` } },
    );
  }

  function itemsOf(message: Message): Json[] {
    if (message.role === 'assistant') return assistantItems(message);
    if (message.role === 'user') return [{ role: 'user', content: contentOf(message.parts) }];
    return [{ role: 'tool', tool_call_id: idOf(message.callId), content: textOf(message.parts) }];
  }

  function assistantItems(message: AssistantMessage): Json[] {
    // Only Claude binds its reasoning to the history. Other models need theirs back even after an edit.
    const unbound = message.outdated && name.includes('claude');
    const echoes = !quirks.has('no-echo') && !unbound && !(stale.size && stale.has(sealOf(message)));
    const content = textOf(message.parts);
    const calls = callsOf(message).map((call, index) => ({
      ...(index === 0 && quirks.has('signature-always') && UNSIGNED),
      ...(echoes && ownData(call.opaque, origin, Echo)),
      id: idOf(call.id),
      type: 'function',
      function: { name: safeName(call.name), arguments: argumentsOf(call.arguments).text },
    }));
    if (!content && !calls.length) return [];
    const item: Json = { role: 'assistant', content: content || null, ...(calls.length > 0 && { tool_calls: calls }) };
    if (quirks.has('reasoning-always')) item.reasoning_content = '';
    if (!echoes) return [item];
    for (const part of message.parts) {
      const field = part.type === 'reasoning' && ownData(part.opaque, origin, ReasoningField);
      if (field) item[field] = part.text;
    }
    return [{ ...ownData(message.opaque, origin, Echo), ...item }];
  }

  /** What tells a message's signed reasoning from any other's. Empty when it has none. */
  function sealOf(message: AssistantMessage): string {
    const data = [message, ...callsOf(message)].flatMap(({ opaque }) => ownData(opaque, origin, Echo) ?? []);
    return data.length ? digest(stringify(data), 32) : '';
  }

  function dropSigned(messages: readonly Message[]): boolean {
    const known = stale.size;
    for (const seal of messages.map((message) => message.role === 'assistant' && sealOf(message))) {
      if (seal) stale.add(seal);
    }
    return stale.size > known;
  }

  /** The message again, as the end of what the provider is to cache. */
  function marked(message: Message): Buffer {
    const items = itemsOf(message).map((item) =>
      typeof item.content === 'string' && item.content
        ? { ...item, content: [{ type: 'text', text: item.content, ...CACHED }] }
        : item,
    );
    return encodeItems(items);
  }

  function history(given: readonly Message[]): Buffer[] {
    const messages = quirks.has('alternate') ? alternating(given) : given;
    const pieces: Buffer[] = [];
    let images: ContentPart[] = [];
    // The end of this request and of the one before, as the provider looks back only so far.
    const ends = marksCache
      ? [messages.length - 1, messages.findLastIndex(({ role }) => role === 'assistant') - 1]
      : [];
    messages.forEach((message, index) => {
      pieces.push(ends.includes(index) ? marked(message) : encoded(message));
      if (message.role !== 'tool') return;
      // A tool message takes no image, and nothing may come between the results of one step.
      for (const part of message.parts) {
        if (part.type === 'image') images.push({ type: 'text', text: `An image from ${message.name}:` }, part);
      }
      if (!images.length || messages[index + 1]?.role === 'tool') return;
      if (quirks.has('alternate')) pieces.push(encodeItems([{ role: 'assistant', content: 'OK.' }]));
      pieces.push(encodeItems([{ role: 'user', content: contentOf(images) }]));
      images = [];
    });
    return pieces;
  }

  function effort(): Json {
    if (reasoning === 'default' || quirks.has('no-effort')) return {};
    const level = reasoning === 'off' ? 'none' : reasoning;
    if (provider === 'openrouter') return { reasoning: { effort: level } };
    return provider === 'deepseek' && reasoning === 'off'
      ? { thinking: { type: 'disabled' } }
      : { reasoning_effort: level };
  }

  function encode({ system, messages, tools, maxOutputTokens }: ModelRequest): Body {
    const functions = tools.map((tool) => {
      const { schema, ...named } = sendable(tool, provider === 'gemini');
      return { type: 'function', function: { ...named, parameters: schema } };
    });
    const fields = {
      model: name,
      stream: true,
      ...(!quirks.has('no-stream-options') && { stream_options: { include_usage: true } }),
      [quirks.has('other-cap-name') ? 'max_completion_tokens' : 'max_tokens']: maxOutputTokens,
      ...effort(),
      ...(functions.length > 0 && { tools: functions }),
    };
    const content = marksCache ? [{ type: 'text', text: system, ...CACHED }] : system;
    const opening = encodeItems(system ? [{ role: 'system', content }] : []);
    return encodeBody(fields, 'messages', separated([opening, ...history(messages)]));
  }

  let renamedCap = false;
  return {
    encode,
    decoder: () => chatDecoder(origin),
    adapt({ text }, request) {
      const unknown = UNKNOWN_FIELD.test(text);
      if (!renamedCap && unknown && /max_(completion_)?tokens/.test(text)) {
        if (!quirks.delete('other-cap-name')) quirks.add('other-cap-name');
        return (renamedCap = true);
      }
      const demanded = /must be passed back|missing/i.test(text);
      const learned =
        (BAD_SIGNATURE.test(text) && dropSigned(request.messages)) ||
        learn(quirks, {
          'no-stream-options': /stream_options|include_usage/.test(text),
          'no-effort': reasoning !== 'default' && /effort|support thinking/i.test(text),
          'reasoning-always': demanded && text.includes('reasoning_content'),
          'signature-always': demanded && /thought.?signature/i.test(text),
          'no-echo':
            !demanded && /reasoning(_content|_details)|\.reasoning|'reasoning'|signature|extra_content/.test(text),
          'short-ids': /tool.call.id.*length of 9/i.test(text),
          alternate: /roles must alternate|role 'user' after role 'tool'|successive user/i.test(text),
        });
      if (learned) encoded = newCache();
      return learned;
    },
  };
}

/** For chat templates that take a user message only after an answer: any other joins the message before it. */
function alternating(messages: readonly Message[]): Message[] {
  const joined: Message[] = [];
  for (const message of messages) {
    const last = joined.at(-1);
    if (message.role !== 'user' || !last || last.role === 'assistant') joined.push(message);
    else joined[joined.length - 1] = { ...last, parts: [...last.parts, ...message.parts] };
  }
  return joined;
}
