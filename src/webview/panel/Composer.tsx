import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Status } from '../../protocol/panel';
import { Button, submits } from './controls';
import { act, post, useMessages } from './host';
import { useImages } from './images';
import { useSuggestions } from './suggestions';

export function Composer({ status }: { status: Status }): JSX.Element {
  const input = useRef<HTMLTextAreaElement>(null);
  const [text, setText] = useState('');
  const type = (value: string): void => {
    setText(value);
    post({ type: 'typed', text: value });
  };
  const suggestions = useSuggestions(input, text, type);
  const images = useImages();
  const busy = ['thinking', 'running', 'waiting', 'stopping'].includes(status.activity);

  useMessages((message) => {
    if (message.type !== 'draft') return;
    setText((typed) => (message.add ? [typed, message.text].filter(Boolean).join('\n') : typed || message.text));
  });
  useEffect(() => {
    const focus = (): void => {
      if (document.activeElement === document.body && document.getSelection()?.isCollapsed) input.current?.focus();
    };
    if (document.hasFocus()) focus();
    window.addEventListener('focus', focus);
    return () => window.removeEventListener('focus', focus);
  }, []);

  const send = (): void => {
    const typed = input.current?.value ?? '';
    if (!typed.trim()) return;
    if (!status.model) {
      act({ type: 'setUpModel' });
      return;
    }
    post({ type: 'send', text: typed, images: images.take() });
    setText('');
  };
  const press = (event: KeyboardEvent): void => {
    if (suggestions.press(event)) event.preventDefault();
    else if (submits(event)) {
      event.preventDefault();
      send();
    }
  };

  return (
    <div class="composer">
      {suggestions.list}
      {images.list}
      <div class="row">
        <textarea
          ref={input}
          aria-label="Message"
          placeholder={busy ? 'Steer Belay at its next step' : 'Describe a task'}
          value={text}
          onInput={(event) => type(event.currentTarget.value)}
          onKeyDown={press}
          onPaste={images.paste}
          {...suggestions.attributes}
        />
        {busy && <Button look="icon" icon="debug-stop" label="Stop" onClick={() => post({ type: 'stop' })} />}
        <Button look="icon" icon="send" label="Send" disabled={!text.trim()} onClick={send} />
      </div>
    </div>
  );
}
