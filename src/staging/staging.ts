// Each conversation's stage. Until something is staged, one costs a look at a file that is not there.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { StorageError } from '../common/errors';
import { lastEvent } from '../common/events';
import type { Journal } from '../protocol/journal';
import type { OverlayStatus, Stage, Staging } from '../protocol/staging';
import type { Engine } from './engine';
import { Layer } from './layer';
import { FEEDBACK, lastApply, type StagingNeeds } from './needs';

/** What failed may have been installed or allowed since. */
const RETRY_MS = 30_000;

/** A stage as the runtime uses it. */
export interface HostStage extends Stage {
  /** Whether anything is stored, a crashed command's writes included. */
  exists(): boolean;
  engine(): Promise<Engine>;
  /** Once `engine` has resolved. */
  loaded(): Engine | undefined;
}

export interface HostStaging extends Staging {
  of(journal: Journal): HostStage;
  /** Takes in what the jobs that have just been ended wrote. */
  close(): Promise<void>;
}

export function openStaging(needs: StagingNeeds): HostStaging {
  const stages = new Map<string, { stage: HostStage; log: { journal: Journal } }>();
  let probed: { status: Promise<OverlayStatus>; failedAt?: number } | undefined;

  function overlay(): Promise<OverlayStatus> {
    if (probed && performance.now() - (probed.failedAt ?? Infinity) < RETRY_MS) return probed.status;
    const status = import('./engine').then(async ({ probeOverlay }) => {
      const found = await probeOverlay(needs);
      if (!found.available) probed = { status, failedAt: performance.now() };
      return found;
    });
    probed = { status };
    return status;
  }

  return {
    overlay,
    of(journal) {
      // A delegate's conversation lies inside its parent's, and works on its stage.
      const inside = path.basename(path.dirname(journal.folder)) === 'delegates';
      const folder = inside ? path.resolve(journal.folder, '../..') : journal.folder;
      const known = stages.get(folder);
      if (known && !inside) known.log.journal = journal;
      if (known) return known.stage;
      const log = { journal };
      const stage = openStage(needs, new Layer(path.join(folder, 'staging')), () => log.journal, overlay);
      stages.set(folder, { stage, log });
      return stage;
    },
    async close() {
      await probed?.status;
      await Promise.allSettled([...stages.values()].map(async ({ stage }) => stage.loaded()?.core.close()));
    },
  };
}

function openStage(needs: StagingNeeds, layer: Layer, journal: () => Journal, overlay: Stage['overlay']): HostStage {
  const listeners = new Set<() => void>();
  const notify = (): void => listeners.forEach((listener) => listener());
  let loaded: Engine | undefined;
  const engine = async (): Promise<Engine> => {
    const { openEngine } = await import('./engine');
    return (loaded ??= openEngine(needs, layer, journal, notify));
  };
  const review = async (): Promise<Engine['review']> => (await engine()).review;
  const exists = (): boolean => existsSync(layer.folder);

  return {
    overlay,
    exists,
    engine,
    loaded: () => loaded,
    pending() {
      if (!exists()) return false;
      try {
        layer.load();
        return layer.pending || layer.applying;
      } catch (error) {
        // What cannot be read may hold anything.
        if (error instanceof StorageError) return true;
        throw error;
      }
    },
    undoable: () => lastApply(journal().events) !== undefined,
    unread() {
      const { events } = journal();
      const step = lastEvent(events, 'step_started')?.seq ?? 0;
      return events.filter((event) => event.seq > step && event.type === 'notice' && event.text.startsWith(FEEDBACK))
        .length;
    },
    changes: async () => (exists() ? (await review()).changes() : { files: [], outputs: [] }),
    hashes: async () => (exists() ? (await review()).hashes() : []),
    allContents: async (...args) => (await review()).allContents(...args),
    contents: async (...args) => (await review()).contents(...args),
    accept: async (...args) => (await review()).accept(...args),
    acceptPart: async (...args) => (await review()).acceptPart(...args),
    reject: async (...args) => (await review()).reject(...args),
    rejectPart: async (...args) => (await review()).rejectPart(...args),
    edit: async (...args) => (await review()).edit(...args),
    comment: async (...args) => (await review()).comment(...args),
    resolve: async (...args) => (await review()).resolve(...args),
    undoApply: async () => (await review()).undoApply(),
    discard: async () => (await review()).discard(),
    onChange(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}
