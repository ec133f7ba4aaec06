import { messageOf } from '../common/errors';
import { textOf } from '../common/messages';
import type { Host } from '../host/host';
import { printable } from '../mcp/printable';
import type { Check } from '../protocol/doctor';
import type { ContentPart } from '../protocol/messages';
import { skillCommands } from '../skills/command';
import { missingFor } from '../skills/needs';
import { EXIT, UsageError, type Command } from './command';
import { withHost } from './host';
import { warn } from './printer';

export const skillsCommand: Command = {
  usage: 'skills list [--json]',
  summary: 'Prints the skills, what each one lacks, and each error in a skill or plugin.',
  async run(invocation) {
    const { operands, options, signal } = invocation;
    if (operands.join(' ') !== 'list') throw new UsageError('skills has one subcommand: belay skills list [--json]');
    return withHost(invocation, async (host) => {
      const found = await host.skills.scan();
      const skills = await Promise.all(
        found.skills.map(async (skill) => {
          const { name, description, origin, file } = skill;
          return { name, description, origin, file, missing: await missingFor(host, skill, signal) };
        }),
      );
      if (signal.aborted) return EXIT.interrupted;
      const errors = found.problems.map(({ file, line, text }) => ({ file, line, message: text }));
      const lines = [
        ...skills.map(({ name, description, origin, file, missing }) =>
          [`${name} (${origin}: ${file})`, description, ...missing].join('\n  '),
        ),
        ...errors.map(({ message }) => `Error: ${message}`),
      ];
      console.log(
        options.json ? JSON.stringify({ skills, errors }) : printable(lines.join('\n')) || 'There are no skills.',
      );
      return EXIT.completed;
    });
  },
};

/** What a skill lacks fails no check: Belay works without it. */
export async function skillChecks(host: Host): Promise<Check[]> {
  const { skills, problems } = await host.skills.scan();
  const missing = (await Promise.all(skills.map((skill) => missingFor(host, skill)))).flat();
  const remedy = 'Correct or remove it.';
  return [
    { name: 'Skills', ok: true, detail: [`${skills.length} found.`, ...missing].join(' ') },
    ...problems.map(({ text }): Check => ({ name: 'Skills', ok: false, detail: text, remedy })),
  ];
}

/** Attaches the skill that a leading `/NAME` names. Any other first word stays a word. */
export async function withSkill(host: Host, message: ContentPart[]): Promise<ContentPart[]> {
  const [, name, rest = ''] = /^\/(\S+)\s*(.*)$/s.exec(textOf(message).trim()) ?? [];
  const commands = skillCommands(host, warn);
  if (!name || !(await commands.knows(name))) return message;
  const attached = await commands.expand(name, rest).catch((error: unknown) => {
    throw new UsageError(messageOf(error));
  });
  return [...message, ...attached];
}
