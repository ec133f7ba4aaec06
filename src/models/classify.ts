// From a provider's refusal to its class. Status and code come before text: the same words mean different things.
import { sum } from '../common/collections';
import type { ModelError, ToolSpec } from '../protocol/model';
import type { Rejection } from './failure';

export type Classified = Omit<ModelError, 'message'>;

const BILLING =
  /insufficient_quota|billing_error|billing_hard_limit|spend_limit|credit balance|insufficient (balance|credits|funds)|reached your [\w ]{0,30}usage limit|requires a subscription/i;
const AUTH = /API_KEY_INVALID|invalid_api_key|authentication_error|permission_error|api key (not valid|expired)/i;
const REFUSAL =
  /content_filter|invalid_prompt|content_policy|Content Exists Risk|ResponsibleAI|PROHIBITED_CONTENT|moderation|flagged|guardrail/i;
const OVERFLOW =
  /context_length_exceeded|exceed_context_size|request_too_large|maximum context length|exceeds? (the )?(available |model's )?(context|maximum number of tokens)|(prompt|input) is too long|(longer|greater) than the context length|context length of only|no user query found in messages|token limit|reduce the length/i;
const SCHEMA =
  /invalid_function_parameters|invalid schema|input_schema|function_?declarations|json.?schema|tools(\.|\[)\d+\]?\.[\w.]*parameters|parse grammar|\bschema\b.*\b(tool|function)|\b(tool|function)\b.*\bschema\b/i;
/** These come with a 5xx status, but name something that the server lacks, so a retry would not help. */
const UNSUPPORTED =
  /--jinja|--enable-auto-tool-choice|does not support tools|not_supported_error|mmproj|requires more system memory/i;

const WINDOW = [
  /n_ctx\W+(\d+)/,
  /context (?:length|size|window)(?: is| of only| of)? \(?(\d+)/i,
  /> (\d+) maximum/,
  /context limit: \d+ \+ \d+ > (\d+)/,
  /tokens allowed \(?(\d+)/,
  /max_model_len\D{0,20}(\d+)/,
  /limit of (\d+)/,
];
/** vLLM's "at least" is a floor rather than a count, and none of these matches it. */
const INPUT = [
  /n_prompt_tokens=(\d+)/,
  /(\d+) in the messages/,
  /(\d+) of text input/,
  /resulted in (\d+)/,
  /too long: (\d+)/,
  /context limit: (\d+) \+/,
  /token count \((\d+)/,
  /request \((\d+) tokens/,
  /(?:contains|has) (\d+) input tokens/,
  /n_keep: (\d+)/,
];
const OUTPUT_CAP = [
  /supports at most (\d+) (?:completion|output) tokens/,
  /max_tokens: \d+ > (\d+)/,
  /range of max_tokens is \[\d+, (\d+)\]/,
  /max_\w*tokens\W* (?:must be|should be) (?:less than or equal to|at most|<=) \W?(\d+)/,
];
const CAP_TOO_HIGH =
  /max_?(completion|output|new)?_?tokens.{0,80}(too (large|high)|less than|at most|range|exceed|<=)/i;
/** Tried where a provider refuses the output cap in words that give no figure. */
const SAFE_CAP = 4096;

export function classify(rejection: Rejection, tools: readonly ToolSpec[]): Classified {
  const { status } = rejection;
  const text = rejection.text.replace(/(?<=\d),(?=\d{3}\b)/g, '');
  const retryAfterMs = waitOf(rejection);
  if (status === 401) return { kind: 'auth' };
  if (status === 402) {
    const maxOutputTokens = numberIn(text, [/can only afford (\d+)/]) ?? 0;
    if (maxOutputTokens >= 1024) return { kind: 'overflow', maxOutputTokens };
    return rejection.headers?.has('retry-after') ? { kind: 'rate-limit', retryAfterMs } : { kind: 'billing' };
  }
  if (BILLING.test(text)) return { kind: 'billing' };
  if (status === 429 || /rate_limit_(error|exceeded)|RESOURCE_EXHAUSTED/.test(text)) {
    const [, limit, requested] = /Limit:? (\d+), Requested:? (\d+)/.exec(text) ?? [];
    if (Number(requested) > Number(limit)) return { kind: 'overflow', window: Number(limit) };
    const passes = /PerMinute/.test(text) || retryAfterMs !== undefined;
    const spent = /PerDay/.test(text) || (/exceeded your current quota/.test(text) && !passes);
    return spent ? { kind: 'billing' } : { kind: 'rate-limit', retryAfterMs };
  }
  // OpenAI's 403 for a model that the project lacks, and OpenRouter's 404 for one that the account's guardrails hide.
  if (status === 404 || (status === 403 && text.includes('model_not_found'))) return { kind: 'request' };
  if (AUTH.test(text)) return { kind: 'auth' };
  if (status === 403) return { kind: REFUSAL.test(text) || /\breasons=/.test(text) ? 'refusal' : 'auth' };
  const maxOutputTokens = numberIn(text, OUTPUT_CAP);
  if (maxOutputTokens) return { kind: 'overflow', maxOutputTokens };
  if (status === 413 || OVERFLOW.test(text) || /cannot be greater than max_model_len/.test(text)) {
    return { kind: 'overflow', window: numberIn(text, WINDOW), inputTokens: numberIn(text, INPUT) };
  }
  if (CAP_TOO_HIGH.test(text)) return { kind: 'overflow', maxOutputTokens: SAFE_CAP };
  if (tools.length && SCHEMA.test(text)) return { kind: 'schema', tool: toolIn(text, tools) };
  if ((status ?? 400) < 500 && REFUSAL.test(text)) return { kind: 'refusal' };
  if (UNSUPPORTED.test(text) || status === 501) return { kind: 'request' };
  const passing = status ? status >= 500 || [408, 409, 425].includes(status) : !/invalid_request|not_found/.test(text);
  return passing ? { kind: 'transient', retryAfterMs } : { kind: 'request' };
}

function numberIn(text: string, patterns: readonly RegExp[]): number | undefined {
  return patterns.map((pattern) => Number(pattern.exec(text)?.[1])).find((value) => value > 0 && value < 1e9);
}

function toolIn(text: string, tools: readonly ToolSpec[]): string | undefined {
  const words = new Set(text.split(/[^\w-]+/));
  const named = tools.filter(({ name }) => words.has(name));
  const index = /function_?declarations\[(\d+)/i.exec(text) ?? /tools[.[](\d+)/.exec(text);
  if (index) return tools[Number(index[1])]?.name;
  return named.length === 1 ? named[0]?.name : undefined;
}

const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

function waitOf({ headers, text }: Rejection): number | undefined {
  const milliseconds = Number.parseFloat(headers?.get('retry-after-ms') ?? '');
  const after = headers?.get('retry-after') ?? '';
  // By the server's own clock, which may not agree with this machine's.
  const now = Date.parse(headers?.get('date') ?? '') || Date.now();
  const stated = /(?:(?:try again|retry) (?:in|after) |retryDelay=)((?:[\d.]+ ?(?:ms|s|m|h))+)/i.exec(text)?.[1] ?? '';
  const spans = [...stated.toLowerCase().matchAll(/([\d.]+) ?(ms|s|m|h)/g)];
  const wait = [
    milliseconds,
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - now,
    spans.length ? sum(spans, ([, count, unit = '']) => Number(count) * (UNITS[unit] ?? 0)) : NaN,
  ].find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(Math.ceil(wait), 0);
}
