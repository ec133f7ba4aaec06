// How risky a command is when all that it writes goes to a layer, which the user has yet to accept.
import { programName } from '../policy/command-rules';
import { callOf } from '../policy/commands/call';
import type { CommandPart, CommandRisk } from '../protocol/command';

/** Where one of these counts as destructive, that is only for the files that it deletes. */
const DELETES = /^(rm|rmdir|unlink|shred|find|rimraf|del-cli)$/;
const RUNNERS = /^(npx|pnpx|bunx|npm|pnpm|yarn|bun)$/;

/** The operands of a git command, such as `stash pop`. Empty for any other program. */
export function gitSubcommand([name = '', ...rest]: readonly string[]): string {
  if (programName(name) !== 'git') return '';
  const args = rest.map((text) => ({ text }));
  return callOf('git', args, {})
    .operands.map(({ text }) => text)
    .join(' ');
}

/** Deleting files, or throwing away work with git, destroys nothing there. A push has been refused by then. */
export function riskOnLayer(risk: CommandRisk): CommandRisk {
  if (risk.class !== 'destructive') return risk;
  const parts = risk.parts.map((part): CommandPart => {
    return part.class === 'destructive' && onlyErases(part.words) ? { ...part, class: 'write' } : part;
  });
  // The class and the reason stay for a command that asks all the same. Its parts decide whether it does.
  if (parts.some((part) => part.class === 'destructive' || part.class === 'network')) return { ...risk, parts };
  return { ...risk, parts, class: parts.some((part) => part.class === 'unknown') ? 'unknown' : 'write' };
}

function onlyErases(words: readonly string[]): boolean {
  const [program = '', ...rest] = words.map(programName);
  if (RUNNERS.test(program)) return rest.some((word) => /^(rimraf|del-cli)$/.test(word));
  if (program === 'rsync') return !words.some((word) => word.includes(':'));
  return program === 'git' || DELETES.test(program);
}
