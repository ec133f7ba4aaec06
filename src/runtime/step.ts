import type { TurnOutcome } from '../protocol/events';
import { callsOf, type AssistantMessage, type CallPart } from '../protocol/messages';
import { Reply } from '../protocol/model';
import { messageOf } from '../protocol/errors';
import { describeIssues } from '../protocol/tool';
import type { Runtime } from './runtime';

/** `continue` has the calls to run, which may be none: the model then gets another step. */
export type StepOutcome = { kind: 'continue'; calls: CallPart[] } | TurnOutcome;

/** Makes one model request and logs the reply. A logged call that is not returned has been given its result. */
export async function takeStep(runtime: Runtime, step: number, signal: AbortSignal): Promise<StepOutcome> {
  const { journal } = runtime.scope;
  let model;
  try {
    model = await runtime.model();
  } catch (error) {
    return { kind: 'failed', error: { kind: 'request', message: messageOf(error) } };
  }
  const { window, maxOutputTokens } = model;
  const exposures = await runtime.exposures();
  const built = await runtime.context.build({ step, model, window, maxOutputTokens, exposures, signal });
  if (built.kind === 'too-large') return { kind: 'failed', error: { kind: 'overflow', message: built.message } };
  journal.append({
    type: 'step_started',
    step,
    provider: model.provider,
    model: model.name,
    tokens: built.tokens,
    window,
  });

  for await (const event of model.stream(built.request, signal)) {
    if (event.type === 'error') return { kind: 'failed', error: event.error };
    if (event.type !== 'done') {
      runtime.live(event);
      continue;
    }
    const reply = Reply.safeParse(event.reply);
    if (!reply.success) return { kind: 'failed', error: { kind: 'request', message: describeIssues(reply.error) } };
    const message = withUniqueIds(reply.data.message, step);
    journal.append({ type: 'assistant_message', step, ...reply.data, message });
    const calls = callsOf(message);
    return calls.length ? { kind: 'continue', calls } : { kind: 'completed' };
  }
  return { kind: 'interrupted' };
}

/** Providers send empty and repeated ids. */
function withUniqueIds(message: AssistantMessage, step: number): AssistantMessage {
  const parts = message.parts.map((part, index) =>
    part.type === 'call' ? { ...part, id: `call_${step}_${index}` } : part,
  );
  return { ...message, parts };
}
