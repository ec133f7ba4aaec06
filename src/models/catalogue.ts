// List prices and windows from @pydantic/genai-prices. Its data is bundled, and Belay never lets it fetch newer data.
import type { ModelPrice } from '@pydantic/genai-prices';
import type { Price, Tariff } from './cost';
import { isLocal, type Address } from './endpoint';

/**
 * Models that only their maker serves, after any route that a gateway puts first, such as `bedrock/us.anthropic.`.
 * Any other name, such as `gpt-oss`, costs what its host asks, or nothing.
 */
const PROPRIETARY = /^(?:[\w-]+\/)*(?:(?:[\w-]+\.)?anthropic\.)?((?:claude-|gpt-\d|o\d\b|gemini-|grok-).*)/i;
/** Presets whose own price list holds behind another URL too. The catalogue knows them by the same ids. */
const RESELLERS = ['azure', 'openrouter', 'deepseek'];
/** From GPT-5 on, the window includes 128,000 tokens that only the answer may use. Largest first. */
const GPT_INPUT_LIMITS = [922_000, 272_000];

export interface Catalogued {
  /** The most that a request may hold. */
  window?: number;
  tariff: Tariff;
}

export function isProprietary(name: string): boolean {
  return PROPRIETARY.test(name);
}

/** The entry of the provider at this address. A gateway that the catalogue does not know gets the maker's. */
export async function lookUp({ preset, bases: [url] }: Address, name: string): Promise<Catalogued | undefined> {
  const reseller = RESELLERS.includes(preset.id) ? preset.id : undefined;
  const makersName = PROPRIETARY.exec(name)?.[1];
  if (!reseller && !makersName && isLocal(new URL(url))) return undefined;

  const { calcPrice, findProvider } = await import('@pydantic/genai-prices');
  const providerId = findProvider({ providerApiUrl: url })?.id ?? reseller;
  const id = providerId ? name.replace(/^models\//, '') : makersName;
  const entry = (): ReturnType<typeof calcPrice> => (id ? calcPrice({}, id, { providerId }) : null);
  const model = entry()?.model;
  if (!model) return undefined;
  const total = model.context_window;
  const inputLimit = /gpt-[5-9]/.test(model.id) ? GPT_INPUT_LIMITS.find((limit) => limit < (total ?? 0)) : undefined;
  // Looked up for each request, since some prices depend on the date or the hour.
  return { window: inputLimit ?? total, tariff: (inputTokens) => priceOf(entry()?.model_price ?? {}, inputTokens) };
}

function priceOf(listed: ModelPrice, inputTokens: number): Price | undefined {
  // A fee for each request is no price per token, and leaving it out would understate the cost.
  if (listed.requests_kcount) return undefined;
  const rate = (kind: string): number | undefined => {
    const value = listed[`${kind}_mtok`];
    if (typeof value !== 'object') return value;
    return value.tiers.findLast(({ start }) => inputTokens > start)?.price ?? value.base;
  };
  const input = rate('input') ?? 0;
  return {
    input,
    output: rate('output') ?? 0,
    cacheRead: rate('cache_read') ?? input,
    cacheWrite: rate('cache_write') ?? input,
  };
}
