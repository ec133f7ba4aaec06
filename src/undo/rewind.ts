import { standing } from '../common/events';
import { listNames } from '../common/text';
import type { Journal } from '../protocol/journal';
import { overall } from './history';

/** Takes the conversation back to before this turn, and returns what the user had typed to begin it. */
export function rewind(journal: Journal, turn: number): string | undefined {
  const release = journal.hold();
  try {
    const events = standing(journal.events);
    const start = events.find((event) => event.type === 'turn_started' && event.turn === turn);
    if (!start) throw new Error(`Turn ${turn} is no longer part of this conversation.`);
    const changes = journal.events.flatMap((event) =>
      event.seq > start.seq && (event.type === 'files_changed' || event.type === 'files_restored') ? event.files : [],
    );
    journal.append({ type: 'rewound', toSeq: start.seq }, { durable: true });
    // The messages that told the model of these changes are gone.
    const names = overall(changes).map((file) => file.name);
    if (names.length) {
      const text = `These files have changed since the messages above: ${listNames(names, 20)}.`;
      journal.append({ type: 'notice', to: 'model', text });
    }
    const first = events.find(({ seq, type }) => seq > start.seq && (type === 'user_message' || type === 'turn_ended'));
    const part = first?.type === 'user_message' ? first.parts[0] : undefined;
    return part?.type === 'text' ? part.text : undefined;
  } finally {
    release();
  }
}
