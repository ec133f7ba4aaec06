// What a server tells of its models. Everything here is optional: a server that tells nothing still works.
import * as z from 'zod';
import { parseJson } from '../common/json';
import { send } from '../net/http';
import type { ModelError } from '../protocol/model';
import { Price } from './cost';
import type { Endpoint } from './endpoint';
import { explain } from './explain';
import { Rejection, KnownFailure } from './failure';
import { OLLAMA_WINDOW } from './presets';

const ASK_MS = 5000;
const LOAD_MS = 120_000;

export interface ListedModel {
  name: string;
  window?: number;
  maxOutputTokens?: number;
  price?: Price;
  /** Tells which server this is, when the user did not say. */
  owner?: string;
  /** Whether the server runs the model itself or passes requests on. Absent where it does not tell. */
  runsIt?: boolean;
}

export type Listing = { kind: 'listed'; base: string; models: ListedModel[] } | { kind: 'failed'; error: ModelError };

const tokens = z.int().positive().optional().catch(undefined);
const perToken = z
  .union([z.string().min(1), z.number()])
  .optional()
  .catch(undefined);
const optional = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodCatch<z.ZodOptional<z.ZodObject<Shape>>> =>
  z.object(shape).optional().catch(undefined);

const Entry = z.object({
  id: z.string().min(1),
  owned_by: z.string().optional().catch(undefined),
  context_length: tokens,
  context_window: tokens,
  max_model_len: tokens,
  max_context_length: tokens,
  max_input_tokens: tokens,
  max_tokens: tokens,
  max_output_tokens: tokens,
  top_provider: optional({ max_completion_tokens: tokens }),
  pricing: optional({
    prompt: perToken,
    completion: perToken,
    input_cache_read: perToken,
    input_cache_write: perToken,
  }),
});
const Entries = z.union([z.array(z.unknown()), z.object({ data: z.array(z.unknown()) }).transform(({ data }) => data)]);
const LlamaProps = z.object({ default_generation_settings: z.object({ n_ctx: tokens }) });
const OllamaRunning = z.object({ models: z.array(z.object({ name: z.string(), context_length: tokens })) });
const StudioModels = z.object({
  models: z.array(
    z.object({
      key: z.string(),
      loaded_instances: z.array(z.object({ id: z.string(), config: z.object({ context_length: tokens }) })),
    }),
  ),
});

async function ask(endpoint: Endpoint, address: string, outer?: AbortSignal, post?: object): Promise<unknown> {
  const url = new URL(address);
  for (const [name, value] of Object.entries(endpoint.query)) url.searchParams.set(name, value);
  const limit = AbortSignal.timeout(post ? LOAD_MS : ASK_MS);
  const signal = outer ? AbortSignal.any([outer, limit]) : limit;
  const headers = {
    ...(post && { 'content-type': 'application/json' }),
    ...endpoint.headers,
  };
  try {
    const body = post && [Buffer.from(JSON.stringify(post))];
    const response = await send(url, { method: post ? 'POST' : 'GET', headers, body, signal });
    const text = await response.text();
    if (!response.ok) throw new Rejection(text, response.status, response.headers);
    return parseJson(text);
  } catch (error) {
    throw limit.aborted ? new KnownFailure('request', `${url.host} did not list its models in time.`) : error;
  }
}

export async function listModels(endpoint: Endpoint, signal?: AbortSignal): Promise<Listing> {
  const path = endpoint.preset.wire === 'anthropic' ? '/models?limit=1000' : '/models';
  let failure: unknown;
  for (const base of endpoint.bases) {
    try {
      const entries = Entries.safeParse(await ask(endpoint, base + path, signal)).data;
      if (entries) return { kind: 'listed', base, models: entries.flatMap((entry) => listed(entry, endpoint)) };
    } catch (error) {
      failure ??= error;
      if (!(error instanceof Rejection)) break;
    }
  }
  return {
    kind: 'failed',
    error: explain(failure ?? new KnownFailure('request', 'The server lists no models.'), endpoint),
  };
}

function listed(value: unknown, { preset }: Endpoint): ListedModel[] {
  const entry = Entry.safeParse(value).data;
  if (!entry) return [];
  const perMillion = (price?: string | number): number | undefined =>
    price === undefined ? price : Number(price) * 1e6;
  const { pricing } = entry;
  const price = {
    input: perMillion(pricing?.prompt),
    output: perMillion(pricing?.completion),
    cacheRead: perMillion(pricing?.input_cache_read),
    cacheWrite: perMillion(pricing?.input_cache_write),
  };
  const window = entry.context_length ?? entry.context_window ?? entry.max_model_len ?? entry.max_context_length;
  return [
    {
      name: preset.id === 'gemini' ? entry.id.replace(/^models\//, '') : entry.id,
      window: window ?? entry.max_input_tokens,
      maxOutputTokens: entry.top_provider?.max_completion_tokens ?? entry.max_output_tokens ?? entry.max_tokens,
      // Others use the same field with other units.
      price: preset.id === 'openrouter' ? Price.safeParse(price).data : undefined,
      owner: entry.owned_by,
      ...(['llamacpp', 'library', 'organization_owner', 'vllm'].includes(entry.owned_by ?? '') && { runsIt: true }),
    },
  ];
}

/** `undefined` when the server could not be reached, so that it is worth asking again. */
export async function describeModel(
  endpoint: Endpoint,
  name: string,
  signal?: AbortSignal,
): Promise<ListedModel | undefined> {
  const listing = await listModels(endpoint, signal);
  if (listing.kind === 'failed') return listing.error.kind === 'transient' ? undefined : { name };
  const { base, models } = listing;
  const entry = models.find((model) => [name, `${name}:latest`].includes(model.name));
  const owners: Record<string, string> = { llamacpp: 'llama.cpp', library: 'ollama', organization_owner: 'lmstudio' };
  const server = owners[(entry ?? models[0])?.owner ?? ''] ?? endpoint.preset.id;
  const root = base.replace(/\/v1(beta\/openai)?$/, '');
  const get = (path: string, post?: object): Promise<unknown> => ask(endpoint, root + path, signal, post);
  const window = await loadedWindow(server, name, get).catch(() => undefined);
  return { ...entry, name, window: window ?? entry?.window ?? (server === 'ollama' ? OLLAMA_WINDOW : undefined) };
}

/** A local server runs a model with less than the window that it was trained for, and tells that on its own API. */
async function loadedWindow(
  server: string,
  name: string,
  get: (path: string, post?: object) => Promise<unknown>,
): Promise<number | undefined> {
  if (server === 'llama.cpp') {
    return LlamaProps.parse(await get(`/props?model=${encodeURIComponent(name)}`)).default_generation_settings.n_ctx;
  }
  if (server === 'lmstudio') {
    const { models } = StudioModels.parse(await get('/api/v1/models'));
    const loaded = models.flatMap(({ key, loaded_instances }) =>
      loaded_instances.filter(({ id }) => [id, key].includes(name)),
    );
    return loaded[0]?.config.context_length;
  }
  if (server !== 'ollama') return undefined;
  const running = async (): Promise<number | undefined> =>
    OllamaRunning.parse(await get('/api/ps')).models.find((model) => [name, `${name}:latest`].includes(model.name))
      ?.context_length;
  // Only a loaded model has a window, and a request without a prompt loads it.
  return (await running()) ?? get('/api/generate', { model: name, stream: false }).then(running);
}
