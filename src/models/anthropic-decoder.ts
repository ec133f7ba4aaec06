import * as z from 'zod';
import type { AssistantMessage } from '../protocol/messages';
import type { Reply } from '../protocol/model';
import { Count, IN_CALL, PROGRESS, type Decoder, type Delta } from './adapter';

/** A reasoning part's opaque data: its thinking block without the text. */
export const Seal = z.discriminatedUnion('type', [
  z.object({ type: z.literal('thinking'), signature: z.string() }),
  z.object({ type: z.literal('redacted_thinking'), data: z.string() }),
]);
export type Seal = z.infer<typeof Seal>;

const text = z.string().nullish();
const Counts = z.object({
  input_tokens: Count,
  output_tokens: Count,
  cache_read_input_tokens: Count,
  cache_creation_input_tokens: Count,
});
/** A block as it opens, or a delta of one. */
const Piece = z.object({
  type: z.string().default(''),
  id: text,
  name: text,
  input: z.unknown().optional(),
  data: text,
  text,
  thinking: text,
  signature: text,
  partial_json: text,
  stop_reason: text,
});
type Piece = z.infer<typeof Piece>;

/** Events and blocks of other types are passed over: the protocol adds to both. */
const Frame = z.object({
  type: z.string(),
  index: z.number().default(0),
  message: z.object({ usage: Counts.nullish() }).optional(),
  content_block: Piece.optional(),
  delta: Piece.optional(),
  usage: Counts.nullish(),
  content: z.array(Piece).optional(),
  stop_reason: text,
});

const FINISHES: Record<string, Reply['finish']> = {
  max_tokens: 'length',
  model_context_window_exceeded: 'length',
  refusal: 'refusal',
};

interface Block {
  opening: Piece;
  text: string;
  signature: string;
}

export function anthropicDecoder(origin: string): Decoder {
  const blocks = new Map<number, Block>();
  let counts: z.infer<typeof Counts> | undefined;
  let stop: string | undefined;
  let over = false;

  function add(index: number, piece: Piece, opens: boolean): Delta[] {
    if (opens) blocks.set(index, { opening: piece, text: '', signature: '' });
    const block = blocks.get(index);
    const delta = piece.text ?? piece.thinking ?? piece.partial_json ?? '';
    if (!block) return [];
    block.text += delta;
    block.signature += piece.signature ?? '';
    if (piece.text) return [{ type: 'text', delta }];
    if (piece.thinking) return [{ type: 'reasoning', delta }];
    if (!delta && !piece.signature && !piece.name) return [];
    return [block.opening.type === 'tool_use' ? IN_CALL : PROGRESS];
  }

  function partsOf({ opening, text, signature }: Block): AssistantMessage['parts'] {
    const { type, id, name, input, data } = opening;
    if (type === 'text') return text ? [{ type, text }] : [];
    if (type === 'tool_use') {
      return [{ type: 'call', id: id ?? '', name: name ?? '', arguments: text || JSON.stringify(input ?? {}) }];
    }
    const seal = Seal.safeParse({ type, signature, data }).data;
    return seal ? [{ type: 'reasoning', text, opaque: { origin, data: seal } }] : [];
  }

  return {
    read(value) {
      const frame = Frame.parse(value);
      // Counts are totals so far, and one that is missing keeps its value.
      const told = Object.entries<number | undefined>(frame.message?.usage ?? frame.usage ?? {}).filter(
        ([, count]) => count !== undefined,
      );
      if (told.length) counts = { ...counts, ...Object.fromEntries(told) };
      stop = frame.delta?.stop_reason ?? frame.stop_reason ?? stop;
      over = frame.type === 'message_stop';
      if (frame.type === 'message') return (frame.content ?? []).flatMap((piece, index) => add(index, piece, true));
      if (frame.content_block) return add(frame.index, frame.content_block, true);
      return frame.type === 'content_block_delta' && frame.delta ? add(frame.index, frame.delta, false) : [];
    },
    over: () => over,
    reply() {
      if (!stop) return undefined;
      const { cache_read_input_tokens: cacheRead, cache_creation_input_tokens: cacheWrite } = counts ?? {};
      const input = (counts?.input_tokens ?? 0) + (cacheRead ?? 0) + (cacheWrite ?? 0);
      return {
        message: { role: 'assistant', parts: [...blocks.values()].flatMap(partsOf) },
        finish: FINISHES[stop] ?? 'complete',
        usage: counts && { input, output: counts.output_tokens ?? 0, cacheRead, cacheWrite },
      };
    },
  };
}
