// Loaded on the first request. Raw events, since the SDK's parsed stream hides whether `[DONE]` came.
import { OpenAI } from 'openai/client';
import { _iterSSEMessages } from 'openai/core/streaming';
import type { Sdk } from './sdk';

export const sdk: Sdk = {
  client: (options) => new OpenAI(options),
  events: (response) => _iterSSEMessages(response, new AbortController()),
};
