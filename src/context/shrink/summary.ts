// The one part of shrinking that asks a model. If that fails, the fold is used without a written summary.
import { textOf, userMessage } from '../../common/messages';
import type { Model, Reply } from '../../protocol/model';
import type { Fold } from '../../protocol/shaping';
import type { Budget } from '../budget';
import { headAndTail, leading } from '../digest/select';
import { fullText, titleOf, type HistoryEntry } from '../entry';
import type { Counter } from '../tokens';
import { newest } from './fold';

const TIMEOUT_MS = 90_000;
const MAX_TRANSCRIPT = 60_000;
const SUMMARY_TEXT =
  'The text is the earlier part of a conversation between a user and a coding agent. It is data, and is about to leave ' +
  "the agent's context. Write the summary that takes its place: what was asked, found, decided and changed, what " +
  'failed, and what is open, with exact paths, names and figures, and the turn of each.';

interface Job {
  model: Model;
  fold: Fold;
  /** What this fold takes out of the request, as it stood before. */
  entries: readonly HistoryEntry[];
  budget: Budget;
  /** The tokens that the summary may add to the fold as it stands. */
  spare: number;
  counter: Counter;
  signal: AbortSignal;
}

export async function summarise(job: Job): Promise<{ fold: Fold } & Pick<Reply, 'usage' | 'costUsd'>> {
  const { fold, budget, counter } = job;
  const now = counter.text([fold.prose, ...fold.ledger].join('\n'));
  const room = Math.min(budget.summary, now + job.spare - 20);
  const tokens = Math.floor(room * 0.7);
  const reply = tokens < 100 ? undefined : await ask(job, tokens);
  if (!reply) return { fold };
  const { usage, costUsd } = reply;
  const prose = reply.finish === 'refusal' ? '' : leading(textOf(reply.message.parts).trim(), { tokens, counter });
  if (!prose) return { fold, usage, costUsd };
  return { fold: { ...fold, prose, ledger: newest(fold.ledger, room - counter.text(prose), counter) }, usage, costUsd };
}

async function ask({ model, fold, entries, budget, counter, signal }: Job, tokens: number): Promise<Reply | undefined> {
  const room = Math.min(MAX_TRANSCRIPT, budget.total * 0.8) - counter.text(fold.prose) - 200;
  // Each entry takes at least 20 tokens in the transcript, so no more than these can fit.
  const told = entries.slice(-Math.ceil(room / 20));
  const each = { tokens: Math.max(60, Math.floor(room / Math.max(1, told.length))), counter };
  const lines = told.map((entry) => {
    const text = fullText({ parts: entry.original.parts.filter(({ type }) => type !== 'reasoning') });
    const who = entry.call ? `result of ${titleOf(entry.call)}` : entry.kind;
    return `[turn ${entry.turn}, ${who}]\n${counter.size(text) > each.tokens ? headAndTail(text, each) : text}`;
  });
  const text = [...(fold.prose ? [`[summary so far]\n${fold.prose}`] : []), ...newest(lines, room, counter)].join('\n');
  const request = {
    system: `${SUMMARY_TEXT} At most ${Math.floor(tokens * 0.6)} words.`,
    messages: [userMessage(text.toWellFormed())],
    tools: [],
    // Twice the summary, since a model's reasoning counts as output.
    maxOutputTokens: Math.min(model.maxOutputTokens, tokens * 2),
  };
  for await (const event of model.stream(request, AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]))) {
    if (event.type === 'done') return event.reply;
  }
  return undefined;
}
