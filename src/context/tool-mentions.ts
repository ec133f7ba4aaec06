// A hosted model can call only a tool that the request declares, so a deferred tool is loaded once it is named.
import { callsOf, textOf } from '../common/messages';
import type { Logged } from '../protocol/events';
import { FIND_TOOLS, LOAD_SKILL } from '../protocol/tool';

const MAX_PER_STEP = 20;

/** Those of `waiting` that were named since the latest request: by the user, the host, instructions or a result. */
export function mentionedTools(events: readonly Logged[], waiting: readonly string[]): string[] {
  if (!waiting.length) return [];
  const recent = events.slice(events.findLastIndex((event) => event.type === 'context_built' && !event.refusal) + 1);
  const calls = recent.flatMap((event) => (event.type === 'assistant_message' ? callsOf(event.message) : []));
  const texts = recent.flatMap((event) => {
    if (event.type === 'user_message') return textOf(event.parts);
    if (event.type === 'section_set') return event.section.text;
    if (event.type === 'notice') return event.to === 'user' ? [] : event.text;
    if (event.type !== 'call_finished') return [];
    const name = calls.find(({ id }) => id === event.callId)?.name;
    // In a file, a search, a command's output or a web page, a tool's name is only data. In a skill it is meant.
    const isData = event.result.facts !== undefined || event.result.format === 'document';
    const speaks = isData ? name === LOAD_SKILL : name !== FIND_TOOLS;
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
