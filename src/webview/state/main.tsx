import { render, type JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { MemoryPage, ReportPage, ToStatePage } from '../../protocol/state-view';
import { post } from '../panel/host';
import { Memory } from './Memory';
import { Report } from './Report';

function App(): JSX.Element {
  const [page, setPage] = useState<MemoryPage | ReportPage>();
  const [saved, setSaved] = useState<{ id: string }>();
  useEffect(() => {
    window.addEventListener('message', ({ data }: MessageEvent<ToStatePage>) =>
      data.type === 'memorySaved' ? setSaved(data) : setPage(data),
    );
    post({ type: 'ready' });
  }, []);
  return (
    <main>{page && (page.type === 'memory' ? <Memory page={page} saved={saved} /> : <Report page={page} />)}</main>
  );
}

render(<App />, document.body);
