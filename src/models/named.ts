// The model that an agent file asks for. It is looked for at the user's own provider: a file never names an endpoint.
import { byIdentity, cached } from '../common/collections';
import type { Model } from '../protocol/model';
import { listModels } from './discovery';
import type { Endpoint } from './endpoint';
import { openModel } from './open';
import type { ModelSettings } from './settings';

const LIST_MS = 10_000;
const FAMILY = /^(haiku|sonnet|opus|fable)$/;

/** So `Claude Sonnet 4.5 (copilot)`, `anthropic/claude-sonnet-4.5` and `claude-sonnet-4-5-20250929` are one name. */
function plain(name: string): string {
  return name
    .toLowerCase()
    .replace(/\s*[([].*|:latest$|-\d{8}$/g, '')
    .replace(/.*\//, '')
    .replace(/[\s._]+/g, '-');
}

/** The first of `wanted` that `offered` has. A family such as `haiku` is the `current` model if it fits, else its latest. */
export function pickModel(wanted: readonly string[], offered: readonly string[], current = ''): string | undefined {
  const version = (name: string): string => plain(name).match(/\d+/g)?.join('.') ?? '';
  const latestFirst = offered.toSorted(
    (a, b) => version(b).localeCompare(version(a), 'en', { numeric: true }) || a.length - b.length,
  );
  const all = [current, ...latestFirst].filter(Boolean);
  return wanted.flatMap((name) => {
    const fits = (other: string): boolean =>
      FAMILY.test(plain(name)) ? plain(other).split('-').includes(plain(name)) : plain(other) === plain(name);
    return all.find((other) => other === name) ?? all.find(fits) ?? [];
  })[0];
}

/** `undefined` if the endpoint lists none of them. The window and the output limit that the user set stay `main`'s. */
export async function openNamedModel(
  wanted: readonly string[],
  main: Model,
  endpoint: Endpoint,
  { provider, baseUrl, timeoutSeconds, headers, prices }: ModelSettings,
): Promise<Model | undefined> {
  if (pickModel(wanted.slice(0, 1), [], main.name)) return main;
  const listing = await listModels(endpoint, AbortSignal.timeout(LIST_MS));
  const name = pickModel(wanted, listing.kind === 'listed' ? listing.models.map((model) => model.name) : [], main.name);
  if (name === undefined || name === main.name) return name === undefined ? undefined : main;
  return (await openModel(endpoint, { provider, baseUrl, timeoutSeconds, headers, prices, name })).model;
}

/** Looks for each list of names once for each main model. A failure counts as no such model. */
export function namedModels(
  current: () => Promise<Model>,
  open: (wanted: readonly string[], main: Model) => Promise<Model | undefined>,
): (wanted: readonly string[]) => Promise<Model | undefined> {
  const found = byIdentity(() => new Map<string, Promise<Model | undefined>>());
  return async (wanted) => {
    const main = await current();
    return cached(found(main), wanted.join('\n'), () => open(wanted, main).catch(() => undefined));
  };
}
