import type { Model } from '../protocol/model';
import type { Price } from './cost';
import { describeModel } from './discovery';
import { isLocal, type Endpoint } from './endpoint';
import { figuresOf, type Figures } from './figures';
import { httpModel } from './http-model';
import type { ModelSettings } from './settings';
import { patienceOf } from './watchdog';

/** Under this, the connection test says that the window will cramp a task. */
export const SMALL_WINDOW = 16_000;
const USUAL_OUTPUT = 32_000;

export interface Opened {
  model: Model;
  windowFrom: Figures['windowFrom'];
  /** Of a short request, where it is known. */
  price?: Price;
}

/** With a window from the user, only Ollama is asked about the model, since any name there may stand for a paid one. */
export async function openModel(
  endpoint: Endpoint,
  settings: ModelSettings & { name: string },
  signal?: AbortSignal,
): Promise<Opened> {
  const { name, contextWindow, reasoning } = settings;
  const told =
    contextWindow && endpoint.preset.id !== 'ollama' ? undefined : await describeModel(endpoint, name, signal);
  const { window, windowFrom, tariff } = await figuresOf(endpoint, settings, told);
  const model = httpModel({
    endpoint,
    name,
    reasoning,
    window,
    maxOutputTokens: outputCap(window, settings.maxOutputTokens, told?.maxOutputTokens),
    patience: patienceOf(settings.timeoutSeconds, isLocal(new URL(endpoint.bases[0]))),
    tariff,
  });
  return { model, windowFrom, price: tariff(0) };
}

export function outputCap(window: number, wanted: number | undefined, limit = Infinity): number {
  return Math.ceil(Math.min(wanted ?? Math.min(window / 4, USUAL_OUTPUT), window / 2, limit));
}
