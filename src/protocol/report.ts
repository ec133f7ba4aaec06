import * as z from 'zod';
import { t } from '@vscode/l10n';

/** Budgets, not an order: the messages themselves stay chronological. */
export const Layer = z.enum(['instructions', 'message', 'recent', 'state', 'files', 'history']);
export type Layer = z.infer<typeof Layer>;

export const Verdict = z.enum(['kept', 'digested', 'summarised', 'dropped', 'redacted', 'deferred']);
export type Verdict = z.infer<typeof Verdict>;

/** One candidate for a request. */
export interface Item {
  /** The same in every step's report. For a message it is its handle, such as `#12`. */
  id: string;
  layer: Layer;
  source: string;
  /** What it takes in the request. */
  tokens: number;
  tokensBefore: number;
  verdict: Verdict;
  reason: string;
  /** The step at which it was reduced or left out. */
  since?: number;
  /** The file that it came from. */
  path?: string;
}

export interface Changes {
  /** The step before, which this one is compared with. */
  step: number;
  added: string[];
  changed: { id: string; from: Verdict; tokensFrom: number }[];
  /** The sources of sections and tools that are no longer candidates. */
  removed: string[];
  /** The leading tokens that a provider could take from its cache. */
  cachedTokens: number;
  /** The source of the first item that differs. Absent when this request extends the one before. */
  brokeAt?: string;
}

/** The items' tokens add up to `totalTokens`. */
export interface Report {
  step: number;
  model: string;
  window: number;
  /** Held back for the answer. */
  reserve: number;
  totalTokens: number;
  /** What the counts were multiplied by, to match the usage that the provider reported. */
  scale: number;
  /** Why nothing was sent. */
  refusal?: string;
  items: Item[];
  changes?: Changes;
}

export interface StepMark {
  step: number;
  tokens: number;
  window: number;
  /** The size before this step's shrinking, if it had any. */
  shrunkFrom?: number;
}

/** The answer to "did the model have this?". `ids` are the items that it rests on. */
export interface Finding {
  status: 'full' | 'part' | 'dropped' | 'never';
  answer: string;
  ids: string[];
}

export function layerName(layer: Layer): string {
  return {
    instructions: t('Instructions and tools'),
    message: t('Current message'),
    recent: t('Last six turns'),
    state: t('Pins and task state'),
    files: t('Repo map and files'),
    history: t('Results and older history'),
  }[layer];
}

export function layerTotals(items: readonly Item[]): { layer: Layer; tokens: number }[] {
  return Layer.options.map((layer) => ({
    layer,
    tokens: items.reduce((total, item) => total + (item.layer === layer ? item.tokens : 0), 0),
  }));
}

export function figure(value: number): string {
  return value.toLocaleString('en-US');
}

export function describeChanges({ step, added, changed, removed, cachedTokens, brokeAt }: Changes): string {
  const counts = [t('{0} added', added.length), t('{0} changed', changed.length)];
  if (removed.length) counts.push(t('{0} removed ({1})', removed.length, removed.slice(0, 3).join(', ')));
  const prefix =
    brokeAt === undefined
      ? t("It extends that request: all {0} of those tokens can come from the provider's cache.", figure(cachedTokens))
      : t('The cache prefix broke after {0} tokens, at “{1}”.', figure(cachedTokens), brokeAt);
  return t('Since step {0}: {1}. {2}', step, counts.join(', '), prefix);
}
