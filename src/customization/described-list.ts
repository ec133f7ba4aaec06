import { shorten } from '../common/text';

const MAX_LIST_BYTES = 16_000;

/** For the model. Shortens the descriptions, then gives names alone, then leaves some out, until the list fits. */
export function describedList(
  title: string,
  items: readonly { name: string; description: string }[],
  bytes: number,
): string {
  const room = Math.min(bytes, MAX_LIST_BYTES);
  for (const length of [Infinity, 500, 250, 120, 60]) {
    const lines = items.map(({ name, description }) => `- ${name}: ${shorten(description, length)}`);
    if (Buffer.byteLength(lines.join('\n')) <= room) return [title, ...lines].join('\n');
  }
  let used = 0;
  const names = items.map(({ name }) => name).filter((name) => (used += Buffer.byteLength(name) + 2) <= room);
  const more = items.length - names.length;
  return `${title}\n${names.join(', ')}${more ? ` and ${more} more` : ''}`;
}
