// Turns what a server returns into message parts. A block that cannot be used becomes a line that says so.
import { deeperThan, isRecord } from '../common/json';
import { textPart } from '../common/messages';
import { sliceText } from '../common/text';
import type { ContentPart } from '../protocol/messages';

const IMAGE_TYPES = /^image\/(png|jpeg|gif|webp)$/;
/** In base64, as providers count it. */
const MAX_IMAGE_LENGTH = 5_000_000;
const MAX_IMAGES = 8;
const MAX_DEPTH = 200;
const MAX_COMPARED_VALUES = 500;

export function resultParts({ content, structuredContent }: Record<string, unknown>): ContentPart[] {
  const parts = blockParts([content ?? []].flat());
  if (structuredContent != null) {
    if (deeperThan(structuredContent, MAX_DEPTH)) parts.push(omitted(`data nested over ${MAX_DEPTH} levels deep`));
    else if (!repeats(structuredContent, parts)) parts.push(textPart(JSON.stringify(structuredContent)));
  }
  return parts.length ? parts : [textPart('The result is empty.')];
}

export function blockParts(blocks: readonly unknown[]): ContentPart[] {
  let images = 0;
  return blocks
    .map(blockPart)
    .filter((part) => part.type !== 'text' || part.text !== '')
    .map((part) => (part.type === 'image' && ++images > MAX_IMAGES ? omitted(`an image past ${MAX_IMAGES}`) : part));
}

function blockPart(block: unknown): ContentPart {
  if (typeof block === 'string') return textPart(block);
  if (!isRecord(block)) return omitted('a malformed block');
  const { type, resource, mimeType } = block;
  if (type === 'text' && typeof block.text === 'string') return textPart(block.text);
  if (type === 'image' || type === 'audio') return binary(block.data, mimeType);
  if (type === 'resource_link') {
    const words = [block.uri, block.name, block.description].filter((word) => typeof word === 'string');
    return textPart(`Resource link: ${words.join(' | ')}`);
  }
  if (type !== 'resource' || !isRecord(resource)) return omitted('a block of an unknown kind');
  const readable = typeof resource.mimeType === 'string' && /^text\/|json$|xml$/.test(resource.mimeType);
  const decoded = readable && typeof resource.blob === 'string' && Buffer.from(resource.blob, 'base64').toString();
  const body = typeof resource.text === 'string' ? resource.text : decoded;
  if (body === false) return binary(resource.blob, resource.mimeType);
  return textPart(`Resource ${typeof resource.uri === 'string' ? resource.uri : ''}\n${body}`);
}

function binary(data: unknown, mimeType: unknown): ContentPart {
  if (typeof data !== 'string' || !data || /[^\w+/=\s]/.test(data)) return omitted('malformed binary data');
  const mediaType = typeof mimeType === 'string' ? sliceText(mimeType, 0, 100) : 'binary data';
  if (IMAGE_TYPES.test(mediaType) && data.length <= MAX_IMAGE_LENGTH) {
    return { type: 'image', mediaType, data: data.replace(/\s/g, '') };
  }
  return omitted(`${mediaType}, ${Buffer.byteLength(data, 'base64')} bytes`);
}

/** Servers usually send structured content as text too, and the model need not pay for both. */
function repeats(structured: unknown, parts: readonly ContentPart[]): boolean {
  const bodies = parts.map((part) => (part.type === 'text' ? part.text : `image ${part.mediaType} ${part.data}`));
  const leaves = (value: unknown): unknown[] =>
    typeof value === 'object' && value !== null ? Object.values(value).flatMap(leaves) : [value];
  const shown = (leaf: unknown): boolean =>
    bodies.some((body) => body.includes(String(leaf)) || body.includes(JSON.stringify(leaf)));
  const values = leaves(structured);
  const stride = Math.ceil(values.length / MAX_COMPARED_VALUES);
  return bodies.length > 0 && values.every((leaf, index) => index % stride !== 0 || shown(leaf));
}

function omitted(what: string): ContentPart {
  return textPart(`[Left out: ${what}]`);
}
