// Which commands are worth a rehearsal: those that do no more than write files in the workspace.
import os from 'node:os';
import { programName } from '../policy/command-rules';
import type { CommandPart, CommandRisk } from '../protocol/command';
import type { Root } from '../protocol/workspace';
import { isInside, rootOf } from '../workspace/paths';

/** Their work is on processes, pipes, or a tool's own folders. A diff would not show it, and an apply would lose it. */
const UNSEEN = /^(kill|mkfifo|go clean|(pip[\d.]*|cargo|gem|uv) uninstall|(npm|pnpm|yarn|bun) link)( |$)/;
/** The same for a task such as `mvn install`, which writes to the local repository. */
const INSTALLS = /^(make|just|task|mvnw?|gradlew?|sbt|rake|mix|cmake|ninja|npm|pnpm|yarn|bun) (.*\W)?(install|publish)/;

export function isRehearsable(roots: readonly Root[], { class: kind, parts, writesGit }: CommandRisk): boolean {
  return kind === 'write' && !writesGit && !parts.some((part) => part.class === 'write' && isUnseen(roots, part));
}

function isUnseen(roots: readonly Root[], { words: [name = '', ...rest] }: CommandPart): boolean {
  const program = programName(name);
  if (program === 'ln') return !rest.some((word) => /^-[a-z]*s|^--symbolic$/i.test(word));
  const inHome = (word: string): boolean =>
    /^(~|\$\{?HOME\b)/.test(word) || (word.startsWith('/') && isInside(os.homedir(), word) && !rootOf(roots, word));
  const global = program !== 'sed' && rest.some((word) => /^(-g|--global)$/.test(word));
  const text = [program, ...rest].join(' ');
  return global || rest.some(inHome) || UNSEEN.test(text) || INSTALLS.test(text);
}
