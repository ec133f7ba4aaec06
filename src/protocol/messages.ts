import * as z from 'zod';
import { Errand } from './errands';

/** Provider data that must return unchanged (signatures, encrypted reasoning), and only to its `origin`. */
export const Opaque = z.object({ origin: z.string(), data: z.unknown() });
export type Opaque = z.infer<typeof Opaque>;

/** `errand` is on the prompt of a built-in slash command. It is for the host, and no model sees it. */
export const TextPart = z.object({
  type: z.literal('text'),
  text: z.string(),
  opaque: Opaque.optional(),
  errand: Errand.optional(),
});
export type TextPart = z.infer<typeof TextPart>;

/** `data` is base64. */
export const ImagePart = z.object({ type: z.literal('image'), mediaType: z.string(), data: z.string() });
export type ImagePart = z.infer<typeof ImagePart>;

const ReasoningPart = z.object({ type: z.literal('reasoning'), text: z.string(), opaque: Opaque.optional() });

/** `arguments` is the text that the model wrote, which may not be JSON. Once logged, `id` is unique in its conversation. */
export const CallPart = z.object({
  type: z.literal('call'),
  id: z.string(),
  name: z.string(),
  arguments: z.string(),
  opaque: Opaque.optional(),
});
export type CallPart = z.infer<typeof CallPart>;

export const ContentPart = z.discriminatedUnion('type', [TextPart, ImagePart]);
export type ContentPart = z.infer<typeof ContentPart>;

export const AssistantMessage = z.object({
  role: z.literal('assistant'),
  parts: z.array(z.discriminatedUnion('type', [TextPart, ReasoningPart, CallPart])),
  opaque: Opaque.optional(),
});
export type AssistantMessage = z.infer<typeof AssistantMessage> & {
  /** The user has changed the history before it. A provider that binds reasoning to its history would refuse that. */
  outdated?: true;
};

export interface UserMessage {
  role: 'user';
  parts: ContentPart[];
}

export interface ToolMessage {
  role: 'tool';
  callId: string;
  name: string;
  parts: ContentPart[];
  isError: boolean;
}

/** Never changed once made, so that a message's identity can key a cache of its encoding. */
export type Message = UserMessage | AssistantMessage | ToolMessage;

export type Part = Message['parts'][number];
