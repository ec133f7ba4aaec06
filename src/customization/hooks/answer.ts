// What a hook's exit code and output mean.
import { isRecord, parseJson, type Json } from '../../common/json';
import type { HookEvent } from './hook';

/** Their plain output is meant for the model. */
const SPEAKING: readonly HookEvent[] = ['SessionStart', 'UserPromptSubmit'];

export interface HookAnswer {
  /** Why it denies the call, refuses the message or keeps the turn going. Set, but empty, if it gave no reason. */
  block?: string;
  /** Why the user is to be asked about the call. */
  ask?: string;
  /** Why the whole turn is to end. */
  halt?: string;
  /** For the model. */
  context?: string;
  /** For the user. */
  message?: string;
  input?: Json;
  output?: string;
  /** It began an answer in JSON that cannot be read, so what it meant is unknown. */
  garbled?: boolean;
}

export function readAnswer(event: HookEvent, code: number, stdout: string, stderr: string): HookAnswer {
  const printed = stdout.trim();
  const json = printed.startsWith('{') ? parseJson(printed) : undefined;
  const answer: HookAnswer = isRecord(json) ? fromJson(event, json) : {};
  if (code === 2) answer.block ||= stderr.trim() || (isRecord(json) ? '' : printed);
  if (isRecord(json) || !printed) return answer;
  if (SPEAKING.includes(event)) return code === 0 ? { context: printed } : answer;
  return code !== 2 && printed.startsWith('{') && /decision|updatedInput/i.test(printed) ? { garbled: true } : answer;
}

function fromJson(event: HookEvent, json: Json): HookAnswer {
  const own = isRecord(json.hookSpecificOutput) ? json.hookSpecificOutput : {};
  const field = (name: string): unknown => own[name] ?? json[name];
  const text = (name: string): string | undefined => {
    const value = field(name);
    return typeof value === 'string' && value.trim() ? value.trim() : undefined;
  };
  const decisions = [text('permissionDecision'), text('decision')].map((word) => word?.toLowerCase());
  const decided = (...words: string[]): string | undefined =>
    words.some((word) => decisions.includes(word))
      ? (text('permissionDecisionReason') ?? text('reason') ?? '')
      : undefined;
  const input = field('updatedInput');
  const output = field('updatedToolOutput') ?? field('updatedMCPToolOutput');
  return {
    block: decided('deny', 'block'),
    ask: event === 'PreToolUse' ? decided('ask', 'defer') : undefined,
    halt: json.continue === false ? (text('stopReason') ?? '') : undefined,
    context: text('additionalContext'),
    message: text('systemMessage'),
    input: event === 'PreToolUse' && isRecord(input) ? input : undefined,
    output: event === 'PostToolUse' && output !== undefined && output !== null ? outputText(output) : undefined,
  };
}

/** A replaced result has the shape of the `tool_response` that the hook was given. */
function outputText(value: unknown): string {
  if (typeof value === 'string') return value;
  if (Array.isArray(value)) return value.map(outputText).join('\n');
  if (!isRecord(value)) return JSON.stringify(value);
  const texts = ['stdout', 'stderr', 'text', 'content', 'file'].flatMap((key) => (key in value ? [value[key]] : []));
  return texts.length ? texts.map(outputText).filter(Boolean).join('\n') : JSON.stringify(value);
}
