import type { Mode } from './decision';
import type { Journal } from './journal';
import type { Guard } from './pins';

/** The conversation that a call belongs to. The user can change each answer at any time. */
export interface Scope {
  journal: Journal;
  mode: () => Mode;
  profile: () => string | undefined;
  guards: () => readonly Guard[];
}
