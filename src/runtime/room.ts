// Learns how large a request may be from the provider's overflow errors.
import type { Model, ModelError } from '../protocol/model';

interface Size {
  window: number;
  maxOutputTokens: number;
}

const MAX_SHRINKS = 4;
const MIN_OUTPUT = 256;

const learned = new WeakMap<Model, Size>();

/**
 * The size limit during one step. A limit that the provider states is remembered at once, and a guess only by `keep`.
 */
export interface Room {
  now(): Size;
  /** After an overflow of a request of `tokens` and an output cap of `cap`. False when it is time to give up. */
  shrink(error: ModelError, tokens: number, cap: number): boolean;
  /** When the guessed window is too small for any request, halves the output cap instead. False if it cannot. */
  relent(): boolean;
  /** Remembers the present size for later steps, once a request of that size has been accepted. */
  keep(): void;
}

export function room(model: Model): Room {
  let size = learned.get(model) ?? { window: model.window, maxOutputTokens: model.maxOutputTokens };
  let fallback: Size | undefined;
  let shrinks = 0;
  return {
    now: () => size,
    shrink(error, tokens, cap) {
      const known = learned.get(model) ?? model;
      const stated = within(known, error);
      learned.set(model, stated);
      if (++shrinks > MAX_SHRINKS) return false;
      const next = within(size, error);
      const { window = Infinity, inputTokens = tokens } = error;
      // The provider's tokenizer may count more than Belay's, which makes the window smaller in Belay's terms.
      const scale = Math.min(Math.max(tokens / inputTokens, 0.5), 1);
      next.window = Math.min(next.window, Math.floor(window * scale));
      // Whether the figures account for the refusal, so that keeping to them changes the request.
      const explained = error.maxOutputTokens
        ? next.maxOutputTokens < cap
        : tokens + Math.min(cap, next.maxOutputTokens) > next.window ||
          (next.maxOutputTokens < cap && inputTokens + next.maxOutputTokens <= window && inputTokens + cap > window);
      if (explained) size = next;
      else {
        // A conversation usually outgrows a window by a little, so the first guess is close.
        const guess = Math.min(next.window, Math.floor(tokens * (shrinks === 1 ? 0.85 : 0.6)));
        size = { window: guess, maxOutputTokens: Math.min(cap, next.maxOutputTokens, Math.ceil(guess / 4)) };
      }
      const halved = Math.min(stated.maxOutputTokens, Math.floor(cap / 2));
      fallback =
        size.window < stated.window && halved >= MIN_OUTPUT ? { ...stated, maxOutputTokens: halved } : undefined;
      return true;
    },
    relent() {
      if (!fallback) return false;
      [size, fallback] = [fallback, undefined];
      return true;
    },
    keep: () => void learned.set(model, size),
  };
}

function within(size: Size, { window = Infinity, maxOutputTokens = Infinity }: ModelError): Size {
  return {
    window: Math.min(size.window, window),
    maxOutputTokens: Math.min(size.maxOutputTokens, maxOutputTokens, Math.ceil(window / 4)),
  };
}
