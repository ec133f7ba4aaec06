import * as vscode from 'vscode';
import type { Job } from '../../shell/job';
import type { Editor } from '../editor';
import type { PanelView } from '../panel/view';
import { JobTerminal, nameOf } from './job-terminal';
import { activateJobs } from './jobs';

/** Commands follow each other in one terminal. Each that runs on gets its own. None takes the focus unasked. */
export function activateTerminal(editor: Editor, view: PanelView): void {
  let shared: JobTerminal | undefined;
  let mirrors: JobTerminal[] = [];

  function open(name: string): JobTerminal {
    const mirror = new JobTerminal(name);
    mirrors = [...mirrors.filter(({ closed, job }) => !closed || job?.alive), mirror];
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

  // As with any terminal, closing it ends what runs in it. Only this event tells whether the user or a reload did that.
  const closings = vscode.window.onDidCloseTerminal((terminal) => {
    const by = terminal.exitStatus?.reason === vscode.TerminalExitReason.Shutdown ? 'shutdown' : 'user';
    void mirrors.find((each) => each.terminal === terminal)?.job?.stop(by);
  });
  editor.extension.subscriptions.push(closings, { dispose: editor.host.shell.onJob(mirror) });
  activateJobs(editor, view, show);
}
