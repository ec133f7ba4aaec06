import type { FileSymbols } from '../../syntax/symbols';

const MAX_USES = 120;

/** What the map knows of one source file. */
export interface FileFacts extends FileSymbols {
  /** Hashes of the names that it calls or uses as types. Hashes, since these come from strings and comments too. */
  uses: number[];
}

export function hashName(name: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < name.length; index++) hash = Math.imul(hash ^ name.charCodeAt(index), 0x01000193);
  return hash >>> 2;
}

export function usesIn(text: string): number[] {
  const names = new Set(text.match(/\b(?:[A-Z][a-z]\w{2,60}\b|[a-z_]\w{3,60}(?=\())/g));
  return [...names].slice(0, MAX_USES).map(hashName);
}

/** `total` of `Cart.total()`. */
export function bareName(symbol: string): string {
  const start = Math.max(symbol.lastIndexOf(' '), symbol.lastIndexOf('.'), symbol.lastIndexOf(':')) + 1;
  return symbol.slice(start, symbol.endsWith('()') ? -2 : undefined);
}
