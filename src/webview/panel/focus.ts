import { useEffect } from 'preact/hooks';

/** The keyboard goes to the message box when the panel gets it, and when the button that had it disappears. */
export function useKeptFocus(): void {
  useEffect(focusBox);
  useEffect(() => {
    window.addEventListener('focus', focusBox);
    return () => window.removeEventListener('focus', focusBox);
  }, []);
}

function focusBox(): void {
  if (!document.hasFocus() || document.activeElement !== document.body || !document.getSelection()?.isCollapsed) return;
  document.querySelector<HTMLElement>('.composer textarea')?.focus();
}
