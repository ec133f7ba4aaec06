// What a wire protocol supplies. `http-model.ts` makes a `Model` of it.
import * as z from 'zod';
import type { Message, Opaque } from '../protocol/messages';
import type { ModelRequest, Reply } from '../protocol/model';
import { sha256 } from '../store/files';
import type { Body } from './encoding';
import type { Endpoint } from './endpoint';
import type { Rejection } from './failure';
import type { ModelSettings } from './settings';

export interface ModelTarget {
  endpoint: Endpoint;
  name: string;
  reasoning: ModelSettings['reasoning'];
  /** Tags opaque data, which goes back only to the model that made it. */
  origin: string;
}

export interface Adapter {
  /** It can declare a tool where the request says that it came in. */
  addsTools?: boolean;
  encode(request: ModelRequest): Body;
  decoder(): Decoder;
  /**
   * Learns from a rejection that this server lacks, or demands, some part of the protocol. True when the request would
   * now be encoded differently and is worth sending again. Each lesson is learned only once, so retries end.
   */
  adapt(rejection: Rejection, request: ModelRequest): boolean;
}

/** `progress` is output that is not shown. With `inCall`, it is part of a call that the model may still be writing. */
export type Delta = { type: 'text' | 'reasoning'; delta: string } | { type: 'progress'; inCall?: boolean };

/** Reads one answer. Each method throws for an answer that failed. */
export interface Decoder {
  /** `frame` is an event's data, or the whole answer of a server that does not stream. */
  read(frame: unknown): Delta[];
  /** The protocol's last event has come. */
  over(): boolean;
  /** `undefined` when the stream ended without saying that the answer was finished. `done` is for a `[DONE]`. */
  reply(done: boolean): Reply | undefined;
}

export const PROGRESS: Delta = { type: 'progress' };
export const IN_CALL: Delta = { type: 'progress', inCall: true };
export const NO_IMAGE = '[An image is left out here: this model takes none.]';
export const IMAGES_REFUSED = /image|vision|multimodal|mmproj/i;

/** A count that is not one is left out, rather than failing the answer that it came with. */
export const Count = z.number().nonnegative().optional().catch(undefined);

/** The data, if it came from `origin` and has the shape that was stored. */
export function ownData<T>(opaque: Opaque | undefined, origin: string, schema: z.ZodType<T>): T | undefined {
  return opaque?.origin === origin ? schema.safeParse(opaque.data).data : undefined;
}

export function hasImages(messages: readonly Message[]): boolean {
  return messages.some(({ parts }) => parts.some(({ type }) => type === 'image'));
}

export function digest(text: string, length: number): string {
  return sha256(text).slice(0, length);
}

/** A name that the model made up may break the rule for names, and would then spoil every later request. */
export function safeName(name: string): string {
  return name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';
}

/** Adds the first new lesson whose condition holds, and tells whether there was one. */
export function learn<Lesson extends string>(known: Set<Lesson>, found: Partial<Record<Lesson, boolean>>): boolean {
  const lesson = (Object.keys(found) as Lesson[]).find((name) => found[name] && !known.has(name));
  if (lesson) known.add(lesson);
  return lesson !== undefined;
}
