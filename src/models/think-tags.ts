import type { Delta } from './adapter';

type Said = Exclude<Delta, { type: 'progress' }>;

const OPEN = '<think>';
const CLOSE = '</think>';

/**
 * A server without a reasoning parser leaves a model's `<think>` block at the start of the text. The returned function
 * takes the text in pieces and sorts it; what may be half of a tag is held back until more comes, or until `last`.
 */
export function thinkTags(): (piece: string, last: boolean) => Said[] {
  let place: 'before' | 'inside' | 'after' = 'before';
  let held = '';
  return (piece, last) => {
    const said: Said[] = [];
    const release = (type: Said['type'], length: number, skip = 0): void => {
      if (length) said.push({ type, delta: held.slice(0, length) });
      held = held.slice(length + skip);
    };
    held += piece;
    if (place === 'before') {
      const start = held.trimStart();
      if (start.startsWith(OPEN)) [place, held] = ['inside', start.slice(OPEN.length)];
      else if (last || !OPEN.startsWith(start)) place = 'after';
    }
    if (place === 'inside') {
      const end = held.indexOf(CLOSE);
      const tag = held.lastIndexOf('<');
      if (end >= 0) {
        release('reasoning', end, CLOSE.length);
        place = 'after';
      } else release('reasoning', !last && tag >= 0 && CLOSE.startsWith(held.slice(tag)) ? tag : held.length);
    }
    if (place === 'after') release('text', held.length);
    return said;
  };
}
