import type { AssistantMessage, CallPart, Part, TextPart, UserMessage } from '../protocol/messages';
import type { ModelRequest, ToolSpec } from '../protocol/model';

export function textPart(text: string): TextPart {
  return { type: 'text', text };
}

export function userMessage(text: string): UserMessage {
  return { role: 'user', parts: [textPart(text)] };
}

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
  return { system: '', messages: [userMessage('Say OK.')], tools, maxOutputTokens: 16 };
}
