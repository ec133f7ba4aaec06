// Anthropic Messages.
import { byIdentity } from '../common/collections';
import type { Json } from '../common/json';
import type { ContentPart, Message, Part } from '../protocol/messages';
import type { ModelRequest } from '../protocol/model';
import { FIND_TOOLS } from '../protocol/tool';
import { learn, ownData, safeName, type Adapter, type ModelTarget } from './adapter';
import { anthropicDecoder, Seal } from './anthropic-decoder';
import { PLACEHOLDER, withReferences, type Item } from './anthropic-loading';
import { argumentsOf, encodeBody, encodeItems, separated, type Body } from './encoding';
import { sendable } from './schemas';

type Quirk =
  'budget' | 'no-thinking' | 'no-effort' | 'no-cache' | 'no-eager' | 'no-adding' | 'off-between-tools' | 'never-off';

const CACHED = { cache_control: { type: 'ephemeral' } };
const BUDGETS = { default: 8000, low: 2000, medium: 8000, high: 24_000 };
const MIN_BUDGET = 1024;
const OPENINGS = {
  user: Buffer.from('{"role":"user","content":['),
  assistant: Buffer.from('{"role":"assistant","content":['),
};
const CLOSING = Buffer.from(']}');
const BETWEEN = Buffer.from(']},');

