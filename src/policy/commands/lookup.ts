// Finds the row of the table that decides a call.
import { matchesStars } from '../../common/stars';
import { has, type Call } from './call';
import type { CommandRule } from './rule';
import { BUILD } from './table/builds';
import { FILES } from './table/files';
import { GIT } from './table/git';
import { PACKAGES } from './table/packages';
import { POWERSHELL } from './table/powershell';
import { REMOTE } from './table/remote';
import { SYSTEM } from './table/system';

export const TABLE: readonly CommandRule[] = [SYSTEM, FILES, GIT, PACKAGES, BUILD, REMOTE, POWERSHELL].flat();

const FORMS = TABLE.flatMap((rule) =>
  [rule.match].flat().map((form) => ({ rule, positions: form.split(' ').map((position) => position.split('|')) })),
);

export interface Match {
  rule: CommandRule;
  /** How many subcommands the row names. */
  depth: number;
  /** An earlier row would have decided, had the arguments been otherwise. */
  dependsOnArguments: boolean;
}

export function lookUp(call: Call): Match | undefined {
  const words = [call.program, ...call.operands.map(({ text }) => text)];
  let dependsOnArguments = false;
  for (const { rule, positions } of FORMS) {
    const fits = positions.every((names, at) => at < words.length && names.some((name) => matches(name, words[at])));
    if (!fits) continue;
    if ((rule.options === undefined || has(call, rule.options)) && (rule.when?.(call) ?? true)) {
      return { rule, depth: positions.length - 1, dependsOnArguments };
    }
    dependsOnArguments = true;
  }
  return undefined;
}

function matches(name: string, word = ''): boolean {
  return name.includes('*') ? matchesStars(name, word) : name === word;
}
