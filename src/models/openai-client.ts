import { OpenAI } from 'openai/client';
import { _iterSSEMessages } from 'openai/core/streaming';
import type { Adapter } from './adapter';
import type { Endpoint } from './endpoint';
import { SDK_OPTIONS, throughSdk } from './sdk-fetch';

/** Raw events, since the SDK's parsed stream hides whether `[DONE]` came. */
export function openaiClient(endpoint: Endpoint, path: string): Pick<Adapter, 'post' | 'events'> {
  return {
    post: (post) =>
      throughSdk(endpoint, post, (fetch) =>
        new OpenAI({ ...SDK_OPTIONS, baseURL: post.base, fetch })
          .post(path, { body: post.body, query: endpoint.query })
          .asResponse(),
      ),
    events: (response) => _iterSSEMessages(response, new AbortController()),
  };
}
