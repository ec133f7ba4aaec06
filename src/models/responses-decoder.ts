import * as z from 'zod';
import { isRecord } from '../common/json';
import type { AssistantMessage } from '../protocol/messages';
import type { Reply } from '../protocol/model';
import { Count, IN_CALL, PROGRESS, type Decoder, type Delta } from './adapter';
import { Rejection } from './failure';

const text = z.string().nullish();
const Pieces = z.array(z.object({ type: z.string(), text: z.string().optional(), refusal: z.string().optional() }));

/** A reasoning part's opaque data: the item as it goes back. */
export const ReasoningItem = z.object({
  type: z.literal('reasoning'),
  id: z.string().optional(),
  summary: Pieces.catch([]),
  content: Pieces.optional().catch(undefined),
  encrypted_content: z.string().optional().catch(undefined),
});
export type ReasoningItem = z.infer<typeof ReasoningItem>;

/** A text part's opaque data: whether it was commentary or the final answer. */
export const Phase = z.string();

const Item = z.looseObject({
  type: z.string(),
  status: text,
  call_id: text,
  name: text,
  arguments: text,
  phase: text,
  content: Pieces.nullish(),
});
type Item = z.infer<typeof Item>;

const Answer = z.object({
  status: text,
  output: z.array(Item).nullish(),
  error: z.unknown().optional(),
  incomplete_details: z.object({ reason: text }).nullish(),
  usage: z
    .object({
      input_tokens: Count,
      output_tokens: Count,
      input_tokens_details: z.object({ cached_tokens: Count, cache_write_tokens: Count }).nullish(),
      cost: Count,
    })
    .nullish(),
});

const Frame = z.object({
  type: z.string().default(''),
  delta: text.catch(undefined),
  summary_index: Count,
  item: Item.optional(),
  response: Answer.optional(),
});

export function responsesDecoder(origin: string): Decoder {
  const items: Item[] = [];
  let answer: z.infer<typeof Answer> | undefined;

  function partsOf(item: Item): AssistantMessage['parts'] {
    if (item.type === 'function_call') {
      return [{ type: 'call', id: item.call_id ?? '', name: item.name ?? '', arguments: item.arguments ?? '' }];
    }
    if (item.type === 'message') {
      const said = (item.content ?? []).map((piece) => piece.text ?? piece.refusal ?? '').join('');
      return said ? [{ type: 'text', text: said, opaque: item.phase ? { origin, data: item.phase } : undefined }] : [];
    }
    const data = ReasoningItem.safeParse(item).data;
    if (!data) return [];
    const shown = (data.summary.length ? data.summary : (data.content ?? [])).map((piece) => piece.text ?? '');
    return [{ type: 'reasoning', text: shown.join('\n\n'), opaque: { origin, data } }];
  }

  return {
    read(value): Delta[] {
      const whole = isRecord(value) && value.object === 'response';
      const { type, delta, summary_index, item, response } = Frame.parse(
        whole ? { type: 'response.completed', response: value } : value,
      );
      if (type === 'response.failed' || response?.status === 'failed') throw new Rejection(response?.error ?? '');
      if (type === 'response.incomplete') answer = { ...response, status: 'incomplete' };
      if (type === 'response.completed') answer = { ...response };
      if (type === 'response.output_item.done' && item) {
        items.push(item);
        return [PROGRESS];
      }
      if (type === 'response.reasoning_summary_part.added' && summary_index)
        return [{ type: 'reasoning', delta: '\n\n' }];
      if (item?.type === 'function_call' || (delta && type.startsWith('response.function_call'))) return [IN_CALL];
      if (!delta) return [];
      if (/^response\.(output_text|refusal)\./.test(type)) return [{ type: 'text', delta }];
      return [type.startsWith('response.reasoning') ? { type: 'reasoning', delta } : PROGRESS];
    },
    over: () => answer !== undefined,
    reply() {
      if (!answer) return undefined;
      // Some servers leave the items out of the last event, and others send them nowhere else.
      const output = answer.output && answer.output.length >= items.length ? answer.output : items;
      const refused = output.some(({ content }) => content?.some(({ type }) => type === 'refusal'));
      let finish: Reply['finish'] = 'complete';
      if ([answer, ...output].some(({ status }) => status === 'incomplete')) finish = 'length';
      if (refused || answer.incomplete_details?.reason === 'content_filter') finish = 'refusal';
      const { usage } = answer;
      const { cached_tokens: cacheRead, cache_write_tokens: cacheWrite } = usage?.input_tokens_details ?? {};
      return {
        message: { role: 'assistant', parts: output.flatMap(partsOf) },
        finish,
        usage:
          usage?.input_tokens === undefined
            ? undefined
            : { input: usage.input_tokens, output: usage.output_tokens ?? 0, cacheRead, cacheWrite },
        costUsd: usage?.cost,
      };
    },
  };
}
