import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ApprovalRequest } from '../../protocol/approval';
import type { CallItem, Changes } from '../../protocol/panel';
import { hostText, hostTitle } from '../../wording/host-text';
import { t } from '../l10n';
import { Approval } from './Approval';
import { CallImages } from './CallImages';
import { JobLine, useJobState } from './Jobs';
import { Diff, Output } from './Output';
import { Answered } from './Question';
import { Button, Icon, describeFiles, visible } from './controls';
import { act, post, useMessages } from './host';

const STATES = {
  queued: { icon: 'circle-large', word: t('Queued') },
  waiting: { icon: 'question', word: t('Waiting for you') },
  running: { icon: 'loading', word: t('Running') },
  job: { icon: 'pulse', word: t('Running') },
  ended: { icon: 'debug-stop', word: t('Ended') },
  done: { icon: 'check', word: t('Done') },
  failed: { icon: 'error', word: t('Failed') },
  refused: { icon: 'circle-slash', word: t('Not run') },
};
const EXCERPT_LINES = 10;

export function CallCard({ call, request }: { call: CallItem; request?: ApprovalRequest }): JSX.Element {
  const [open, setOpen] = useState(false);
  const { callId, preview, excerpt, changes, folder, delegate: conversation } = call;
  const jobState = useJobState(call.state === 'done' && !conversation ? call.jobs?.[0] : undefined);
  const state = request ? 'waiting' : (jobState ?? call.state);
  const ran = preview?.kind === 'command' && (call.state === 'running' || call.sandbox !== undefined);
  // A question is shown whole below its title.
  const title = preview?.kind === 'question' && (request ?? state === 'done') ? t('Question') : hostTitle(call.title);
  // The request has the output of a rehearsal.
  const rehearsed = request?.preview?.kind === 'edit' && request.preview.rehearsal && !conversation;
  const lines = excerpt.trimEnd().split('\n');
  return (
    <div class={`call ${state}`} role="group" aria-label={`${STATES[state].word}: ${title}`}>
      <div class="head">
        <button type="button" class="title" aria-expanded={open} title={title} onClick={() => setOpen(!open)}>
          <Icon name={STATES[state].icon} spin={state === 'running'} />
          <span>{visible(title)}</span>
        </button>
        {call.masked > 0 && <span class="chip">{t('{0} masked', call.masked)}</span>}
        {call.sandbox !== undefined && (
          <span class="chip">{call.sandbox === 'none' ? t('no sandbox') : t('sandboxed')}</span>
        )}
        {call.exitCode !== undefined && <span class="chip">{t('exit {0}', call.exitCode)}</span>}
        {conversation && (
          <>
            <Button
              look="icon"
              icon="list-tree"
              label={t("The delegate's trace")}
              onClick={() => act({ type: 'showAudit', conversation })}
            />
            <Button
              look="icon"
              icon="layers"
              label={t("The delegate's context report")}
              onClick={() => act({ type: 'showContext', conversation })}
            />
          </>
        )}
        {ran && (
          <Button
            look="icon"
            icon="terminal"
            label={t('Show in the terminal')}
            onClick={() => act({ type: 'showTerminal', callId })}
          />
        )}
      </div>
      {open && <Detail call={call} />}
      {!open && excerpt && !rehearsed && (
        <Output
          text={(ran || state === 'running' ? lines.slice(-EXCERPT_LINES) : lines.slice(0, EXCERPT_LINES)).join('\n')}
        />
      )}
      {call.jobs?.map((job) => (
        <JobLine key={job.id} job={job} named={conversation !== undefined} />
      ))}
      {call.hasImages && <CallImages call={call} />}
      {request && <Approval key={request.id} request={request} />}
      {preview?.kind === 'question' && state === 'done' && <Answered question={preview.question} reply={call.reply} />}
      {changes && <ChangeList changes={changes} target={{ callId }} />}
      {folder && (
        <div class="changes">
          <span class="muted">{t('Your own files in {0} were not changed.', visible(folder))}</span>
          <Button
            look="quiet"
            icon="unlock"
            label={t('Allow this folder')}
            onClick={() => act({ type: 'allowFolder', folder })}
          />
        </div>
      )}
      {call.uncovered?.map((gap) => (
        <p class="muted">{t('Undo does not cover {0}.', gap)}</p>
      ))}
    </div>
  );
}

/** The whole call and its whole result, fetched only when the card is opened. */
function Detail({ call: { callId, state, preview, excerpt } }: { call: CallItem }): JSX.Element {
  const [detail, setDetail] = useState({ arguments: '', result: '' });
  useMessages((message) => {
    if (message.type === 'detail' && message.callId === callId) setDetail(message);
  });
  useEffect(() => post({ type: 'detail', callId }), [callId, state]);
  return (
    <div class="detail">
      {preview?.kind === 'edit' ? <Diff text={preview.diff} /> : <Output text={detail.arguments} />}
      {preview?.kind === 'command' && (
        <p class="muted">
          {t('Class: {0}.', hostText(preview.class))} {hostText(preview.reason)} {hostText(preview.sandbox)}
        </p>
      )}
      {(detail.result || excerpt) && <Output text={detail.result || excerpt} />}
    </div>
  );
}

export function ChangeList({
  changes: { files, remains },
  target,
}: {
  changes: Changes;
  target: { callId: string } | { turn: number };
}): JSX.Element {
  const names = describeFiles(files);
  return (
    <div class="changes">
      <span class="muted" title={names}>
        {'turn' in target
          ? t('This turn changed {0}', names)
          : files.length === 1
            ? t('1 file changed')
            : t('{0} files changed', files.length)}
        {remains === 'none' && ` ${t('(undone)')}`}
        {remains === 'some' && ` ${t('(partly undone)')}`}
      </span>
      <div class="buttons">
        <Button
          look="quiet"
          icon="diff"
          label={t('Show changes')}
          onClick={() => act({ type: 'showChanges', target })}
        />
        {remains !== 'none' && (
          <Button
            look="quiet"
            icon="discard"
            label={remains === 'all' ? t('Undo') : t('Undo the rest')}
            onClick={() => act({ type: 'undoChanges', target })}
          />
        )}
        {remains !== 'all' && (
          <Button look="quiet" icon="redo" label={t('Redo')} onClick={() => act({ type: 'redoChanges', target })} />
        )}
      </div>
    </div>
  );
}
