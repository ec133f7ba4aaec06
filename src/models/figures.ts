// A model's window and price. Each comes from the user, else from the server, else from the catalogue.
import { isProprietary, lookUp } from './catalogue';
import { FREE, tariffOf, type Tariff } from './cost';
import type { ListedModel } from './discovery';
import { isLocal, type Address } from './endpoint';
import { OLLAMA_CLOUD, OTHER } from './presets';
import { usersPrice, type ModelSettings } from './settings';

const USUAL_WINDOW = 128_000;

export interface Figures {
  window: number;
  /** `unreachable`: the server was down, so ask again later. */
  windowFrom: 'user' | 'server' | 'catalogue' | 'assumed' | 'unreachable';
  tariff: Tariff;
}

/** `told` is what the server said of the model, if it was asked and answered. */
export async function figuresOf(
  address: Address,
  settings: ModelSettings & { name: string },
  told: ListedModel | undefined,
): Promise<Figures> {
  const { name, contextWindow } = settings;
  const own = runsHere(address, name, told);
  const price = usersPrice(settings) ?? told?.price ?? (own ? FREE : undefined);
  const stated = contextWindow ?? told?.window;
  const complete = stated && price?.cacheRead !== undefined && price.cacheWrite !== undefined;
  const listed = own || complete ? undefined : await lookUp(address, told?.deployed ?? name);
  const source = told?.window ? 'server' : listed?.window ? 'catalogue' : 'assumed';
  return {
    window: stated ?? listed?.window ?? told?.likelyWindow ?? address.preset.window ?? USUAL_WINDOW,
    windowFrom: contextWindow ? 'user' : told ? source : 'unreachable',
    tariff: tariffOf(price, listed?.tariff),
  };
}

/** Whether the user's own hardware runs the model. A local address is not enough: it may be a gateway to a paid one. */
function runsHere({ preset, bases }: Address, name: string, told: ListedModel | undefined): boolean {
  if (!isLocal(new URL(bases[0])) || OLLAMA_CLOUD.test(name)) return false;
  return told?.runsIt ?? (preset.selfHosted === true && preset !== OTHER && !isProprietary(name));
}
