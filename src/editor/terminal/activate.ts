import * as vscode from 'vscode';
import { sliceText } from '../../common/text';
import type { Job } from '../../shell/job';
import type { Shell } from '../../shell/shell';
import type { Editor } from '../editor';
import { JobTerminal, withoutControls } from './job-terminal';

/** Commands follow each other in one terminal. Each that runs on gets its own. None takes the focus unasked. */
export function activateTerminal(editor: Editor): void {
  const shell: Shell = editor.host.shell;
  let shared: JobTerminal | undefined;
  let mirrors: JobTerminal[] = [];

  function open(name: string): JobTerminal {
    const mirror = new JobTerminal(name);
    mirrors = [...mirrors.filter(({ closed }) => !closed), mirror];
    return mirror;
  }

  function mirror(job: Job): JobTerminal {
    // The terminals of jobs that have ended make room for the new one.
    for (const old of mirrors) {
      if (old !== shared && !old.job?.alive && old.terminal !== vscode.window.activeTerminal) old.terminal.dispose();
    }
    const target = job.label.background
      ? open(vscode.l10n.t('Belay: {0}', nameOf(job, 30)))
      : (shared = shared && !shared.closed && !shared.job?.alive ? shared : open('Belay'));
    target.attach(job);
    return target;
  }

  function show(job: Job): void {
    job.watched = true;
    (mirrors.find((each) => !each.closed && each.job === job) ?? mirror(job)).terminal.show();
  }

  editor.onAction('showTerminal', ({ callId }) => {
    const job = editor.chat.conversation?.jobs.all().findLast(({ label }) => label.callId === callId);
    if (!job)
      throw new Error(
        vscode.l10n.t("This command's terminal output is no longer kept. Its card shows what the model was given."),
      );
    show(job);
  });

  editor.extension.subscriptions.push(
    { dispose: shell.onJob(mirror) },
    vscode.commands.registerCommand('belay.showJobs', () => pickJob(shell, show)),
  );
}

function nameOf(job: Job, length: number): string {
  return sliceText(withoutControls(job.label.command).replace(/\s+/g, ' '), 0, length);
}

async function pickJob(shell: Shell, show: (job: Job) => void): Promise<void> {
  const running = shell.running();
  if (running.length === 0)
    return void vscode.window.showInformationMessage(vscode.l10n.t('Belay has no command running.'));
  const items = running.flatMap((job) => [
    { label: `$(terminal) ${vscode.l10n.t('Show {0}', nameOf(job, 80))}`, act: () => show(job) },
    { label: `$(debug-stop) ${vscode.l10n.t('Stop {0}', nameOf(job, 80))}`, act: () => void job.stop('user') },
  ]);
  (await vscode.window.showQuickPick(items, { title: vscode.l10n.t('Running commands') }))?.act();
}