export function anthropicAdapter({ name, reasoning = 'default', origin }: ModelTarget): Adapter {
  const quirks = new Set<Quirk>();
  // Another maker's server may pass over a reference, and the model would never see the tool.
  const addsTools = name.includes('claude');
  /** Thinking that the provider no longer takes, by its seal. Later thinking is sent as usual. */
  const stale = new Set<string>();
  const newCache = (): ((message: Item) => Buffer) => byIdentity((message) => encodeItems(blocksOf(message)));
  let encoded = newCache();

  function contentOf(parts: readonly ContentPart[]): Json[] {
    return parts.flatMap((part): Json[] => {
      if (part.type === 'text') return part.text.trim() ? [{ type: 'text', text: part.text }] : [];
      return [{ type: 'image', source: { type: 'base64', media_type: part.mediaType, data: part.data } }];
    });
  }

  function sealOf(part: Part): Seal | undefined {
    const seal = part.type === 'reasoning' ? ownData(part.opaque, origin, Seal) : undefined;
    return seal && !stale.has(JSON.stringify(seal)) ? seal : undefined;
  }

  function blocksOf(message: Item): Json[] {
    if ('blocks' in message) return message.blocks;
    if (message.role === 'user') return contentOf(message.parts);
    if (message.role === 'tool') {
      const result = { type: 'tool_result', tool_use_id: message.callId, content: contentOf(message.parts) };
      return [{ ...result, ...(message.isError && { is_error: true }) }];
    }
    const blocks = message.parts.flatMap((part): Json[] => {
      if (part.type === 'text') return contentOf([part]);
      if (part.type === 'call') {
        return [{ type: 'tool_use', id: part.id, name: safeName(part.name), input: argumentsOf(part.arguments).value }];
      }
      const seal = sealOf(part);
      if (!seal || message.outdated) return [];
      return [seal.type === 'thinking' ? { type: seal.type, thinking: part.text, signature: seal.signature } : seal];
    });
    // A message may not end in thinking, as one that was cut off does.
    return blocks.slice(0, blocks.findLastIndex(({ type }) => type === 'text' || type === 'tool_use') + 1);
  }

  /** Sets cache breakpoints at the end of this request and of the one before, as the provider looks back only so far. */
  function history(messages: readonly Item[]): Buffer[] {
    const answer = messages.findLastIndex((message) => message.role === 'assistant' && 'parts' in message);
    const turns: { role: keyof typeof OPENINGS; pieces: Buffer[] }[] = [];
    messages.forEach((message, index) => {
      const role = message.role === 'assistant' ? 'assistant' : 'user';
      const marks = !quirks.has('no-cache') && role === 'user' && [messages.length - 1, answer - 1].includes(index);
      const piece = marks ? encodeItems(withBreakpoint(blocksOf(message))) : encoded(message);
      const turn = turns.at(-1);
      if (turn?.role === role) turn.pieces.push(piece);
      else if (piece.length) turns.push({ role, pieces: [piece] });
    });
    return turns.flatMap(({ role, pieces }, index) => [
      OPENINGS[role],
      ...separated(pieces),
      index === turns.length - 1 ? CLOSING : BETWEEN,
    ]);
  }

  /** Some models think unless told not to, and each generation has its own word for that. Some cannot stop at all. */
  function leastThinking(): Json {
    if (!quirks.has('never-off'))
      return { thinking: { type: quirks.has('off-between-tools') ? 'between_tools' : 'disabled' } };
    return quirks.has('no-effort') ? {} : { output_config: { effort: 'low' } };
  }

  function thinking(messages: readonly Item[], maxOutputTokens: number): Json {
    if (reasoning === 'off') return leastThinking();
    if (quirks.has('no-thinking')) return {};
    if (!quirks.has('budget')) {
      const effort = reasoning !== 'default' && !quirks.has('no-effort') && { output_config: { effort: reasoning } };
      return { thinking: { type: 'adaptive', display: 'summarized' }, ...effort };
    }
    const budget_tokens = Math.min(BUDGETS[reasoning], Math.floor(maxOutputTokens / 2));
    return budget_tokens >= MIN_BUDGET && mayThink(messages) ? { thinking: { type: 'enabled', budget_tokens } } : {};
  }

  /** Thinking with a budget is refused in a run of tool calls that began without any, as another model's run did. */
  function mayThink(messages: readonly Item[]): boolean {
    const start = messages.findLastIndex(({ role }, index) => role === 'user' && !afterResult(messages, index));
    const first = messages.slice(start + 1).find((message) => message.role === 'assistant');
    return !first || ('parts' in first && !('outdated' in first) && first.parts.some(sealOf));
  }

  function encode(request: ModelRequest): Body {
    const { system, maxOutputTokens } = request;
    const adds = addsTools && !quirks.has('no-adding') && request.tools.some((tool) => tool.name === FIND_TOOLS);
    const added = (adds && request.added) || [];
    const messages = added.length ? withReferences(request.messages, added) : request.messages;
    const tools: Json[] = request.tools.map((tool) => {
      const { schema, ...named } = sendable(tool);
      return {
        ...named,
        input_schema: schema,
        // Without this, an argument is held back until it is whole, and a long file looks like a stall.
        ...(!quirks.has('no-eager') && { eager_input_streaming: true }),
        ...(added.some((addition) => addition.tools.includes(tool.name)) && { defer_loading: true }),
      };
    });
    if (adds) tools.push(PLACEHOLDER);
    const fields = {
      model: name,
      stream: true,
      max_tokens: maxOutputTokens,
      ...thinking(messages, maxOutputTokens),
      ...(tools.length > 0 && { tools }),
      ...(system && { system: [{ type: 'text', text: system, ...(!quirks.has('no-cache') && CACHED) }] }),
    };
    return encodeBody(fields, 'messages', history(messages));
  }

  function dropThinking(messages: readonly Message[]): boolean {
    const seals = messages.flatMap((message) =>
      message.role === 'assistant' ? message.parts.flatMap((part) => sealOf(part) ?? []) : [],
    );
    for (const seal of seals) stale.add(JSON.stringify(seal));
    return seals.length > 0;
  }

  return {
    addsTools,
    encode,
    decoder: () => anthropicDecoder(origin),
    adapt({ text }, { messages, added }) {
      const aboutOff = reasoning === 'off' && /thinking\.type|between_tools|disabled|\bthinking: /.test(text);
      const aboutBlocks = !aboutOff && /signature|cannot be modified|thinking\W* block|Expected `thinking`/i.test(text);
      const aboutThinking = !aboutBlocks && /thinking|adaptive/i.test(text);
      const learned = aboutBlocks
        ? dropThinking(messages)
        : learn(quirks, {
            'off-between-tools': aboutOff && text.includes('between_tools'),
            'never-off': reasoning === 'off' && aboutThinking,
            'no-cache': text.includes('cache_control'),
            'no-eager': text.includes('eager_input_streaming'),
            'no-effort': reasoning !== 'default' && /effort|output_config/.test(text),
            budget: reasoning !== 'off' && aboutThinking,
            'no-thinking': reasoning !== 'off' && aboutThinking,
            // Last, since a server may refuse a reference in any words.
            'no-adding': added !== undefined || /defer_loading|tool.(search|reference)/.test(text),
          });
      if (learned) encoded = newCache();
      return learned;
    },
  };
}

/** Whether the message is sent in one turn with a result before it. */
function afterResult(messages: readonly Item[], index: number): boolean {
  return messages.slice(0, index).findLast(({ role }) => role !== 'user')?.role === 'tool';
}

function withBreakpoint(blocks: Json[]): Json[] {
  return blocks.map((block, index) => (index === blocks.length - 1 ? { ...block, ...CACHED } : block));
}
