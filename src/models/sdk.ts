// The providers' SDKs, over Belay's transport.
import { send } from '../net/http';
import type { Body } from './encoding';
import type { Endpoint } from './endpoint';
import { Rejection } from './failure';
import type { Wire } from './presets';

/** Retries, time limits and the key are Belay's own business. */
const OPTIONS = { apiKey: 'unused', maxRetries: 0, timeout: 2 ** 31 - 1, logLevel: 'off' } as const;
/** The SDKs also take headers from the environment, which were meant for their own provider and no other. */
const FROM_SDK = ['accept', 'user-agent'];
const ROUTES: Record<Wire, string> = { chat: '/chat/completions', responses: '/responses', anthropic: '/messages' };

type Fetch = (url: string | URL | Request, init?: RequestInit) => Promise<Response>;

export interface Sdk {
  client(options: typeof OPTIONS & { baseURL: string; fetch: Fetch }): {
    post(route: string, options: { query: Endpoint['query'] }): { asResponse(): Promise<Response> };
  };
  events(response: Response): AsyncIterable<{ event: string | null; data: string }>;
}

/**
 * Sends a body that is already encoded, past the SDK's own encoding. An error status is thrown as a `Rejection`, and
 * a network error as it was: the SDKs drop the bodies that are not in their own provider's shape, and the causes of
 * network errors.
 */
export async function post(
  sdk: Sdk,
  endpoint: Endpoint,
  { base, body, signal }: { base: string; body: Body; signal: AbortSignal },
): Promise<Response> {
  let failure: unknown;
  const fetch: Fetch = async (url, init) => {
    const given = [...new Headers(init?.headers)].filter(([name]) => FROM_SDK.includes(name));
    const headers = { ...Object.fromEntries(given), 'content-type': 'application/json', ...endpoint.headers };
    try {
      const response = await send(new URL(url as string), { method: 'POST', headers, body, signal });
      if (response.ok) return response;
      throw new Rejection(await response.text(), response.status, response.headers);
    } catch (error) {
      failure = error;
      throw error;
    }
  };
  return sdk
    .client({ ...OPTIONS, baseURL: base, fetch })
    .post(ROUTES[endpoint.preset.wire], { query: endpoint.query })
    .asResponse()
    .catch((error: unknown) => {
      throw failure ?? error;
    });
}
