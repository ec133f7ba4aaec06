import type { JSX, RefObject } from 'preact';
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import type { Suggestion } from '../../protocol/composer';
import { t } from '../l10n';
import { composing } from './controls';
import { post, useMessages } from './host';

interface Suggestions {
  list: JSX.Element | false;
  /** For the input, so that a screen reader follows the list. */
  attributes: object;
  /** Whether the key was the list's. */
  press: (event: KeyboardEvent) => boolean;
}

/** Completes the `@` mention, or the leading `/` command, that ends at the caret. */
export function useSuggestions(
  input: RefObject<HTMLTextAreaElement | null>,
  text: string,
  type: (text: string) => void,
): Suggestions {
  const caret = Math.min(input.current?.selectionStart ?? 0, text.length);
  const query = /(?:^\/|(?<=^|\s)@)\S*$/.exec(text.slice(0, caret))?.[0];
  const [offer, setOffer] = useState<{ query?: string; suggestions: Suggestion[]; complete?: boolean }>({
    suggestions: [],
  });
  const [active, setActive] = useState(0);
  /** The text at which the list was closed, or that was not typed. */
  const [dismissed, setDismissed] = useState<string>();
  const open = query !== undefined && text !== dismissed;
  const answered = offer.query === query && offer.complete;
  const offered = open && offer.query === query ? offer.suggestions : [];

  useEffect(() => {
    setActive(0);
    if (query !== undefined) post({ type: 'suggest', query });
  }, [query]);
  useMessages((message) => {
    if (message.type === 'draft') setDismissed(message.text);
    if (message.type === 'suggestions' && message.query === query) setOffer(message);
  });
  useLayoutEffect(() => {
    document.getElementById(`suggestion-${active}`)?.scrollIntoView({ block: 'nearest' });
  }, [active]);

  const accept = (index: number): void => {
    if (!input.current || query === undefined) return;
    input.current.setRangeText(`${query.charAt(0)}${offered[index]?.name ?? ''} `, caret - query.length, caret, 'end');
    input.current.focus();
    type(input.current.value);
  };

  return {
    attributes: offered.length
      ? { 'aria-controls': 'suggestions', 'aria-activedescendant': `suggestion-${active}` }
      : {},
    press(event) {
      if (!open || composing(event)) return false;
      if (event.key === 'Escape') setDismissed(text);
      else if (!offered.length) return false;
      else if (event.key === 'ArrowDown') setActive((active + 1) % offered.length);
      else if (event.key === 'ArrowUp') setActive((active + offered.length - 1) % offered.length);
      else if (event.key === 'Enter' || event.key === 'Tab') accept(active);
      else return false;
      return true;
    },
    list: offered.length ? (
      <ul id="suggestions" role="listbox" tabIndex={0} aria-label={t('Suggestions')}>
        {offered.map(({ name, label = name, detail }, index) => (
          <li id={`suggestion-${index}`} role="option" aria-selected={index === active} onClick={() => accept(index)}>
            {label} <span class="muted">{detail}</span>
          </li>
        ))}
      </ul>
    ) : (
      open && (
        <p class={answered ? 'no-suggestions muted' : 'no-suggestions muted late'} aria-live="polite">
          {answered ? nothingFor(query) : t('Searching…')}
        </p>
      )
    ),
  };
}

function nothingFor(query: string): string {
  if (query.startsWith('/')) return t('No command matches. Type / alone to list them all.');
  return query.includes('#')
    ? t('No symbol matches. Try a part of its name.')
    : t('Nothing matches. Type a part of a path, or # and a symbol.');
}
