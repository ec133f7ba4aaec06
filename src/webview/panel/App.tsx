import type { JSX } from 'preact';
import { useEffect, useReducer } from 'preact/hooks';
import { Activity } from './Activity';
import { Composer } from './Composer';
import { Button } from './controls';
import { post, useMessages } from './host';
import { Items, Streaming } from './Items';
import { Scroller } from './Scroller';
import { reduce } from './state';
import { Toolbar } from './Toolbar';
import { NoFolder, Notices, Welcome } from './Welcome';

export function App(): JSX.Element {
  const [state, dispatch] = useReducer(reduce, { kind: 'loading' });
  useMessages(dispatch);
  useEffect(() => post({ type: 'ready' }), []);
  if (state.kind !== 'chat') return <main>{state.kind === 'noFolder' && <NoFolder />}</main>;

  const { items, earlier, stream, status } = state;
  return (
    <main>
      <h1 class="sr-only">Belay</h1>
      <Scroller anchor={items.findLast(({ kind }) => kind === 'user')?.id}>
        {earlier > 0 && <Button label={`Show earlier (${earlier})`} onClick={() => post({ type: 'earlier' })} />}
        {items.length ? <Items items={items} status={status} /> : <Welcome status={status} />}
        <Streaming stream={stream} recorded={status.touring} />
        {status.queued.map((text) => (
          <div class="user queued">
            <div class="typed">{text}</div>
            <div class="muted">Goes to the model at its next step</div>
          </div>
        ))}
      </Scroller>
      <div class="dock">
        <Notices status={status} empty={!items.length} />
        <Activity status={status} />
        <Composer status={status} />
        <Toolbar status={status} />
      </div>
    </main>
  );
}
