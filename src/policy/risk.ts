import { CommandClass, type CommandRisk } from '../protocol/command';

export function isStricter(a: CommandClass, b: CommandClass): boolean {
  return CommandClass.options.indexOf(a) > CommandClass.options.indexOf(b);
}

/** Takes the model's own opinion into account. It can raise the class, never lower it. */
export function raiseRisk(risk: CommandRisk, opinion: CommandClass | undefined): CommandRisk {
  if (!opinion || !isStricter(opinion, risk.class)) return risk;
  return {
    ...risk,
    class: opinion,
    reason: `The model itself rates this command "${opinion}".`,
    parts: risk.parts.map((part) => (part.class === risk.class ? { ...part, class: opinion } : part)),
  };
}
