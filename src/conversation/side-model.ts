import { unlessAborted } from '../common/async';
import { messageOf } from '../common/errors';
import { lastEvent } from '../common/events';
import type { Journal } from '../protocol/journal';
import type { Model, SideModel } from '../protocol/model';

/** `choose` gives `undefined` when the user has no side model, and rejects with a message for them. */
export function sideModel(journal: Journal, choose: () => Promise<Model | undefined>): SideModel {
  const turn = (): number => lastEvent(journal.events, 'turn_started')?.turn ?? 0;
  let failedIn: number | undefined;
  const setAside = (cause: string): void => {
    if (failedIn === turn()) return;
    failedIn = turn();
    const text = `The side model failed, so the main model does its work for the rest of this turn. ${cause}`;
    journal.append({ type: 'notice', to: 'user', text });
  };
  return {
    async open(signal) {
      if (failedIn === turn()) return undefined;
      try {
        return await unlessAborted(choose(), signal);
      } catch (error) {
        if (!signal.aborted) setAside(messageOf(error));
        return undefined;
      }
    },
    failed: ({ name }, cause) => setAside(`${name}: ${cause}`),
  };
}
