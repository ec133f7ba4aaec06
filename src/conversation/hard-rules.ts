import { guardsOf, pinsOf } from '../context/pins';
import { hardRules } from '../policy/hard-rules';
import type { Environment } from '../protocol/environment';
import type { Journal } from '../protocol/journal';
import type { HardRules } from '../protocol/pins';

/** A conversation's hard rules. They are read once for each synchronous run of calls, so it is cheap for each file. */
export function followHardRules(
  place: Pick<Environment, 'roots' | 'settings'>,
  journal: Journal,
): () => HardRules | undefined {
  let known: { rules?: HardRules } | undefined;
  return () => {
    if (!known) queueMicrotask(() => (known = undefined));
    return (known ??= { rules: hardRules(place, guardsOf(pinsOf(journal.events))) }).rules;
  };
}
