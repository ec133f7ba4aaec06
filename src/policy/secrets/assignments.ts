// Secrets that are recognised by the name they are given, as in `DB_PASSWORD=…` or `"apiKey": "…"`.
import { isStandIn, looksGenerated } from './shapes';
import type { Span } from './span';

const NAME_END = 'pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|auth|key(?:[_-]base|-data)?';
const ASSIGNS = /\\?["'`]?\]?(?:: ?(?:str|string))?[ \t]{0,40}(?::=|=>|[:=>])[ \t]{0,40}/;
/** Where no operator joins a name to its value: what stands between the two, and what must stand before the name. */
const PAIRINGS = [
  // A `name` and a `value` field, as in Kubernetes and XML. The second line may be numbered, or be part of a diff.
  {
    before: /\b(?:name|key)["']? ?[:=] ?["']?$/i,
    between: /["']?(?:,? |,?\r?\n[\d\t +-]{1,60})["']?value["']? ?[:=] ?/,
  },
  { before: /(?:define|env|environ\.\w{3,10}|ENV\.fetch|[gs]etProperty)\( ?["']$/i, between: /["'], ?(?=["'])/ },
  { before: /(?:\bENV |\s--)$/, between: / (?![-=:])/ },
];
/** The end of a secret's name, and what assigns to it or pairs it with a value. */
const NAMED = new RegExp(
  `(${NAME_END})(?:(${ASSIGNS.source})|${PAIRINGS.map(({ between }) => `(${between.source})`).join('|')})`,
  'gi',
);
const NAME_BEFORE = /(?<=([\w.-]{0,40}))/y;
const SECRET_KEY = /(?:api|app|access|account|secret|private|signing|encryption|master|license|auth|client)[_.-]?$/i;
const PUBLIC = /public|publishable|page|cursor|continuation|csrf|sync|next|cancel/i;
const QUOTED = /\\"([^"\\\n]{1,4096})\\"|"((?:[^"\\\n]|\\.){1,4096})"|'([^'\n]{1,4096})'|`([^`\n]{1,4096})`/y;
const BARE = /[^\s"'`<\\]{1,4096}/y;
/** A call, a member, an index, a constant's name, or the end of a statement. */
const CODE = /^[\w$.]*[([{]|^[a-z_$][\w$]*(?:(?:\??\.|::|->)[a-z_$][\w$]*)+!?$|^[A-Z]+(?:_[A-Z\d]+)+$|^[=>&*!@-]/i;
const NO_SECRET = /^[~^<>=v]*\d+\.\d+|^(?:[a-z]+:\/\/|[.~]{0,2}\/[a-z.]+\/|sha\d+[-:]|npm:|workspace:)/;

export function findAssignments(text: string): Span[] {
  const spans: Span[] = [];
  let reached = 0;
  for (const match of text.matchAll(NAMED)) {
    const { index, 0: whole, 1: word = '', 2: operator } = match;
    if (index < reached) continue;
    const prefix = nameBefore(text, index);
    const kind = kindOf(prefix, word);
    if (!kind) continue;
    const pairing = PAIRINGS.find((_, at) => match[at + 3] !== undefined);
    const nameStart = index - prefix.replace(/^--/, '').length;
    if (pairing?.before.test(text.slice(Math.max(0, nameStart - 24), nameStart)) === false) continue;
    const at = index + whole.length;
    const value = valueAt(text, at, /[?&;]/.test(text[index - prefix.length - 1] ?? ''));
    if (!value) continue;
    if (value.text.length > 200) reached = value.start + value.text.length;
    const variable = (operator ?? '=') === '=' && /^-{0,2}[A-Z\d_]+$/.test(prefix + word);
    if (!isSecret(kind, value, variable)) continue;
    spans.push({ start: value.start, end: value.start + value.text.length, rule: kind });
  }
  return spans;
}

function nameBefore(text: string, end: number): string {
  NAME_BEFORE.lastIndex = end;
  return NAME_BEFORE.exec(text)?.[1] ?? '';
}

type Kind = 'password' | 'named-secret';

function kindOf(prefix: string, word: string): Kind | undefined {
  const name = word.toLowerCase();
  // `bypass`, `oauth` and `monkey` are words of their own; PWD and OLDPWD are folders.
  const startsWord = !/[a-z]$/i.test(prefix) || (/[a-z]$/.test(prefix) && /^[A-Z]/.test(word));
  if (name === 'pwd') return startsWord && (prefix !== '' || word !== 'PWD') ? 'password' : undefined;
  if (name === 'pass')
    return /(?:db|user|admin|smtp|mail|sql|auth|root|redis)_?$/i.test(prefix) ? 'password' : undefined;
  if (name.startsWith('pass')) return 'password';
  if (PUBLIC.test(prefix) || (name === 'auth' && !startsWord)) return undefined;
  const secretKey = SECRET_KEY.test(prefix) || (word === 'KEY' && /^(?!.*(?:CACHE|GPG))[A-Z\d_]+_$/.test(prefix));
  return !name.startsWith('key') || secretKey ? 'named-secret' : undefined;
}

interface Value {
  start: number;
  text: string;
  quoted: boolean;
}

/** `inList`: the value is one of a query string or a connection string. */
function valueAt(text: string, at: number, inList: boolean): Value | undefined {
  QUOTED.lastIndex = BARE.lastIndex = at;
  const match = QUOTED.exec(text);
  const quoted = match?.[1] ?? match?.[2] ?? match?.[3] ?? match?.[4];
  if (quoted !== undefined) return { start: at + (text[at] === '\\' ? 2 : 1), text: quoted, quoted: true };
  const bare = BARE.exec(text)?.[0];
  if (bare === undefined) return undefined;
  const end = bare.search(inList ? /[&;]/ : /[,;)}]{1,4}$|[&;]\w+=/);
  return { start: at, text: end < 0 ? bare : bare.slice(0, end), quoted: false };
}

/** `variable`: written as an environment variable is, where even a plain word is the secret itself. */
function isSecret(kind: Kind, { text, quoted }: Value, variable: boolean): boolean {
  if (text.length < 4 || isStandIn(text) || NO_SECRET.test(text)) return false;
  if (looksGenerated(text) && (quoted || !/^[\w.]+\(/.test(text))) return true;
  if (!quoted && CODE.test(text)) return false;
  if (variable && kind === 'password') return true;
  if (/\s/.test(text)) return false;
  const mixed = /[a-z]/i.test(text) && /\d/.test(text);
  if (kind === 'password') return text.length >= 6 && (mixed || (quoted && /^\w+[!@#$%^&*]/.test(text)));
  return variable && text.length >= 8 && (mixed || text.length >= 16);
}
