import { createInterface } from 'node:readline/promises';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import type { Answer, ApprovalRequest, Preview, QuestionPreview } from '../protocol/approval';
import type { EditPreview } from '../protocol/edits';
import type { PickHost } from './pick-changes';
import { plain } from './terminal';

/** Long enough for the terminal to hand over what it holds. */
const DRAIN_MS = 50;

export function hasTerminal(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

/** Asks on the terminal. Without one, and for a form, nobody can answer. Anything but a yes is a no. */
export async function terminalApprover(host: PickHost, request: ApprovalRequest, signal: AbortSignal): Promise<Answer> {
  if (!hasTerminal() || request.preview?.kind === 'form') return { kind: 'unattended' };
  const { asker, title, preview, pattern, offersAllEdits } = request;
  if (preview?.kind === 'question') return askQuestion(preview, asker, signal);
  const lines = [
    asker && `${asker} asks: ${title}`,
    preview && describe(preview),
    preview?.kind === 'command' && preview.reason === request.reason ? '' : request.reason,
    ...request.warnings,
  ];
  const files = preview?.kind === 'edit' ? preview.files : undefined;
  const choices = [
    '[y] once',
    files && '[p] pick changes',
    offersAllEdits && '[e] all edits in this conversation',
    pattern !== undefined && `[c] this conversation or [a] always for ${pattern}`,
    '[n] no, or type why not: ',
  ];
  const reply = await readLine(lines, `Allow? ${choices.filter(Boolean).join(', ')}`, signal);
  if (/^y(es)?$/i.test(reply)) return { kind: 'allow', scope: 'once' };
  if (files && /^p$/i.test(reply)) {
    const { pickChanges } = await import('./pick-changes');
    return pickChanges(host, files, (shown, question) => readLine(shown, question, signal));
  }
  if (offersAllEdits && /^e$/i.test(reply)) return { kind: 'allow', scope: 'all-edits' };
  if (pattern !== undefined && /^[ca]$/i.test(reply))
    return { kind: 'allow', scope: /a/i.test(reply) ? 'always' : 'conversation' };
  return /^(no?)?$/i.test(reply) ? { kind: 'reject' } : { kind: 'reject', reason: reply };
}

async function askQuestion(
  { question, options }: QuestionPreview,
  asker: string | undefined,
  signal: AbortSignal,
): Promise<Answer> {
  // Where a choice begins with a figure, a typed "2" could mean either the second choice or the amount.
  const lettered = options.some((option) => /^\d/.test(option));
  const keys = options.map((_, index) => (lettered ? (index + 10).toString(36) : String(index + 1)));
  const lines = [
    asker && `${asker} asks:`,
    question,
    ...options.map((option, index) => `  [${keys[index]}] ${option}`),
  ];
  const prompt = options.length ? 'Choose, or type your own answer (Enter skips): ' : 'Your answer (Enter skips): ';
  const typed = await readLine(lines, prompt, signal);
  return typed ? { kind: 'reply', text: options[keys.indexOf(typed.toLowerCase())] ?? typed } : { kind: 'reject' };
}

/** Shows `lines`, and returns what the user then types. It is empty when the input ends first. */
async function readLine(lines: (string | undefined)[], question: string, signal: AbortSignal): Promise<string> {
  await discardTypeAhead();
  signal.throwIfAborted();
  process.stderr.write(plain(`${lines.filter(Boolean).join('\n')}\n`));

  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  // The prompt has the terminal in raw mode, where Ctrl+C is a key and not a signal.
  prompt.on('SIGINT', () => process.emit('SIGINT', 'SIGINT'));
  try {
    const closed = new Promise<undefined>((resolve) => prompt.once('close', () => resolve(undefined)));
    const typed = await Promise.race([prompt.question(plain(question), { signal }), closed]).catch(() => undefined);
    if (typed === undefined && !signal.aborted) process.stderr.write('\n');
    return typed?.trim() ?? '';
  } finally {
    prompt.close();
  }
}

/** What was typed before a request was shown, such as a second `y` for the last one, is no answer to it. */
async function discardTypeAhead(): Promise<void> {
  const discard = (keys: Buffer): void => {
    if (keys.includes('\x03')) process.emit('SIGINT', 'SIGINT');
  };
  // In raw mode the terminal gives up an unfinished line too.
  process.stdin.setRawMode(true).on('data', discard).resume();
  await sleep(DRAIN_MS);
  // On a busy machine the timer can fire before input has been polled.
  await setImmediate();
  process.stdin.off('data', discard).pause().setRawMode(false);
}

function describe(preview: Exclude<Preview, QuestionPreview>): string {
  switch (preview.kind) {
    case 'edit':
      return [preview.rehearsal && describeRehearsal(preview.rehearsal), preview.diff].filter(Boolean).join('\n');
    case 'command':
      return `$ ${preview.command}\nClass: ${preview.class}. ${preview.reason}\n${preview.sandbox}`;
    case 'text':
      return [preview.text, preview.diff].filter(Boolean).join('\n');
    case 'form':
      return preview.message;
  }
}

function describeRehearsal({ command, output, exitCode }: NonNullable<EditPreview['rehearsal']>): string {
  const failed = exitCode ? ` It failed, with exit code ${exitCode}.` : '';
  const lead = `It ran on a throwaway copy, with no network. Only what you accept reaches your files.${failed}`;
  return [`$ ${command}`, output.trimEnd().replace(/^(?=.)/gm, '  '), lead].filter(Boolean).join('\n');
}
