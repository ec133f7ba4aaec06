// The user's rules, from the settings `belay.permissions.allow`, `.ask` and `.deny`.
import * as z from 'zod';
import type { Decision } from '../protocol/decision';
import type { Settings } from '../protocol/environment';
import type { Root } from '../protocol/workspace';

const SUBJECTS = ['command', 'path', 'edit', 'tool', 'host'] as const;
const SHAPE = `a rule is an object with one of ${SUBJECTS.join(', ')}, such as {"command": "git push"}`;

const Pattern = z.string().trim().min(1, 'the pattern is empty').max(500, 'the pattern is over 500 characters');
const PathPattern = Pattern.refine((text) => !text.startsWith('!'), 'a pattern cannot be negated with "!"');
const Rules = z
  .array(
    z
      .strictObject(
        {
          command: Pattern.refine(
            (text) => !/(^|\s)(&&|\|\|?)(\s|$)|;\s|\n/.test(text),
            'a pattern names one command, not a chain',
          ).optional(),
          path: PathPattern.optional(),
          edit: PathPattern.optional(),
          tool: Pattern.optional(),
          host: Pattern.refine((text) => !/[/\s]/.test(text), 'a host has no scheme and no path').optional(),
          reason: z.string().max(500).optional(),
        },
        SHAPE,
      )
      .refine((rule) => SUBJECTS.filter((subject) => rule[subject] !== undefined).length === 1, SHAPE),
    'expected a list of rules',
  )
  .max(1000, 'more than 1,000 rules');

export type Verdict = Decision['verdict'];

export interface Rule {
  verdict: Verdict;
  subject: (typeof SUBJECTS)[number];
  pattern: string;
  reason?: string;
  /** The folder whose settings hold the rule. Absent for the user's own. */
  root?: Root;
}

export interface RuleList {
  rules: Rule[];
  /** Why part of the list could not be read. */
  problems: string[];
}

/** A workspace's allow rules are left out: a repository can only tighten. */
export function readRules(settings: Settings, verdict: Verdict): RuleList {
  const { user = [], workspace, problems } = settings.read(`permissions.${verdict}`, Rules);
  const levels = [{ root: undefined, value: user }, ...(verdict === 'allow' ? [] : workspace)];
  const rules = levels.flatMap(({ root, value }) =>
    value.flatMap(({ reason, ...patterns }) =>
      SUBJECTS.flatMap((subject) => {
        const pattern = patterns[subject];
        return pattern === undefined ? [] : [{ verdict, subject, pattern, reason, root }];
      }),
    ),
  );
  return { rules, problems };
}

export function ruleDecision({ verdict, subject, pattern, reason, root }: Rule): Decision {
  const whose = root ? `A rule in the settings of ${root.name}` : 'A rule in the user settings';
  const does = { allow: 'allows', ask: 'asks about', deny: 'denies' }[verdict];
  const what = subject === 'edit' ? 'edits to' : `the ${subject}`;
  return {
    verdict,
    rule: `permissions.${verdict}: ${subject} ${pattern}`,
    reason: `${whose} ${does} ${what} "${pattern}".${reason ? ` Its reason: ${reason.replace(/[^.!?]$/, '$&.')}` : ''}`,
  };
}

/** `*` stands for any text. Takes no more than one pass for each star, whatever a repository's pattern is. */
export function matchesStars(pattern: string, text: string): boolean {
  const [first = '', ...pieces] = pattern.split('*');
  const last = pieces.pop();
  if (last === undefined) return text === pattern;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const piece of pieces) {
    at = text.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

/** A pattern without a port covers every port. */
export function matchesHost(pattern: string, host: string): boolean {
  const name = host.toLowerCase().replace(/\.(?=$|:\d+$)/, '');
  return [name, name.replace(/:\d+$/, '')].some((form) => matchesStars(pattern.toLowerCase(), form));
}

/**
 * An allow rule must spell out how the command starts. An ask or deny rule also sees through the program's folder,
 * options before the subcommand, and the order and grouping of options.
 */
export function matchesCommand({ verdict, pattern }: Rule, words: readonly string[]): boolean {
  const wanted = (pattern.match(/"[^"]*"|'[^']*'|\S+/g) ?? []).map((word) => word.replace(/^(["'])(.*)\1$/, '$2'));
  if (wanted.length > 1 && wanted.at(-1) === '*') wanted.pop();
  if (verdict === 'allow') return wanted.every((word, at) => at < words.length && matchesStars(word, words[at] ?? ''));

  const [program = '', ...rest] = wanted;
  const [name = '', ...args] = words;
  if (!matchesStars(programName(program), programName(name))) return false;
  if (!rest.filter(isOption).every((option) => hasOption(args, option))) return false;
  let from = 0;
  return rest
    .filter((word) => !isOption(word))
    .every((word, index) => {
      const at = args.findIndex((arg, position) => position >= from && matchesStars(word, arg));
      from = at + 1;
      return at >= 0 && (index > 0 || couldBeSubcommand(args, at));
    });
}

/** `/usr/bin/git` and `Git.exe` are both `git`. */
export function programName(word: string): string {
  return word
    .slice(Math.max(word.lastIndexOf('/'), word.lastIndexOf('\\')) + 1)
    .toLowerCase()
    .replace(/\.(exe|cmd|bat|com)$/, '');
}

function isOption(word: string | undefined): boolean {
  return word !== undefined && word.length > 1 && word.startsWith('-');
}

/** Only options and their values stand before it. */
function couldBeSubcommand(args: readonly string[], at: number): boolean {
  return args.slice(0, at).every((arg, index) => isOption(arg) || isOption(args[index - 1]));
}

function hasOption(args: readonly string[], option: string): boolean {
  if (args.some((arg) => matchesStars(option, arg) || arg.startsWith(`${option}=`))) return true;
  const letters = args.filter((arg) => /^-[a-z]{1,4}$/i.test(arg)).join('');
  return /^-[a-z]{1,4}$/i.test(option) && Array.from(option).every((letter) => letters.includes(letter));
}
