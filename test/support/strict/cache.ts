// A provider's prompt cache. A prompt is a list of `{ content, breakpoint }` blocks in the order that the model reads
// them. A token is taken to be four characters, and no entry expires.
import { hash } from './rules';

/** Anthropic: anthropics/skills, claude-api/shared/prompt-caching.md. The minimum is 1,024 to 4,096 by model. */
export const AT_BREAKPOINTS = { minimum: 1024, lookBack: 20 };
/** OpenAI: openai/openai-cookbook, Prompt_Caching_201.ipynb. It stands in for the others that cache by themselves. */
export const AUTOMATIC = { minimum: 1024, unit: 128 };

/** For each block, the hash and the size of the prompt up to its end. */
export function prefixesOf(model, blocks) {
  let [key, tokens] = [model, 0];
  return blocks.map(({ content, breakpoint }) => {
    const text = JSON.stringify(content);
    return { key: (key = hash(key, text)), tokens: (tokens += Math.ceil(text.length / 4)), breakpoint };
  });
}

export function promptCache() {
  const stored = new Set();
  /** The request's `input` tokens, how many were `read` from the cache, and how many were `written` to it. */
  return (model, blocks, { minimum, lookBack, unit }) => {
    const prefixes = prefixesOf(model, blocks);
    const inReach = (index) => unit || prefixes.slice(index, index + lookBack).some(({ breakpoint }) => breakpoint);
    const hit = prefixes.findLast(({ key }, index) => stored.has(key) && inReach(index))?.tokens ?? 0;
    const kept = prefixes.filter(({ breakpoint, tokens }) => (unit || breakpoint) && tokens >= minimum);
    for (const { key } of kept) stored.add(key);
    const input = prefixes.at(-1).tokens;
    if (unit) return { input, read: hit - (hit % unit), written: 0 };
    return { input, read: hit, written: (kept.at(-1)?.tokens ?? hit) - hit };
  };
}

/** A breakpoint's marker is no part of the prompt. */
export const blockOf = ({ cache_control, ...content }, more = {}) => ({
  content: { ...more, ...content },
  breakpoint: Boolean(cache_control),
});
