import * as z from 'zod';
import type { Settings } from '../protocol/environment';
import { Price } from './cost';

/** The model cannot be used as it is set up. The message is for the user. */
export class SetupError extends Error {}

/** Which model, and where. */
export const Choice = z.object({
  provider: z.string().optional(),
  baseUrl: z.string().optional(),
  name: z.string().optional(),
  contextWindow: z.number().optional(),
});
export type Choice = z.infer<typeof Choice>;

const Reasoning = z.enum(['default', 'off', 'low', 'medium', 'high']);

export interface ModelSettings extends Choice {
  maxOutputTokens?: number;
  reasoning?: z.infer<typeof Reasoning>;
  timeoutSeconds?: number;
  /** By the URL that they are for. */
  headers?: Record<string, Record<string, string>>;
  prices?: Record<string, Price>;
}

/** Reads the user's level alone: a repository has no say in where data goes. */
export function readModelSettings(settings: Settings): { values: ModelSettings; problems: string[] } {
  const problems = new Set<string>();
  const read = <T>(key: string, schema: z.ZodType<T>): T | undefined => {
    // Validated here, so that a wrong value in a repository, which is not used, is no problem either.
    const parsed = schema.nullish().safeParse(settings.read(`model.${key}`, z.unknown()).user);
    for (const { path, message } of parsed.error?.issues ?? []) {
      problems.add(`The setting belay.model.${key} is not valid: ${[...path, message].join(': ')}.`);
    }
    return parsed.data === '' ? undefined : (parsed.data ?? undefined);
  };
  const text = z.string().trim();
  const count = z.int().positive();
  const values = {
    provider: read('provider', text),
    baseUrl: read('baseUrl', text),
    name: read('name', text),
    contextWindow: read('contextWindow', count),
    maxOutputTokens: read('maxOutputTokens', count),
    reasoning: read('reasoning', Reasoning),
    timeoutSeconds: read('timeoutSeconds', z.number().positive().max(86_400)),
    headers: read('headers', z.record(z.string(), z.record(z.string(), z.string()))),
    prices: read('prices', z.record(z.string(), Price)),
  };
  return { values, problems: [...problems] };
}
