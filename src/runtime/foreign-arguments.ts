// Other hosts' arguments whose value, and not only its name, differs from that of Belay's own tools.
import { Refusal } from '../common/errors';
import type { Json } from '../common/json';
import { bare } from '../common/spellings';
import { MAX_TIMEOUT_S } from '../protocol/command';

/** Gives Belay's arguments for another host's, or `undefined` for a value that has no equivalent. */
type Translation = (value: unknown, args: Json) => Json | undefined;

const whole = (value: unknown): number | undefined => (/^\d+$/.test(String(value)) ? Number(value) : undefined);

const lineRange = (first?: number, last?: number): Json | undefined =>
  first === undefined || last === undefined || last < first ? undefined : { limit: last - Math.max(first, 1) + 1 };

const around: Translation = (_, args) => {
  const sides = Object.keys(args).flatMap((name) => (['a', 'b'].includes(bare(name)) ? [whole(args[name] ?? 0)] : []));
  return sides.every((side) => side !== undefined) ? { context: Math.max(...sides) } : undefined;
};

/** By tool, and then by the argument's bare name. */
const TRANSLATIONS: Partial<Record<string, Record<string, Translation>>> = {
  read_file: {
    endline(value, args) {
      const first = Object.entries(args).find(([name]) => ['startline', 'offset'].includes(bare(name)));
      return lineRange(whole(first?.[1] ?? 1), whole(value));
    },
    pages(value) {
      const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(String(value)) ?? [];
      const range = lineRange(whole(first), whole(last));
      return range && { offset: first, ...range };
    },
    viewrange(value) {
      const [first, last] = Array.isArray(value) ? (value as unknown[]) : [];
      const range = last === -1 ? {} : lineRange(whole(first), whole(last));
      return range && { offset: first, ...range };
    },
  },
  search_code: {
    a: around,
    b: around,
    // Lines are always numbered, and always shown.
    n: () => ({}),
    outputmode: (value) => (value === 'content' ? {} : undefined),
  },
  web_fetch: {
    startindex: (value) => ({ offset: value }),
    // It says what to look for, and the model gets the text itself to look in.
    prompt: () => ({}),
  },
  run_command: {
    timeoutms: (value) => inSeconds(whole(value), 1000),
    // Some hosts count it in seconds, and some in milliseconds.
    timeout(value) {
      const time = whole(value);
      if (time === undefined || time < 1000 || time > MAX_TIMEOUT_S)
        return inSeconds(time, time && time >= 1000 ? 1000 : 1);
      throw new Refusal(
        'invalid_arguments',
        `timeout ${time} may be seconds or milliseconds. timeout_s is in seconds.`,
      );
    },
    command(value) {
      const [shell, flags, script, ...rest] = Array.isArray(value) ? (value as unknown[]) : [];
      const wraps = /^(\/bin\/)?(ba)?sh$/.test(String(shell)) && /^-l?c$/.test(String(flags)) && !rest.length;
      return wraps ? { command: script } : undefined;
    },
  },
};

function inSeconds(time: number | undefined, perSecond: number): Json | undefined {
  return time === undefined ? undefined : { timeout_s: time / perSecond };
}

/** The arguments of a built-in tool as pairs, since a translation may give a name that the call has too. */
export function translated(tool: string, args: Json): [string, unknown][] {
  const translations = new Map(Object.entries(TRANSLATIONS[tool] ?? {}));
  return Object.entries(args).flatMap(([name, value]) =>
    Object.entries(translations.get(bare(name))?.(value, args) ?? { [name]: value }),
  );
}
