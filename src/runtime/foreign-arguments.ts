// Other hosts' arguments whose value, and not only its name, differs from that of Belay's own tools.
import { Refusal } from '../common/errors';
import { isRecord, type Json } from '../common/json';
import { bare } from '../common/spellings';
import { MAX_TIMEOUT_S } from '../protocol/command';

/** Gives Belay's arguments for another host's, or `undefined` for a value that has no equivalent. */
type Translation = (value: unknown, args: Json) => Json | undefined;

const whole = (value: unknown): number | undefined => (/^\d+$/.test(String(value)) ? Number(value) : undefined);

const isTrue = (value: unknown): boolean => /^true$/i.test(String(value));

const lineRange = (first?: number, last?: number): Json | undefined =>
  first === undefined || last === undefined || last < first ? undefined : { limit: last - Math.max(first, 1) + 1 };

const around: Translation = (_, args) => {
  const sides = Object.keys(args).flatMap((name) => (['a', 'b'].includes(bare(name)) ? [whole(args[name] ?? 0)] : []));
  return sides.every((side) => side !== undefined) ? { context: Math.max(...sides) } : undefined;
};

const endLine: Translation = (value, args) => {
  const first = Object.entries(args).find(([name]) => /^(startline(oneindexed)?|offset)$/.test(bare(name)));
  return isTrue(args.should_read_entire_file) ? {} : lineRange(whole(first?.[1] ?? 1), whole(value));
};

/** For an argument that asks for what Belay does anyway, or only says how much of a result comes at a time. */
const needless: Translation = () => ({});
const needlessIf =
  (...values: unknown[]): Translation =>
  (value) =>
    values.includes(value) ? {} : undefined;
/** For a switch that is Belay's `name` the other way round. */
const opposite =
  (name: string): Translation =>
  (value) =>
    /^(true|false)$/i.test(String(value)) ? { [name]: !isTrue(value) } : undefined;

/** A choice may be a label with a description. */
function choiceText(choice: unknown): unknown {
  if (!isRecord(choice) || typeof choice.label !== 'string') return choice;
  return typeof choice.description === 'string' && choice.description
    ? `${choice.label}: ${choice.description}`
    : choice.label;
}

/** Several questions become one, which the user answers in words. */
const questions: Translation = (value) => {
  if (!Array.isArray(value) || !value.every(isRecord) || value.some(({ question }) => typeof question !== 'string'))
    return undefined;
  const asked = value.map(({ question, options }) => ({
    question: String(question),
    options: Array.isArray(options) ? options.map(choiceText) : [],
  }));
  if (asked.length === 1) return asked[0];
  const texts = asked.map(({ question, options }, at) => [`${at + 1}. ${question}`, ...options].join('\n   - '));
  return { question: texts.join('\n') };
};

/** By tool, and then by the argument's bare name. */
const TRANSLATIONS: Partial<Record<string, Record<string, Translation>>> = {
  read_file: {
    endline: endLine,
    endlineoneindexed: endLine,
    endlineoneindexedinclusive: endLine,
    startlineoneindexed: (_, args) => (isTrue(args.should_read_entire_file) ? {} : undefined),
    shouldreadentirefile: needless,
    offset: (value) => (Number(value) < 0 ? { tail: -Number(value) } : undefined),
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
  edit_file: {
    edits(value) {
      const [first, ...later] = Array.isArray(value) ? (value as unknown[]) : [];
      return isRecord(first) ? { ...first, later } : undefined;
    },
  },
  search_code: {
    a: around,
    b: around,
    n: needless,
    multiline: needlessIf(false),
    casesensitive: opposite('ignore_case'),
    isregexp: opposite('literal'),
    isregex: opposite('literal'),
  },
  web_fetch: {
    startindex: (value) => ({ offset: value }),
    // It says what to look for, and the model gets the text itself to look in.
    prompt: needless,
    maxlength: needless,
    format: needlessIf('markdown', 'text'),
    raw: needlessIf(false),
  },
  ask_user: {
    questions,
    options: (value) => (Array.isArray(value) ? { options: value.map(choiceText) } : undefined),
    header: needless,
    // The user can always name several choices in an answer of their own.
    multiselect: needless,
  },
  run_command: {
    // A command that outlasts it goes on as a job.
    yieldtimems(value) {
      const time = whole(value);
      return time === undefined ? undefined : { background: true, wait_s: time / 1000 };
    },
    maxoutputtokens: needless,
    // Every command has the variables of the login shell.
    login: needless,
    tty: needlessIf(false),
    shell: needlessIf('bash', '/bin/bash'),
    requiresapproval: needlessIf(false),
    withescalatedpermissions: (value) => ({ outside_sandbox: value }),
    sandboxpermissions: (value) =>
      value === 'require_escalated' ? { outside_sandbox: true } : needlessIf('use_default')(value, {}),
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
