/** The text of a `SKILL.md`. `more` is further front matter. */
export const skillText = (name, body = `Do ${name}.`, more = '') =>
  `---\nname: ${name}\ndescription: About ${name}.\n${more && `${more}\n`}---\n\n${body}\n`;

/** That file, in a folder of its name under `parent`. */
export const skillIn = (parent, name, ...rest) => ({ [`${parent}/${name}/SKILL.md`]: skillText(name, ...rest) });
