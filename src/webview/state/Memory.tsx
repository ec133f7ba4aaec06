import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { MemoryEntry } from '../../protocol/state';
import { MAX_MEMORY_LENGTH, type MemoryPage } from '../../protocol/state-view';
import { Button, composing, Icon, visible } from '../panel/controls';
import { act } from '../panel/host';

/** `saved` is a new object each time that the host has stored an edit. Until then the draft stays. */
interface Saved {
  saved?: { id: string };
}

export function Memory({ page, saved }: Saved & { page: MemoryPage }): JSX.Element {
  const list = (entries: readonly MemoryEntry[], owner = ''): JSX.Element =>
    entries.length ? (
      <ul class="entries">
        {entries.map((entry) => (
          <Entry key={owner + entry.id} entry={entry} saved={saved} />
        ))}
      </ul>
    ) : (
      <p class="muted">Nothing is recorded.</p>
    );
  return (
    <>
      <h1>Memory</h1>
      <p class="muted">What the model has recorded. It reads an entry only when it asks for its memory.</p>
      <h2>This conversation</h2>
      {list(page.entries.conversation, page.conversation)}
      <h2>This workspace</h2>
      {page.problem ? (
        <div class="note" role="alert">
          <Icon name="error" />
          <span>{page.problem}</span>
        </div>
      ) : (
        list(page.entries.workspace)
      )}
    </>
  );
}

function Entry({ entry: { id, kind, text }, saved }: Saved & { entry: MemoryEntry }): JSX.Element {
  const [draft, setDraft] = useState<string>();
  const box = useRef<HTMLTextAreaElement>(null);
  const editing = draft !== undefined;
  useLayoutEffect(() => box.current?.focus(), [editing]);
  useEffect(() => {
    if (saved?.id === id) setDraft(undefined);
  }, [saved]);
  const kinds = { fact: 'Fact', decision: 'Decision', result: 'Result' };
  const length = draft?.trim().length ?? 0;
  return (
    <li aria-label={id}>
      <div class="entry-head">
        <span class="chip">{kinds[kind]}</span>
        <span class="muted">{id}</span>
        {!editing && <Button look="icon" icon="edit" label={`Edit ${id}`} onClick={() => setDraft(text)} />}
        <Button look="icon" icon="trash" label={`Delete ${id}`} onClick={() => act({ type: 'reviseMemory', id })} />
      </div>
      {editing ? (
        <>
          <textarea
            ref={box}
            rows={4}
            aria-label={`Text of ${id}`}
            value={draft}
            onInput={(event) => setDraft(event.currentTarget.value)}
            onKeyDown={(event) => event.key === 'Escape' && !composing(event) && setDraft(undefined)}
          />
          <div class="buttons">
            <Button
              look="primary"
              label="Save"
              disabled={!length || length > MAX_MEMORY_LENGTH}
              onClick={() => act({ type: 'reviseMemory', id, text: draft })}
            />
            <Button label="Cancel" onClick={() => setDraft(undefined)} />
            {length > MAX_MEMORY_LENGTH && (
              <span role="alert">{`An entry can have ${MAX_MEMORY_LENGTH} characters. This has ${length}.`}</span>
            )}
          </div>
        </>
      ) : (
        <div class="typed">{visible(text)}</div>
      )}
    </li>
  );
}
