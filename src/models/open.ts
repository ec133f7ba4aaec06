import { probe } from '../common/messages';
import type { Model, ModelError } from '../protocol/model';
import { describeModel } from './discovery';
import { isLocal, type Endpoint } from './endpoint';
import { figuresOf, type Figures } from './figures';
import { httpModel } from './http-model';
import type { ModelSettings } from './settings';
import { patienceOf } from './watchdog';

const USUAL_OUTPUT = 32_000;
const TEST_MS = 120_000;

export interface Opened {
  model: Model;
  windowFrom: Figures['windowFrom'];
}

/** Asks the server about the model only when the user gave no window. */
export async function openModel(
  endpoint: Endpoint,
  settings: ModelSettings & { name: string },
  signal?: AbortSignal,
): Promise<Opened> {
  const { name, contextWindow, reasoning } = settings;
  const told = contextWindow ? undefined : await describeModel(endpoint, name, signal);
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
  return { model, windowFrom };
}

export function outputCap(window: number, wanted: number | undefined, limit = Infinity): number {
  return Math.ceil(Math.min(wanted ?? Math.min(window / 4, USUAL_OUTPUT), window / 2, limit));
}

/** Sends one tiny request. `undefined` when the model answered. */
export async function testConnection(model: Model, outer: AbortSignal): Promise<ModelError | undefined> {
  const signal = AbortSignal.any([outer, AbortSignal.timeout(TEST_MS)]);
  for await (const event of model.stream(probe(), signal)) {
    if (event.type === 'done') return undefined;
    if (event.type === 'error') return event.error;
  }
  return { kind: 'transient', message: outer.aborted ? 'The test was stopped.' : 'The model did not answer in time.' };
}
