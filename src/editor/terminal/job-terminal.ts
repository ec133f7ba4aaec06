import * as vscode from 'vscode';
import { sliceText } from '../../common/text';
import type { JobEnding } from '../../protocol/jobs';
import { follow } from '../../shell/attend';
import type { Job } from '../../shell/job';
import { LineInput } from './line-input';

const FRAME_MS = 40;
const FRAME_BYTES = 64 << 10;
const MAX_BACKLOG = 256 << 10;

/** A terminal that shows jobs which Belay owns, one after another, and passes the user's keys to the current one. */
export class JobTerminal implements vscode.Pseudoterminal {
  private readonly written = new vscode.EventEmitter<string>();
  readonly onDidWrite = this.written.event;
  readonly terminal: vscode.Terminal;
  closed = false;
  job: Job | undefined;
  /** What was written before the editor opened the terminal. */
  private backlog: string | undefined = '';
  private atLineStart = true;
  private line = new LineInput();
  private detach: (() => void) | undefined;

  constructor(name: string) {
    this.terminal = vscode.window.createTerminal({
      name,
      pty: this,
      isTransient: true,
      iconPath: new vscode.ThemeIcon('shield'),
    });
  }

  attach(job: Job): void {
    this.detach?.();
    this.job = job;
    this.line = new LineInput();
    this.say(`\x1b[1m$ ${withoutControls(job.label.command)}`);
    const next = follow(job, 0, FRAME_BYTES);
    const draw = (): void => this.write(colourOnly(next().toString()));
    const frames = setInterval(draw, FRAME_MS);
    const detach = (fate?: JobEnding): void => {
      if (this.detach !== detach) return;
      this.detach = undefined;
      clearInterval(frames);
      draw();
      for (const note of job.notes) this.say(`\x1b[33m${withoutControls(note)}`);
      this.say(`\x1b[2m${farewell(job.alive, fate ?? job.ending)}\n`);
    };
    this.detach = detach;
    void job.fate.then(detach);
  }

  open(): void {
    const { backlog = '' } = this;
    this.backlog = undefined;
    this.written.fire(backlog);
  }

  close(): void {
    this.closed = true;
    this.detach?.();
  }

  handleInput(keys: string): void {
    const { job } = this;
    if (!job?.alive) return;
    job.watched = true;
    for (const key of this.line.press(keys)) {
      if (key.kind === 'interrupt') {
        this.write('^C');
        job.interrupt();
      } else if (!job.acceptsInput) {
        if (key.kind === 'line')
          this.say(`\x1b[2m${vscode.l10n.t("This command's input is closed. Ctrl+C interrupts it.")}`);
      } else if (key.kind === 'echo') this.write(key.text);
      else if (key.kind === 'line') job.type(key.text);
      else job.endInput();
    }
  }

  private say(text: string): void {
    this.write(`${this.atLineStart ? '' : '\n'}\x1b[0m${text}\x1b[0m\n`);
  }

  private write(text: string): void {
    if (!text) return;
    this.atLineStart = text.endsWith('\n');
    const lines = text.replace(/\r?\n/g, '\r\n');
    if (this.backlog === undefined) this.written.fire(lines);
    else this.backlog = sliceText(this.backlog + lines, -MAX_BACKLOG);
  }
}

function farewell(alive: boolean, ending: JobEnding | undefined): string {
  if (alive) return vscode.l10n.t('Still running.');
  if (ending?.kind === 'exited') return vscode.l10n.t('Exit code {0}.', ending.code);
  if (ending?.kind === 'unstarted') return vscode.l10n.t('Did not run: {0}.', ending.cause);
  if (ending?.kind !== 'stopped') return vscode.l10n.t('No longer running.');
  return ending.by === 'deadline' ? vscode.l10n.t('Stopped at its time limit.') : vscode.l10n.t('Stopped.');
}

export function nameOf(job: Job, length: number): string {
  return sliceText(withoutControls(job.label.command).replace(/\s+/g, ' '), 0, length);
}

function withoutControls(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '\ufffd');
}

/** Output may colour itself and redraw its line. It may not set the clipboard, query the terminal or erase history. */
function colourOnly(text: string): string {
  return text.replace(
    // eslint-disable-next-line no-control-regex
    /(\x1b\[[\d;:]*[mKG])|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\x1b\x80-\x9f]/g,
    '$1',
  );
}
