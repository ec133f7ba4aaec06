import type { AssistantMessage, CallPart, Message, Part } from '../protocol/messages';
import type { ModelRequest, ToolSpec } from '../protocol/model';

export function textOf(parts: readonly Part[]): string {
  return parts.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n');
}

/** What the user typed: the first part of their message. Any others are attached. */
export function typedText([first]: readonly Part[]): string {
  return first?.type === 'text' ? first.text : '';
}

export function callsOf(message: AssistantMessage): CallPart[] {
  return message.parts.filter((part) => part.type === 'call');
}

/** The smallest request that shows whether a provider answers, and whether it takes these tools. */
export function probe(tools: readonly ToolSpec[] = []): ModelRequest {
  const messages: Message[] = [{ role: 'user', parts: [{ type: 'text', text: 'Say OK.' }] }];
  return { system: '', messages, tools, maxOutputTokens: 16 };
}
