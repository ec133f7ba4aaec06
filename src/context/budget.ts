import { lastEvent } from '../common/events';
import type { Logged } from '../protocol/events';

/** What a request may take, in tokens as we count them. */
export interface Budget {
  /** The whole request. */
  total: number;
  /** All instruction files together. */
  instructions: number;
  /** The contents of all pinned files together. */
  pinnedFiles: number;
  map: number;
  summary: number;
  notes: number;
  /** The latest failure, once its result is part of the summary. */
  failure: number;
}

/** The tokens held back for the answer. An answer may be longer when the request does not fill the rest. */
export function reserveFor(window: number, maxOutputTokens: number): number {
  return Math.floor(Math.min(maxOutputTokens, window / 4, Math.max(1_024, window / 8)));
}

/** Only `total` follows `scale`: a layer that is cut to its budget would otherwise change at every step. */
export function budgetFor(window: number, reserve: number, scale: number): Budget {
  const share = (part: number, most = Infinity): number => Math.floor(Math.min(window * part, most));
  return {
    total: Math.floor((window - reserve) / scale),
    instructions: share(0.2),
    pinnedFiles: share(0.2),
    map: share(0.06),
    summary: share(0.06, 3_000),
    notes: share(0.02, 1_000),
    failure: share(0.08, 2_000),
  };
}

/** The most that one result may take as it enters the history. */
export function resultCap(window: number): number {
  return Math.floor(Math.max(200, Math.min(window * 0.2, 25_000)));
}

/** `resultCap` for the window of the latest request. */
export function latestResultCap(events: readonly Logged[]): number {
  return resultCap(lastEvent(events, 'context_built')?.window ?? Infinity);
}

/** How far a provider's count is from ours, as its latest credible usage showed. */
export class Calibration {
  private readonly scales = new Map<string, number>();
  private sent?: Logged<'context_built'>;

  take(event: Logged): void {
    if (event.type === 'context_built') this.sent = event;
    if (event.type !== 'assistant_message' || !event.usage || !this.sent) return;
    const ratio = event.usage.input / this.sent.tokens;
    // A low count is what a server that cuts the prompt reports, so it is believed only well below the window.
    const lowest = this.sent.tokens < this.sent.window * 0.8 ? 0.85 : 1;
    if (ratio >= lowest && ratio <= 3) this.scales.set(this.sent.model, Math.min(2, Math.ceil(ratio * 100) / 100));
  }

  scale(model: string): number {
    return this.scales.get(model) ?? 1;
  }
}
