import { createInterface } from 'node:readline/promises';
import type { Answer, ApprovalRequest, Preview } from '../protocol/approval';
import { plain } from './terminal';

/** Asks on the terminal. Without one, and for a form, nobody can answer. Anything but a yes is a no. */
export async function terminalApprover(request: ApprovalRequest, signal: AbortSignal): Promise<Answer> {
  if (!process.stdin.isTTY || !process.stderr.isTTY || request.preview?.kind === 'form') return { kind: 'unattended' };
  const remembered =
    request.pattern === undefined ? '' : `, [c] this conversation or [a] always for ${request.pattern}`;
  const lines = [
    request.asker && `${request.asker} asks: ${request.title}`,
    request.preview && describe(request.preview),
    request.reason,
    ...request.warnings,
  ];
  process.stderr.write(plain(`${lines.filter(Boolean).join('\n')}\n`));

  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  // The prompt has the terminal in raw mode, where Ctrl+C is a key and not a signal.
  prompt.on('SIGINT', () => process.emit('SIGINT', 'SIGINT'));
  try {
    const closed = new Promise<string>((resolve) => prompt.once('close', () => resolve('')));
    const question = plain(`Allow? [y] once${remembered}, [n] no, or type why not: `);
    const reply = (await Promise.race([prompt.question(question, { signal }), closed]).catch(() => '')).trim();
    if (/^y(es)?$/i.test(reply)) return { kind: 'allow', scope: 'once' };
    if (remembered && /^[ca]$/i.test(reply))
      return { kind: 'allow', scope: /a/i.test(reply) ? 'always' : 'conversation' };
    return /^(no?)?$/i.test(reply) ? { kind: 'reject' } : { kind: 'reject', reason: reply };
  } finally {
    prompt.close();
  }
}

function describe(preview: Preview): string {
  switch (preview.kind) {
    case 'edit':
      return preview.diff;
    case 'command':
      return `$ ${preview.command}\nClass: ${preview.class}. ${preview.reason}\n${preview.sandbox}`;
    case 'text':
      return [preview.text, preview.diff].filter(Boolean).join('\n');
    case 'form':
      return preview.message;
  }
}
