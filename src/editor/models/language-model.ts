// VS Code's own language models, such as Copilot's. The stable API has no system role, images, reasoning or usage.
import * as vscode from 'vscode';
import * as z from 'zod';
import { shallow } from '../../common/json';
import { unlessAborted } from '../../common/async';
import { byIdentity } from '../../common/collections';
import { codeOf, messageOf } from '../../common/errors';
import { sliceText } from '../../common/text';
import { NO_IMAGE, safeName } from '../../models/adapter';
import { classify } from '../../models/classify';
import { argumentsOf } from '../../models/encoding';
import { Rejection, KnownFailure } from '../../models/failure';
import { withLastWord } from '../../models/last-word';
import { outputCap } from '../../models/open';
import { VSCODE } from '../../models/presets';
import { sendable } from '../../models/schemas';
import { SetupError, type ModelSettings } from '../../models/settings';
import { patienceOf, startWatchdog, type Patience } from '../../models/watchdog';
import type { AssistantMessage, ContentPart, Message } from '../../protocol/messages';
import type { Model, ModelError, ModelRequest, StreamEvent } from '../../protocol/model';

const JUSTIFICATION = vscode.l10n.t('Belay sends your messages, and the files that it reads, to this model.');
const Call = z.object({ callId: z.string(), name: z.string(), input: z.unknown().optional() });

export function editorModelName({ vendor, id }: vscode.LanguageModelChat): string {
  return `${vendor}/${id}`;
}

/** Throws a `SetupError` when the editor has no such model. */
export async function openEditorModel(settings: ModelSettings & { name: string }): Promise<Model> {
  const { name } = settings;
  const offered = await vscode.lm.selectChatModels(name.includes('/') ? { vendor: name.split('/')[0] } : {});
  const chat = offered.find((model) => editorModelName(model) === name || model.id === name);
  if (!chat) {
    throw new SetupError(
      `VS Code offers no model named ${name}. Sign in to its provider, or run "Belay: Switch Model".`,
    );
  }
  const window = settings.contextWindow ?? chat.maxInputTokens;
  const patience = patienceOf(settings.timeoutSeconds, false);
  return {
    provider: VSCODE,
    name,
    window,
    // The editor's limit is on the input alone, so little of it needs keeping free.
    maxOutputTokens: outputCap(window, settings.maxOutputTokens, 4096),
    stream: (request, signal) => stream(chat, withLastWord(request), patience, signal),
  };
}

async function* stream(
  chat: vscode.LanguageModelChat,
  request: ModelRequest,
  patience: Patience,
  outer: AbortSignal,
): AsyncGenerator<StreamEvent> {
  const watchdog = startWatchdog(patience, outer);
  const cancellation = new vscode.CancellationTokenSource();
  watchdog.signal.addEventListener('abort', () => cancellation.cancel());
  // VS Code may not pass a cancellation on once the answer has begun, so nothing waits for the provider to comply.
  const promptly = <T>(pending: Thenable<T>): Promise<T> => unlessAborted(Promise.resolve(pending), watchdog.signal);
  const parts: AssistantMessage['parts'] = [];
  let finished = false;
  try {
    outer.throwIfAborted();
    const system = request.system ? [vscode.LanguageModelChatMessage.User(request.system)] : [];
    const messages = [...system, ...request.messages.flatMap((message) => encode(message))];
    const tools = request.tools.map((tool) => {
      const { schema, ...named } = sendable(tool);
      return { ...named, inputSchema: schema };
    });
    const sent = chat.sendRequest(messages, { tools, justification: JUSTIFICATION }, cancellation.token);
    const answer = (await promptly(sent)).stream[Symbol.asyncIterator]();
    for (let next; !(next = await promptly(answer.next())).done;) {
      const part: unknown = next.value;
      watchdog.progress();
      if (part instanceof vscode.LanguageModelToolCallPart) {
        const { callId, name, input = {} } = Call.parse(part);
        parts.push({
          type: 'call',
          id: callId,
          name,
          arguments: typeof input === 'string' ? input : JSON.stringify(shallow(input)),
        });
      } else if (part instanceof vscode.LanguageModelTextPart && part.value) {
        const delta = z.string().parse(part.value);
        const last = parts.at(-1);
        if (last?.type === 'text') last.text += delta;
        else parts.push({ type: 'text', text: delta });
        yield { type: 'text', delta };
      }
    }
    finished = true;
    yield { type: 'done', reply: { message: { role: 'assistant', parts }, finish: 'complete' } };
  } catch (error) {
    if (outer.aborted) return;
    // Copilot reports the output limit as an error.
    if (/response (was )?too long/i.test(messageOf(error))) {
      yield { type: 'done', reply: { message: { role: 'assistant', parts }, finish: 'length' } };
    } else yield { type: 'error', error: explain(error, chat, request) };
  } finally {
    watchdog.end(finished);
    cancellation.dispose();
  }
}

const encode = byIdentity((message: Message): vscode.LanguageModelChatMessage[] => {
  const { LanguageModelChatMessage: Chat, LanguageModelTextPart: Text } = vscode;
  const texts = (parts: ContentPart[]): vscode.LanguageModelTextPart[] =>
    parts.map((part) => new Text(part.type === 'text' ? part.text : NO_IMAGE));
  if (message.role === 'user') return [Chat.User(texts(message.parts))];
  if (message.role === 'tool') {
    return [Chat.User([new vscode.LanguageModelToolResultPart(message.callId, texts(message.parts))])];
  }
  const parts = message.parts
    .filter((part) => part.type !== 'reasoning')
    .map((part) =>
      part.type === 'text'
        ? new Text(part.text)
        : new vscode.LanguageModelToolCallPart(part.id, safeName(part.name), argumentsOf(part.arguments).value),
    );
  return parts.length ? [Chat.Assistant(parts)] : [];
});

/** Providers pass on their server's text, with no status. */
function explain(error: unknown, chat: vscode.LanguageModelChat, { tools }: ModelRequest): ModelError {
  if (error instanceof KnownFailure) return { kind: error.kind, message: error.message };
  const text = messageOf(error);
  const message = `${chat.name}: ${sliceText(text, 0, 600).replace(/\.?$/, '.')}`;
  const code = codeOf(error);
  const words = `${error instanceof Error ? error.name : ''} ${text}`;
  if (code === 'NoPermissions') {
    return { kind: 'auth', message: `${message} Allow Belay to use it under Accounts > Manage Language Model Access.` };
  }
  if (code === 'NotFound') return { kind: 'request', message: `${message} Run "Belay: Switch Model".` };
  if (/rate.?limit|too many requests/i.test(words) && !/Limit:? \d+, Requested/.test(words)) {
    return { ...classify(new Rejection(text, 429), tools), message };
  }
  if (code === 'Blocked' || /quota.?exceeded/i.test(words)) {
    return {
      kind: 'billing',
      message: `${message} Check the plan with the model's provider, or switch to another model.`,
    };
  }
  if (/filtered|off.topic|responsible ai/i.test(words)) return { kind: 'refusal', message };
  const status = /(?:^|failed:?|status:?|error:?)\s*([45]\d\d)\b/i.exec(text)?.[1];
  return { ...classify(new Rejection(text, status ? Number(status) : undefined), tools), message };
}
