/** For a slash command. `name=value` sets that argument. Other words fill the rest in order, and the last takes all that remain. */
export function assignArguments(names: readonly string[], text: string): Map<string, string> {
  const values = new Map<string, string>();
  const words: RegExpExecArray[] = [];
  for (const word of text.matchAll(/(?:([\w-]+)=)?(?:"([^"]*)"|(\S+))(\s*)/g)) {
    if (word[1] !== undefined && names.includes(word[1])) values.set(word[1], word[2] ?? word[3] ?? '');
    else words.push(word);
  }
  names
    .filter((name) => !values.has(name))
    .forEach((name, index, open) => {
      const taken = words.slice(index, index === open.length - 1 ? undefined : index + 1);
      const value = taken
        .map(([whole]) => whole)
        .join('')
        .trim();
      if (value) values.set(name, value.replace(/^"([^"]*)"$/, '$1'));
    });
  return values;
}
