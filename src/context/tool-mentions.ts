// A hosted model can call only a tool that the request declares, so a deferred tool is loaded once it is named.
import { callsOf, textOf, typedText } from '../common/messages';
import type { Logged } from '../protocol/events';
import { FIND_TOOLS } from '../protocol/model';

const MAX_PER_STEP = 20;

/** Those of `waiting` that were named since the latest request: by the user, the host, instructions or a result. */
export function mentionedTools(events: readonly Logged[], waiting: readonly string[]): string[] {
  if (!waiting.length) return [];
  const recent = events.slice(events.findLastIndex((event) => event.type === 'context_built' && !event.refusal) + 1);
  const calls = recent.flatMap((event) => (event.type === 'assistant_message' ? callsOf(event.message) : []));
  const searches = new Set(calls.flatMap(({ id, name }) => (name === FIND_TOOLS ? id : [])));
  const texts = recent.flatMap((event) => {
    if (event.type === 'user_message') return typedText(event.parts);
    if (event.type === 'section_set') return event.section.text;
    if (event.type === 'notice') return event.to === 'user' ? [] : event.text;
    // A result with facts is a file, a search or a command's output, where such a word is only data.
    const speaks = event.type === 'call_finished' && !event.result.facts && !searches.has(event.callId);
    return speaks ? textOf(event.result.parts) : [];
  });
  const names = new Set(texts.flatMap(namesIn));
  return waiting.filter((name) => names.has(name)).slice(0, MAX_PER_STEP);
}

/** A name that is a plain word, such as `forget`, counts only in backticks or when it is called a tool. */
function namesIn(text: string): string[] {
  return [...text.matchAll(/(`?)([\w-]+)(`| tool\b)?/g)].flatMap(([, opening, word = '', closing]) =>
    word.includes('_') || (closing === '`' ? opening : closing) ? word : [],
  );
}
