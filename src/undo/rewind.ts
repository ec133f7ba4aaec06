import { standing } from '../common/events';
import { listNames } from '../common/text';
import type { Logged } from '../protocol/events';
import type { Journal } from '../protocol/journal';
import { DISCARDED, FEEDBACK } from '../protocol/staging';
import { changesOf, overall } from './history';

/** Takes the conversation back to before this turn, and returns what the user had typed to begin it. */
export function rewind(journal: Journal, turn: number): string | undefined {
  const release = journal.hold();
  try {
    const events = standing(journal.events);
    const start = events.find((event) => event.type === 'turn_started' && event.turn === turn);
    if (!start) throw new Error(`Turn ${turn} is no longer part of this conversation.`);
    const later = events.filter(({ seq }) => seq > start.seq);
    journal.append({ type: 'rewound', toSeq: start.seq }, { durable: true });
    // The messages that told the model of these things are gone, so it is told again.
    for (const { text, about } of lastingFeedback(journal.events, later))
      journal.append({ type: 'notice', to: 'model', text, about });
    const names = changedSince(journal.events, start.seq, turn);
    if (names.length) {
      const text = `These files have changed since the messages above: ${listNames(names, 20)}.`;
      journal.append({ type: 'notice', to: 'model', text });
    }
    if (later.some(({ type }) => type === 'forked')) {
      const text =
        'This conversation is a fork. The one that it came from may have changed files since the messages above.';
      journal.append({ type: 'notice', to: 'model', text });
    }
    const first = later.find(({ type }) => type === 'user_message' || type === 'turn_ended');
    const part = first?.type === 'user_message' ? first.parts[0] : undefined;
    return part?.type === 'text' ? part.text : undefined;
  } finally {
    release();
  }
}

/**
 * The user's review of staged work among the `rewound` events, but for comments on files whose changes are all undone.
 */
function lastingFeedback(events: readonly Logged[], rewound: readonly Logged[]): Logged<'notice'>[] {
  const calls = changesOf(events).filter(({ kind }) => kind === 'staged');
  const undone = new Set(calls.flatMap(({ files }) => files.map(({ path }) => path)));
  for (const call of calls) for (const path of call.standing) undone.delete(path);
  return rewound
    .filter((event) => event.type === 'notice')
    .filter(({ text, about = '' }) => (text.startsWith(FEEDBACK) || text.startsWith(DISCARDED)) && !undone.has(about));
}

/** The names of the files, staged or the user's own, that differ from what they were when the turn began at `seq`. */
function changedSince(events: readonly Logged[], seq: number, turn: number): string[] {
  const later = events.filter((event) => event.seq > seq);
  const own = later.flatMap((event) =>
    event.type === 'files_changed' || event.type === 'files_restored' ? event.files : [],
  );
  const staged = changesOf(events).flatMap((call) => {
    if (call.kind !== 'staged') return [];
    const undoneSince = call.undoneBy.some((undo) => undo.seq > seq);
    return call.files.filter(({ path }) =>
      call.turn >= turn ? call.standing.has(path) : undoneSince && !call.standing.has(path),
    );
  });
  return [...new Set([...overall(own), ...staged].map(({ name }) => name))];
}
