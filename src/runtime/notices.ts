import { cached } from '../common/collections';
import type { Journal } from '../protocol/journal';

const told = new WeakMap<Journal, Set<string>>();

/** Tells the user of a lasting condition once for each `topic` while the conversation is open, not at every step. */
export function noteOnce(journal: Journal, topic: string, text: string, to: 'user' | 'both' = 'user'): void {
  const topics = cached(told, journal, () => new Set<string>());
  if (topics.has(topic)) return;
  topics.add(topic);
  journal.append({ type: 'notice', to, text });
}
