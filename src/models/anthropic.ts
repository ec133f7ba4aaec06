// Anthropic Messages.
import { byIdentity } from '../common/collections';
import type { Json } from '../common/json';
import type { AssistantMessage, ContentPart, Message } from '../protocol/messages';
import type { ModelRequest } from '../protocol/model';
import {
  hasImages,
  IMAGES_REFUSED,
  learn,
  NO_IMAGE,
  ownData,
  safeName,
  type Adapter,
  type ModelTarget,
} from './adapter';
import { anthropicDecoder, Seal } from './anthropic-decoder';
import { argumentsOf, encodeBody, encodeItems, separated, type Body } from './encoding';
import { sendable } from './schemas';

type Quirk = 'budget' | 'no-thinking' | 'no-effort' | 'no-images' | 'no-cache';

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
  /** Thinking that the provider no longer takes, by its seal. Later thinking is sent as usual. */
  const stale = new Set<string>();
  const newCache = (): ((message: Message) => Buffer) => byIdentity((message) => encodeItems(blocksOf(message)));
  let encoded = newCache();

  function contentOf(parts: readonly ContentPart[]): Json[] {
    return parts.flatMap((part): Json[] => {
      if (part.type === 'text') return part.text.trim() ? [{ type: 'text', text: part.text }] : [];
      if (quirks.has('no-images')) return [{ type: 'text', text: NO_IMAGE }];
      return [{ type: 'image', source: { type: 'base64', media_type: part.mediaType, data: part.data } }];
    });
  }

  function sealOf(part: AssistantMessage['parts'][number]): Seal | undefined {
    const seal = part.type === 'reasoning' ? ownData(part.opaque, origin, Seal) : undefined;
    return seal && !stale.has(JSON.stringify(seal)) ? seal : undefined;
  }

  function blocksOf(message: Message): Json[] {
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
      if (!seal) return [];
      return [seal.type === 'thinking' ? { type: seal.type, thinking: part.text, signature: seal.signature } : seal];
    });
    // A message may not end in thinking, as one that was cut off does.
    return blocks.slice(0, blocks.findLastIndex(({ type }) => type === 'text' || type === 'tool_use') + 1);
  }

  /** Sets cache breakpoints at the end of this request and of the one before, as the provider looks back only so far. */
  function history(messages: readonly Message[]): Buffer[] {
    const answer = messages.findLastIndex(({ role }) => role === 'assistant');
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

  function thinking({ messages, maxOutputTokens }: ModelRequest): Json {
    if (reasoning === 'off' || quirks.has('no-thinking')) return {};
    if (!quirks.has('budget')) {
      const effort = reasoning !== 'default' && !quirks.has('no-effort') && { output_config: { effort: reasoning } };
      return { thinking: { type: 'adaptive', display: 'summarized' }, ...effort };
    }
    const budget_tokens = Math.min(BUDGETS[reasoning], Math.floor(maxOutputTokens / 2));
    return budget_tokens >= MIN_BUDGET && mayThink(messages) ? { thinking: { type: 'enabled', budget_tokens } } : {};
  }

  /** Thinking with a budget is refused in a run of tool calls that began without any, as another model's run did. */
  function mayThink(messages: readonly Message[]): boolean {
    const start = messages.findLastIndex(({ role }, index) => role === 'user' && messages[index - 1]?.role !== 'tool');
    const first = messages.slice(start + 1).find((message) => message.role === 'assistant');
    return !first || first.parts.some(sealOf);
  }

  function encode(request: ModelRequest): Body {
    const { system, messages, maxOutputTokens } = request;
    const tools = request.tools.map((tool) => {
      const { schema, ...named } = sendable(tool);
      return { ...named, input_schema: schema };
    });
    const fields = {
      model: name,
      stream: true,
      max_tokens: maxOutputTokens,
      ...thinking(request),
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
    encode,
    decoder: () => anthropicDecoder(origin),
    adapt({ text }, { messages }) {
      const aboutBlocks = /signature|cannot be modified|thinking\W* block|Expected `thinking`/i.test(text);
      const aboutThinking = !aboutBlocks && reasoning !== 'off' && /thinking|adaptive/i.test(text);
      const learned = aboutBlocks
        ? dropThinking(messages)
        : learn(quirks, {
            'no-cache': text.includes('cache_control'),
            'no-effort': reasoning !== 'default' && /effort|output_config/.test(text),
            'no-images': IMAGES_REFUSED.test(text) && hasImages(messages),
            budget: aboutThinking,
            'no-thinking': aboutThinking,
          });
      if (learned) encoded = newCache();
      return learned;
    },
  };
}

function withBreakpoint(blocks: Json[]): Json[] {
  return blocks.map((block, index) => (index === blocks.length - 1 ? { ...block, ...CACHED } : block));
}
