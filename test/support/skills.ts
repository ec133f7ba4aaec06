import { call } from './model-server';

/** The text of a `SKILL.md`. `more` is further front matter. */
export const skillText = (name, body = `Do ${name}.`, more = '') =>
  `---\nname: ${name}\ndescription: About ${name}.\n${more && `${more}\n`}---\n\n${body}\n`;

/** That file, in a folder of its name under `parent`. */
export const skillIn = (parent, name, ...rest) => ({ [`${parent}/${name}/SKILL.md`]: skillText(name, ...rest) });

/** A model's reply: adds up `amount` in sales.csv, with the script that the loaded data-analysis skill has named. */
export function sumWithTheSkill({ messages }) {
  const [script] = /[^"]+\/scripts\/data\.mjs/.exec(JSON.stringify(messages));
  return call('run_command', { command: `node "${script}" sql "SELECT sum(amount) FROM sales" sales.csv` });
}
