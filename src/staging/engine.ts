// All of staging that loads only once a conversation uses it.
import type { Journal } from '../protocol/journal';
import type { Workspace } from '../protocol/workspace';
import { Core } from './core';
import type { Layer } from './layer';
import type { StagingNeeds } from './needs';
import { reviewOf, type Review } from './review';
import { stagedWorkspace } from './workspace';

export { probeOverlay } from './probe';

export interface Engine {
  core: Core;
  review: Review;
  workspace: Required<Workspace>;
}

export function openEngine(needs: StagingNeeds, layer: Layer, journal: () => Journal, notify: () => void): Engine {
  const core = new Core(needs, layer, journal, notify);
  return { core, review: reviewOf(core), workspace: stagedWorkspace(core) };
}
