import { standing } from '../common/events';
import { callsOf, textOf, typedText } from '../common/messages';
import { fenced } from '../common/text';
import type { Logged } from '../protocol/events';
import type { CallPart, ContentPart } from '../protocol/messages';
import { describeJobEnd } from '../wording/jobs';
import { describeOutcome } from '../wording/outcomes';

/** The conversation as it now stands, in Markdown. It holds only what the log does, so secrets are masked. */
export function exportMarkdown(title: string, events: readonly Logged[]): string {
  const blocks = [`# ${escaped(title)}`];
  const calls = new Map<string, CallPart>();
  const titles = new Map<string, string>();
  let speaker = '';
  const speak = (name: string): void => {
    if (speaker !== name) blocks.push(`## ${(speaker = name)}`);
  };
  for (const event of standing(events)) {
    if (event.type === 'user_message') {
      speak('You');
      blocks.push(typedText(event.parts).replace(/^/gm, '> '), ...event.parts.slice(1).map(attachment));
    } else if (event.type === 'assistant_message') {
      speak('Belay');
      blocks.push(textOf(event.message.parts).trim());
      for (const call of callsOf(event.message)) calls.set(call.id, call);
    } else if (event.type === 'call_decided') {
      if (!titles.has(event.callId)) titles.set(event.callId, event.title);
    } else if (event.type === 'call_finished') {
      const { callId, result } = event;
      const call = calls.get(callId);
      const summary = (titles.get(callId) ?? call?.name ?? callId) + (result.error ? ` (${result.error})` : '');
      blocks.push(folded(summary, call?.arguments ?? '', textOf(result.parts)));
    } else blocks.push(escaped(remark(event) ?? '').replace(/^.+$/gm, '_$&_'));
  }
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

function remark(event: Logged): string | undefined {
  if (event.type === 'notice' && event.to !== 'model') return event.text;
  if (event.type === 'job_ended') return describeJobEnd(event);
  if (event.type === 'turn_ended') return describeOutcome(event.outcome);
  if ((event.type !== 'files_changed' && event.type !== 'files_restored') || !event.files.length) return undefined;
  const verb = event.type === 'files_changed' ? 'Changed' : event.redo ? 'Redid changes to' : 'Undid changes to';
  return `${verb} ${event.files.map(({ name }) => name).join(', ')}.`;
}

function attachment(part: ContentPart): string {
  if (part.type === 'image') return '_An image, which is not exported._';
  const [name = '', ...lines] = part.text.split('\n');
  return folded(name, lines.join('\n'));
}

function folded(summary: string, ...texts: string[]): string {
  const head = `<details><summary>${escaped(summary.replace(/\s+/g, ' '))}</summary>`;
  return [head, ...texts.filter(Boolean).map((text) => fenced(text.trimEnd())), '</details>'].join('\n\n');
}

function escaped(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
}
