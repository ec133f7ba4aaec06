// Loaded on the first request.
import { BaseAnthropic } from '@anthropic-ai/sdk/client';
import { Stream } from '@anthropic-ai/sdk/core/streaming';
import type { Sdk } from './sdk';

export const sdk: Sdk = {
  client: (options) => new BaseAnthropic({ ...options, streamIdleTimeout: null, openTelemetry: false }),
  events: (response) => Stream.rawEvents(response),
};
