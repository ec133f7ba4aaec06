import type { JSX } from 'preact';
import type { Editing } from '../../protocol/panel';
import { Button, listFiles } from './controls';
import { post } from './host';

/** Says, before an edited message is sent, what it takes back. */
export function EditBanner({ editing, busy }: { editing: Editing; busy: boolean }): JSX.Element {
  const { seq, later, files, undo } = editing;
  return (
    <div class="edit-banner" id="editing">
      <div class="head">
        <strong>Editing a message</strong>
        <Button look="icon" icon="close" label="Cancel editing" onClick={() => post({ type: 'cancelEdit' })} />
      </div>
      <p class="muted">
        {busy && 'Sending stops the running turn. '}
        {later === 0 && 'It replaces the message and its reply.'}
        {later === 1 && 'It replaces the message and all that follows, with 1 more of yours.'}
        {later > 1 && `It replaces the message and all that follows, with ${later} more of yours.`}
      </p>
      {files.length > 0 && (
        <label>
          <input type="checkbox" checked={undo} onChange={() => post({ type: 'edit', seq, undo: !undo })} />
          <span>Undo the changes made since, to {listFiles(files)}</span>
        </label>
      )}
    </div>
  );
}
