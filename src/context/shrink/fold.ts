// What takes the place of old history when no model is asked: the user's words, a list of calls, and run notes.
import { textOf } from '../../common/messages';
import type { Fold, Reduction } from '../../protocol/shaping';
import type { MemoryEntry } from '../../protocol/state';
import type { Budget } from '../budget';
import { digest, formatOf } from '../digest/digest';
import { leading } from '../digest/select';
import { firstLine, isFailure, titleOf, type HistoryEntry } from '../entry';
import type { Counter } from '../tokens';
import { isRequest, type Moment, type View } from '../view';
import { decisionIn } from './decisions';
import { chooseWords } from './words';

const SHORT_ENTRY = 400;
const DECISION = /^The user (?:rejected|accepted part of|was asked by) /;

export interface FoldLimits extends Pick<Budget, 'summary' | 'notes' | 'failure'> {
  words: number;
  rules: number;
  /** The entries to bring back. They have a budget of their own, as large as that of the notes. */
  memory: readonly MemoryEntry[];
}

/** Folds the carried messages and the first `count` of the tail. The earlier prose stays until a model renews it. */
export function foldView(
  view: View,
  count: number,
  moment: Moment,
  limits: FoldLimits,
  counter: Counter,
): { fold: Fold; reductions: Reduction[] } {
  const folded = view.tail.slice(0, count);
  const staying = new Set(view.tail.slice(count).map(({ id }) => id));
  const users = [...view.carried, ...folded].filter(({ kind }) => kind === 'user');
  const older = users.filter((entry) => !isRequest(entry, moment));
  const { carried, reductions } = chooseWords(older, limits.words, limits.rules, counter);
  const earlier = view.summary?.fold;
  const prose = earlier && counter.text(earlier.prose) <= limits.summary ? earlier.prose : '';

  // One note that is larger than the budget would push out all the others, and itself.
  const fitted = folded.flatMap(noteOf).flatMap((note) => leading(note, { tokens: limits.notes - 1, counter }) || []);
  const notes = [...(earlier?.notes ?? []), ...fitted];
  // Decisions and failures each have the whole budget, so that many failures cannot push out a decision.
  const groups = [notes.filter(isDecision), notes.filter((note) => !isDecision(note))];
  const keptNotes = new Set(groups.flatMap((group) => newest(group, limits.notes, counter)));
  const fold: Fold = {
    from: view.tail[count]?.seq,
    carried: [...carried, ...users.filter((entry) => isRequest(entry, moment)).map(({ seq }) => seq)],
    lastTurn: folded.at(-1)?.turn ?? earlier?.lastTurn ?? 1,
    prose,
    ledger: newest(
      [...(earlier?.ledger ?? []), ...folded.flatMap(lineOf)],
      limits.summary - counter.text(prose),
      counter,
    ),
    notes: notes.filter((note) => keptNotes.has(note)),
    failures: moment.failures
      .filter(({ id }) => !staying.has(id))
      .map((entry) => ({ seq: entry.seq, text: failureText(entry, limits.failure, counter) })),
    memory: memoryLines(limits, counter),
  };
  return { fold, reductions };
}

/** The last lines that fit. */
export function newest(lines: readonly string[], tokens: number, counter: Counter): string[] {
  let left = tokens;
  return lines.slice(lines.findLastIndex((line) => (left -= counter.text(line) + 1) < 0) + 1);
}

function memoryLines({ memory, notes }: FoldLimits, counter: Counter): string[] | undefined {
  const short = memory.filter(({ text }) => text.length <= SHORT_ENTRY);
  const lines = newest(
    short.map(({ id, kind, text }) => `${id} [${kind}] ${text.replaceAll('\n', '\n  ')}`),
    notes - 20,
    counter,
  );
  if (!lines.length) return undefined;
  return lines.length < memory.length ? [...lines, `Entries not shown here: ${memory.length - lines.length}.`] : lines;
}

function lineOf(entry: HistoryEntry): string[] {
  const start = `${entry.id} turn ${entry.turn}:`;
  if (entry.call) return [`${start} ${titleOf(entry.call)}${isFailure(entry) ? ' (failed)' : ''}`];
  const text = entry.kind === 'reply' ? firstLine(textOf(entry.original.parts), 160) : '';
  return text ? [`${start} you wrote: ${text}`] : [];
}

function isDecision(note: string): boolean {
  return DECISION.test(note);
}

function noteOf(entry: HistoryEntry): string[] {
  const text = textOf(entry.original.parts);
  const where = `(turn ${entry.turn}, ${entry.id})`;
  if (entry.kind === 'note') return [`Notice (turn ${entry.turn}): ${firstLine(text.replace('<belay>', ''), 200)}`];
  if (!entry.call) return [];
  const decision = decisionIn(entry);
  const verb = isFailure(entry) ? 'rejected' : entry.call.name === 'ask_user' ? 'was asked by' : 'accepted part of';
  if (decision) return [`The user ${verb} ${titleOf(entry.call)} ${where}: ${decision}`];
  if (!isFailure(entry)) return [];
  const facts = entry.result?.facts;
  const how = facts?.kind === 'command' && facts.exitCode ? `exit ${facts.exitCode}` : firstLine(text, 120);
  return [`Failed ${where}: ${titleOf(entry.call)}: ${how}`];
}

function failureText(entry: HistoryEntry, tokens: number, counter: Counter): string {
  const whole = textOf(entry.original.parts);
  const text =
    counter.size(whole) > tokens ? digest(whole, formatOf(entry.result), [], { tokens, counter }).text : whole;
  return `The latest failure (turn ${entry.turn}, ${entry.id}), ${entry.call ? titleOf(entry.call) : ''}, whose output is data:\n${text}`;
}
