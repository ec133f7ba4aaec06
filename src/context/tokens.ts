import { imageMeta } from 'image-meta';
import { byIdentity, cached, sum } from '../common/collections';
import { attempt } from '../common/errors';
import type { ImagePart, Part } from '../protocol/messages';
import type { ToolSpec } from '../protocol/model';
import { loadO200k } from './o200k';

/** The role and the marks around a message, a call or a tool. */
export const FRAME = 4;
/** Providers scale a large image down to about this. */
export const MAX_IMAGE = 1_600;
const IMAGE_FRAME = 85;
const PIXELS_PER_TOKEN = 750;
const SAMPLE_ABOVE = 400_000;
const SAMPLES = 40;
const SAMPLE_LENGTH = 2_000;

export interface Counter {
  text(text: string): number;
  /** Exact up to 400,000 characters, and worked out from samples beyond. For what will not be sent whole. */
  size(text: string): number;
  /** Remembered by identity, as are the counts below. */
  message(message: { parts: readonly Part[] }): number;
  section(section: { text: string }): number;
  tool(tool: ToolSpec): number;
}

const counters = new Map<string, Counter>();

/** Loads nothing until the first count. */
export function counterFor(assets: string): Counter {
  return cached(counters, assets, () => createCounter(assets));
}

function createCounter(assets: string): Counter {
  let count: ((text: string) => number) | undefined;
  const text = (value: string): number => (count ??= loadO200k(assets))(value);
  const known = new WeakMap<object, number>();
  const part = (item: Part): number => {
    if (item.type === 'image') return imageTokens(item);
    return item.type === 'call' ? 2 * FRAME + text(item.name) + text(item.arguments) : text(item.text);
  };
  return {
    text,
    size(value) {
      if (value.length <= SAMPLE_ABOVE) return text(value);
      const stride = Math.floor(value.length / SAMPLES);
      const samples = Array.from({ length: SAMPLES }, (_, n) => value.slice(n * stride, n * stride + SAMPLE_LENGTH));
      return Math.ceil((sum(samples, text) * value.length) / (SAMPLES * SAMPLE_LENGTH));
    },
    message: ({ parts }) => cached(known, parts, () => FRAME + sum(parts, part)),
    section: (section) => cached(known, section, () => (section.text ? text(section.text) + 1 : 0)),
    tool: (tool) => cached(known, tool, () => FRAME + text(JSON.stringify([tool.name, tool.description, tool.schema]))),
  };
}

/** An image whose header gives no size counts as a large one. */
export const imageTokens = byIdentity(({ data }: ImagePart): number => {
  const size = attempt(() => imageMeta(Buffer.from(data.slice(0, 100_000), 'base64')));
  return Math.min(MAX_IMAGE, size ? IMAGE_FRAME + Math.ceil((size.width * size.height) / PIXELS_PER_TOKEN) : Infinity);
});

/** The most pixels that an image can have and count as `tokens`, without a provider scaling it down. */
export function pixelsFor(tokens: number): number {
  return Math.max(IMAGE_FRAME, Math.min(MAX_IMAGE, tokens - IMAGE_FRAME)) * PIXELS_PER_TOKEN;
}
