// One request over any wire protocol: the URL's candidates, stalls, cut streams, and errors as values.
import { isRecord, parseJson } from '../common/json';
import type { Model, ModelRequest, Reply, StreamEvent } from '../protocol/model';
import type { Adapter, Decoder, Delta, ModelTarget } from './adapter';
import { anthropicAdapter } from './anthropic';
import { chatAdapter } from './chat';
import { billOf, type Tariff } from './cost';
import type { Body } from './encoding';
import { explain } from './explain';
import { Rejection, KnownFailure } from './failure';
import { withLastWord } from './last-word';
import type { Wire } from './presets';
import { responsesAdapter } from './responses';
import { post, type Sdk } from './sdk';
import { startWatchdog, type Patience } from './watchdog';

const ADAPTERS: Record<Wire, (target: ModelTarget) => Adapter> = {
  chat: chatAdapter,
  responses: responsesAdapter,
  anthropic: anthropicAdapter,
};

export interface HttpModelOptions extends Omit<ModelTarget, 'origin'>, Pick<Model, 'window' | 'maxOutputTokens'> {
  patience: Patience;
  tariff: Tariff;
}

export function httpModel({ window, maxOutputTokens, patience, tariff, ...target }: HttpModelOptions): Model {
  const { endpoint, name } = target;
  const { preset } = endpoint;
  const adapter = ADAPTERS[preset.wire]({ ...target, origin: `${preset.id}/${name}` });
  let sdk: Sdk | undefined;
  let bases: readonly string[] = endpoint.bases;

  /** Tries each base URL that the user's setting may stand for until one answers, and uses only that one afterwards. */
  async function reach(sdk: Sdk, body: Body, signal: AbortSignal): Promise<Response> {
    let first: unknown;
    for (const base of bases) {
      try {
        const response = await post(sdk, endpoint, { base, body, signal });
        if (response.headers.get('content-type')?.includes('html')) {
          await response.body?.cancel();
          throw new KnownFailure('request', `${base} answered with a web page rather than an API. Check the base URL.`);
        }
        bases = [base];
        return response;
      } catch (error) {
        const elsewhere =
          error instanceof Rejection ? [404, 405].includes(error.status ?? 0) : error instanceof KnownFailure;
        if (!elsewhere) throw error;
        first ??= error;
      }
    }
    throw first;
  }

  async function* attempt(request: ModelRequest, outer: AbortSignal): AsyncGenerator<StreamEvent> {
    const watchdog = startWatchdog(patience, outer);
    let reply: Reply | undefined;
    try {
      sdk ??= (await (preset.wire === 'anthropic' ? import('./anthropic-sdk') : import('./openai-sdk'))).sdk;
      const response = await reach(sdk, adapter.encode(request), watchdog.signal);
      const decoder = adapter.decoder();
      let done = false;
      try {
        for await (const { event, data } of framesOf(sdk, response)) {
          if ((done = data.startsWith('[DONE]'))) break;
          for (const delta of read(decoder, event, data)) {
            watchdog.progress();
            if (delta.type !== 'progress') yield delta;
          }
          if (decoder.over()) break;
        }
      } catch (error) {
        // Once the answer is finished, a connection that breaks loses only the usage.
        if (!(error instanceof Error && 'code' in error) || !decoder.reply(false)) throw error;
      }
      reply = decoder.reply(done);
      if (!reply) throw new KnownFailure('transient', 'The stream ended before the answer was complete.');
    } catch (error) {
      throw watchdog.signal.aborted ? watchdog.signal.reason : error;
    } finally {
      watchdog.end(reply !== undefined);
    }
    // llama.cpp's Responses endpoint calls an answer complete that the limit cut in the middle of a call.
    const cut = reply.finish === 'complete' && reply.usage?.output === request.maxOutputTokens;
    const bill = billOf(reply, tariff);
    if (!outer.aborted) yield { type: 'done', reply: { ...reply, finish: cut ? 'length' : reply.finish, ...bill } };
  }

  async function* stream(given: ModelRequest, signal: AbortSignal): AsyncGenerator<StreamEvent> {
    const request = withLastWord(given);
    while (!signal.aborted) {
      let begun = false;
      try {
        for await (const event of attempt(request, signal)) {
          begun = true;
          yield event;
        }
        return;
      } catch (thrown) {
        if (signal.aborted as boolean) return;
        const error = explain(thrown, endpoint, request.tools);
        const curable = !begun && thrown instanceof Rejection && (error.kind === 'request' || thrown.status === 500);
        if (curable && adapter.adapt(thrown, request)) continue;
        yield { type: 'error', error };
        return;
      }
    }
  }

  return { provider: preset.id, name, window, maxOutputTokens, maxTools: preset.maxTools, stream };
}

async function* framesOf(sdk: Sdk, response: Response): ReturnType<Sdk['events']> {
  if (!response.headers.get('content-type')?.includes('json')) {
    yield* sdk.events(response);
    return;
  }
  // One whole answer, an error, or a stream under the wrong label.
  const data = await response.text();
  if (/^\s*(data|event)?:/.test(data)) yield* sdk.events(new Response(data));
  else yield { event: null, data };
}

function read(decoder: Decoder, event: string | null, data: string): Delta[] {
  if (event === 'ping' || !data.trim()) return [];
  const frame = parseJson(data);
  const failed = isRecord(frame) && (frame.error || frame.type === 'error' || frame.object === 'error');
  if (event === 'error' || failed) throw new Rejection(frame ?? data);
  if (frame === undefined) throw new KnownFailure('transient', 'The server sent an event that is not JSON.');
  return decoder.read(frame);
}
