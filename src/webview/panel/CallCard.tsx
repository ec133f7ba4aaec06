import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ApprovalRequest } from '../../protocol/approval';
import type { CallItem, Changes } from '../../protocol/panel';
import { Approval } from './Approval';
import { Button, count, Icon, listFiles, visible } from './controls';
import { act, post, useMessages } from './host';
import { Diff, Output } from './Output';

const STATES = {
  queued: { icon: 'circle-large', word: 'Queued' },
  waiting: { icon: 'question', word: 'Waiting for you' },
  running: { icon: 'loading', word: 'Running' },
  done: { icon: 'check', word: 'Done' },
  failed: { icon: 'error', word: 'Failed' },
  refused: { icon: 'circle-slash', word: 'Not run' },
};
const EXCERPT_LINES = 10;

export function CallCard({ call, request }: { call: CallItem; request?: ApprovalRequest }): JSX.Element {
  const [open, setOpen] = useState(false);
  const { callId, preview, excerpt, changes, delegate: conversation } = call;
  const state = request ? 'waiting' : call.state;
  const ran = preview?.kind === 'command' && (call.state === 'running' || call.sandbox !== undefined);
  const lines = excerpt.trimEnd().split('\n');
  return (
    <div class={`call ${state}`} role="group" aria-label={`${STATES[state].word}: ${call.title}`}>
      <div class="head">
        <button type="button" class="title" aria-expanded={open} title={call.title} onClick={() => setOpen(!open)}>
          <Icon name={STATES[state].icon} spin={state === 'running'} />
          <span>{visible(call.title)}</span>
        </button>
        {call.masked > 0 && <span class="chip">{call.masked} masked</span>}
        {call.sandbox !== undefined && <span class="chip">{call.sandbox === 'none' ? 'no sandbox' : 'sandboxed'}</span>}
        {call.exitCode !== undefined && <span class="chip">exit {call.exitCode}</span>}
        {conversation && (
          <>
            <Button
              look="icon"
              icon="list-tree"
              label="The delegate's trace"
              onClick={() => act({ type: 'showAudit', conversation })}
            />
            <Button
              look="icon"
              icon="layers"
              label="The delegate's context report"
              onClick={() => act({ type: 'showContext', conversation })}
            />
          </>
        )}
        {ran && (
          <Button
            look="icon"
            icon="terminal"
            label="Show in the terminal"
            onClick={() => act({ type: 'showTerminal', callId })}
          />
        )}
      </div>
      {open && <Detail call={call} />}
      {!open && excerpt && (
        <Output
          text={(ran || state === 'running' ? lines.slice(-EXCERPT_LINES) : lines.slice(0, EXCERPT_LINES)).join('\n')}
        />
      )}
      {request && <Approval key={request.id} request={request} />}
      {changes && <ChangeList changes={changes} target={{ callId }} />}
      {call.uncovered?.map((gap) => (
        <p class="muted">Undo does not cover {gap}.</p>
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
          Class: {preview.class}. {preview.reason} {preview.sandbox}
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
  const names = listFiles(files);
  return (
    <div class="changes">
      <span class="muted" title={names}>
        {'turn' in target ? `This turn changed ${names}` : `${count(files.length, 'file')} changed`}
        {remains === 'none' && ' (undone)'}
        {remains === 'some' && ' (partly undone)'}
      </span>
      <div class="buttons">
        <Button look="quiet" icon="diff" label="Show changes" onClick={() => act({ type: 'showChanges', target })} />
        {remains !== 'none' && (
          <Button
            look="quiet"
            icon="discard"
            label={remains === 'all' ? 'Undo' : 'Undo the rest'}
            onClick={() => act({ type: 'undoChanges', target })}
          />
        )}
        {remains !== 'all' && (
          <Button look="quiet" icon="redo" label="Redo" onClick={() => act({ type: 'redoChanges', target })} />
        )}
      </div>
    </div>
  );
}
