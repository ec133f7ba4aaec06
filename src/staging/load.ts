// The entry to the rest of staging, which is loaded only when a conversation first uses it.
import type { Journal } from '../protocol/journal';
import type { Layer } from './layer';
import type { StagingNeeds } from './needs';
import { reviewOf, type StageReview } from './review';
import { LayerSync } from './sync';
import { stagedWorkspace, type StagedWorkspace } from './workspace';

export { probeOverlay } from './probe';

export interface LoadedStage {
  sync: LayerSync;
  review: StageReview;
  workspace: StagedWorkspace;
}

export function loadStage(needs: StagingNeeds, layer: Layer, journal: Journal, notify: () => void): LoadedStage {
  const sync = new LayerSync(needs, layer, journal, notify);
  return { sync, review: reviewOf(sync), workspace: stagedWorkspace(sync) };
}
