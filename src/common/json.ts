export type Json = Record<string, unknown>;

export const MAX_ARGUMENT_DEPTH = 64;
/** Above the limits on arguments, schemas and results, so that a value that was cut is still refused by those. */
const MAX_DEPTH = 256;

export function isRecord(value: unknown): value is Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** `undefined` when the text is no JSON. The value is `shallow`. */
export function parseJson(text: string): unknown {
  try {
    return shallow<unknown>(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/**
 * Replaces, in place, whatever lies deeper than `MAX_DEPTH` with "…". Parsing takes any depth, but `JSON.stringify` and
 * every other walk would overflow the stack, so all JSON from a model or a server passes through here.
 */
export function shallow<T>(value: T, levels = MAX_DEPTH): T {
  if (typeof value !== 'object' || value === null) return value;
  const holder = value as Json;
  for (const key of Object.keys(holder)) {
    if (levels > 1) shallow(holder[key], levels - 1);
    else if (typeof holder[key] === 'object') holder[key] = '…';
  }
  return value;
}

/** The object that a call's argument text stands for, unless the text is broken or nests too deeply. */
export function argumentsIn(text: string): Json | undefined {
  const value = parseJson(text);
  return isRecord(value) && !deeperThan(value, MAX_ARGUMENT_DEPTH) ? value : undefined;
}

export function deeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((item) => deeperThan(item, levels - 1));
}
