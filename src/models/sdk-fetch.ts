import type { Post } from './adapter';
import type { Endpoint } from './endpoint';
import { Rejection } from './failure';
import { send } from './transport';

/** The SDKs also take headers from the environment, which were meant for their own provider and no other. */
const FROM_SDK = ['accept', 'user-agent', 'anthropic-version'];

type Fetch = (url: string | URL | Request, init?: RequestInit) => Promise<Response>;

/**
 * Runs one request of an SDK over Belay's transport. A failure is thrown as it was: the SDKs drop the bodies that are
 * not in their own provider's shape, and the causes of network errors.
 */
export async function throughSdk(
  endpoint: Endpoint,
  { body, signal }: Post,
  request: (fetch: Fetch) => Promise<Response>,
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
  return request(fetch).catch((error: unknown) => {
    throw failure ?? error;
  });
}

/** Retries, time limits and the key are Belay's own business. */
export const SDK_OPTIONS = { apiKey: 'unused', maxRetries: 0, timeout: 2 ** 31 - 1, logLevel: 'off' } as const;
