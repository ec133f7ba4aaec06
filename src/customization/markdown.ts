// As much of Markdown's structure as imports and repeats need.

/** For each line, whether it belongs to a fenced code block. */
export function codeLines(lines: readonly string[]): boolean[] {
  let open: string | undefined;
  return lines.map((line) => {
    const [, fence, rest = ''] = /^\s*(`{3,}(?!.*`)|~{3,})(.*)/.exec(line) ?? [];
    const inside = open !== undefined;
    if (open === undefined) open = fence;
    else if (fence?.startsWith(open) && !rest.trim()) open = undefined;
    return inside || open !== undefined;
  });
}

/** The text cut at blank lines. A code block stays whole. */
export function paragraphsOf(text: string): string[] {
  const lines = text.split('\n');
  const code = codeLines(lines);
  const paragraphs: string[][] = [[]];
  lines.forEach((line, index) => (line.trim() || code[index] ? paragraphs.at(-1)?.push(line) : paragraphs.push([])));
  return paragraphs.filter((own) => own.length).map((own) => own.join('\n'));
}
