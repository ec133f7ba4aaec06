// Belay's messages as those of `vscode.lm`, and the parts of that API that are newer than Belay's oldest VS Code.
import * as vscode from 'vscode';
import * as z from 'zod';
import { parseJson } from '../../common/json';
import { callsOf, textOf } from '../../common/messages';
import { Count, learn, NO_IMAGE, safeName } from '../../models/adapter';
import { argumentsOf } from '../../models/encoding';
import type { AssistantMessage, ContentPart, Message } from '../../protocol/messages';
import type { Usage } from '../../protocol/model';

/** `ends-in-text`: Copilot's Auto picks a model by the text of the last user message, and fails without any. */
export type Quirk = 'ends-in-text' | 'no-images';

const CLOSING = 'That is all of the input for this step.';
const { LanguageModelChatMessage: Chat, LanguageModelTextPart: Text } = vscode;
/** Typed as the text part that it stands beside, since the types are those of VS Code 1.101. */
const { LanguageModelDataPart: Data } = vscode as unknown as {
  LanguageModelDataPart: new (data: Uint8Array, mimeType: string) => vscode.LanguageModelTextPart;
};
/** Before this version the class exists, but only as a proposed API. */
const HAS_DATA = vscode.version.localeCompare('1.106', 'en', { numeric: true }) >= 0;

const TextOnly = z.object({ capabilities: z.object({ supportsImageToText: z.literal(false) }) });
const UsagePart = z.object({ mimeType: z.literal('usage'), data: z.instanceof(Uint8Array) });
const Counts = z.object({
  prompt_tokens: z.number().nonnegative(),
  completion_tokens: Count,
  prompt_tokens_details: z.object({ cached_tokens: Count, cache_creation_input_tokens: Count }).nullish(),
});

/** What is known before any request. */
export function quirksOf(chat: vscode.LanguageModelChat): Set<Quirk> {
  const quirks = new Set<Quirk>();
  learn(quirks, { 'ends-in-text': chat.id === 'auto' });
  learn(quirks, { 'no-images': !HAS_DATA || TextOnly.safeParse(chat).success });
  return quirks;
}

export function encodeMessages(
  messages: readonly Message[],
  quirks: ReadonlySet<Quirk>,
): vscode.LanguageModelChatMessage[] {
  const content = (parts: ContentPart[]): vscode.LanguageModelTextPart[] =>
    parts.map((part) => {
      if (part.type === 'text') return new Text(part.text);
      return quirks.has('no-images') ? new Text(NO_IMAGE) : new Data(Buffer.from(part.data, 'base64'), part.mediaType);
    });
  return messages.flatMap((message, index) => {
    if (message.role === 'assistant') return assistant(message);
    const isResult = message.role === 'tool';
    const parts = content(message.parts);
    const own = Chat.User(isResult ? [new vscode.LanguageModelToolResultPart(message.callId, parts)] : parts);
    const endsStep = (messages[index + 1]?.role ?? 'assistant') === 'assistant';
    const closes = quirks.has('ends-in-text') && endsStep && (isResult || !textOf(message.parts).trim());
    // A message of its own, since Copilot has refused text beside a result. Earlier steps keep theirs, for the cache.
    return closes ? [own, Chat.User(CLOSING)] : [own];
  });
}

function assistant(message: AssistantMessage): vscode.LanguageModelChatMessage[] {
  // Copilot reads only the first text of a message.
  const text = textOf(message.parts);
  const calls = callsOf(message).map(
    (call) => new vscode.LanguageModelToolCallPart(call.id, safeName(call.name), argumentsOf(call.arguments).value),
  );
  const parts = [...(text ? [new Text(text)] : []), ...calls];
  return parts.length ? [Chat.Assistant(parts)] : [];
}

/** The counts in a part of an answer, if it is the one that holds them. */
export function usageIn(part: unknown): Usage | undefined {
  const data = UsagePart.safeParse(part).data?.data;
  const counts = data && Counts.safeParse(parseJson(new TextDecoder().decode(data))).data;
  if (!counts) return undefined;
  const { cached_tokens: cacheRead, cache_creation_input_tokens: cacheWrite } = counts.prompt_tokens_details ?? {};
  return { input: counts.prompt_tokens, output: counts.completion_tokens ?? 0, cacheRead, cacheWrite };
}
