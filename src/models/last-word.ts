import { userMessage } from '../common/messages';
import type { ModelRequest } from '../protocol/model';

const RESUMED = userMessage('The user resumed the turn.');

/** Providers refuse a request that ends with the model's own message, or take it for the start of the answer. */
export function withLastWord(request: ModelRequest): ModelRequest {
  const { messages } = request;
  return messages.at(-1)?.role === 'assistant' ? { ...request, messages: [...messages, RESUMED] } : request;
}
