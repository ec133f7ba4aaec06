import { isOfRehearsal } from '../common/events';
import { textOf } from '../common/messages';
import { sliceText } from '../common/text';
import type { Finding } from '../protocol/errands';
import type { Live, Logged } from '../protocol/events';
import type { Tally } from '../protocol/panel';
import { Ledger } from '../runtime/ledger';
import { describeJobEnd } from '../wording/jobs';
import { describeReceipt } from '../wording/receipts';
import { describeShrink } from '../wording/report';
import { describeTally, tallied } from '../wording/tally';
import { folderAdvice } from './folder-advice';
import { plain } from './terminal';

const CRASH_LINES = 10;

export interface Printer {
  event: (event: Logged) => void;
  live: (update: Live) => void;
  /** A line on standard error, about something that is not logged. */
  note: (text: string) => void;
}

export function warn(text: string): void {
  process.stderr.write(`belay: ${plain(text)}\n`);
}

/** Each logged event as one line, with its conversation's id. */
export function jsonPrinter(conversation: string): Printer {
  return {
    event: (event) => void process.stdout.write(`${JSON.stringify({ ...event, conversation })}\n`),
    live: () => undefined,
    note: warn,
  };
}

/** The model's text goes to standard output and all else to standard error, so that a script can take the answer. */
export function textPrinter(earlier: readonly Logged[]): Printer {
  // A pipe cannot take back the text of an answer that is cut and asked for again, so it gets whole answers only.
  const streams = process.stdout.isTTY;
  let midLine = false;
  const write = (text: string): void => {
    if (!text) return;
    process.stdout.write(streams ? plain(text) : text);
    midLine = !text.endsWith('\n');
  };
  const endLine = (): void => write(midLine ? '\n' : '');
  const note = (text: string): void => {
    endLine();
    process.stderr.write(`${plain(text)}\n`);
  };
  let tally: Tally | undefined;
  const ledger = Ledger.of(earlier);
  const delegates = new Set<string>();
  const hooks = new Map<string, string>();
  return {
    note,
    live(update) {
      if (streams && update.type === 'text') write(update.delta);
      else if (update.type === 'output' && delegates.has(update.callId))
        note(update.text.trimEnd().replace(/^/gm, '  > '));
    },
    event(event) {
      tally = tallied(event.type === 'turn_started' ? undefined : tally, event);
      ledger.take(event);
      const advice = folderAdvice(event);
      if (event.type === 'assistant_message') {
        const text = streams ? '' : textOf(event.message.parts);
        if (!event.nonAnswer) write(text);
        else if (text.trim()) note(text);
        endLine();
      } else if (event.type === 'call_decided' && !isOfRehearsal(event)) note(`> ${event.title}`);
      else if (event.type === 'delegated') delegates.add(event.callId);
      else if (event.type === 'call_finished' && event.result.error) note(`  ${firstLine(textOf(event.result.parts))}`);
      else if (event.type === 'notice' && event.to !== 'model') note(event.text);
      else if (event.type === 'findings_reported') write(event.findings.map(describeFinding).join(''));
      else if (event.type === 'context_shrunk' && event.asked) note(describeShrink(event));
      else if (event.type === 'hook_started') hooks.set(event.callId, event.title);
      else if (event.type === 'hook_ended' && event.remark)
        note(`> ${hooks.get(event.callId) ?? ''}\n${event.remark.replace(/^/gm, '  ')}`);
      else if (event.type === 'job_listening') note(`Job ${event.job} (${event.name}) is at ${event.url}`);
      else if (event.type === 'job_ended') {
        const { ending, output } = event;
        const crashed = ending.kind === 'finished' || (ending.kind === 'exited' && ending.code !== 0);
        note(describeJobEnd(event));
        if (crashed && output) note(output.split('\n').slice(-CRASH_LINES).join('\n').replace(/^/gm, '  '));
      } else if (event.type === 'step_retried') {
        note(`${event.error.message} Trying again in ${Math.ceil(event.waitMs / 1000)} s.`);
      } else if (event.type === 'turn_ended') {
        endLine();
        for (const receipt of ledger.ofTurn()) note(describeReceipt(receipt));
        if (tally) note(describeTally(tally));
      }
      if (advice) note(advice);
    },
  };
}

/** As a compiler prints it, so that a terminal links to the place. */
function describeFinding({ name, line, severity, message, at }: Finding): string {
  return `${name}:${line}: ${severity}: ${at ? `(in ${at.branch}) ` : ''}${message.replace(/\n/g, '\n  ')}\n`;
}

function firstLine(text: string): string {
  return sliceText(text, 0, 300).split('\n', 1)[0] ?? '';
}
