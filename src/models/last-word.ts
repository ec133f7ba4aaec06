import type { UserMessage } from '../protocol/messages';
import type { ModelRequest } from '../protocol/model';

const RESUMED: UserMessage = { role: 'user', parts: [{ type: 'text', text: 'The user resumed the turn.' }] };

/** Providers refuse a request that ends with the model's own message, or take it for the start of the answer. */
export function withLastWord(request: ModelRequest): ModelRequest {
  const { messages } = request;
  return messages.at(-1)?.role === 'assistant' ? { ...request, messages: [...messages, RESUMED] } : request;
}
