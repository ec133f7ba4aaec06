// Front matter that other hosts take, and YAML does not. Each repair keeps the number of lines.

/** `key: text` on one line, where the text opens no other YAML construct. */
const PLAIN_FIELD = /^( *[\w-]+):[ \t]+([^\s"'[{>|&*!#].*)$/;

const GLOB_FIELD = /^((?:globs|applyTo|paths|tools):[ \t]+)(.*)$/;
/** The fields that can follow a description which has run over several lines. */
const KNOWN_FIELD =
  /^(name|tools|disallowedTools|allowed-tools|model|modelId|color|readonly|permissionMode|maxTurns|maxIterations|skills|mcpServers|hooks|globs|alwaysApply|applyTo|paths|argument-hint|user-invo[ck]able|disable-model-invocation|infer|handoffs)\s*:/;

/** The ways to read these lines, the most literal first. */
export function* readings(written: readonly string[], loose: boolean): Generator<string[]> {
  const lines = written.map(quoteHint).map((line) => (loose ? quoteGlobs(line) : line));
  yield lines;
  yield lines.map(quoteColons);
  if (loose) yield foldDescription(lines).map(quoteColons);
}

/** YAML takes neither a tab as indentation nor the no-break space of text that was copied from a web page. */
export function withPlainSpaces(line: string): string {
  return line.replaceAll('\u00a0', ' ').replace(/^\t+/, (tabs) => '  '.repeat(tabs.length));
}

/** `argument-hint: [file] [format]` is the usual way to write it, and is no YAML. */
function quoteHint(line: string): string {
  return line.replace(
    /^(argument-hint:)[ \t]+(\[.*)$/,
    (_, key: string, hint: string) => `${key} ${JSON.stringify(hint)}`,
  );
}

/** Other hosts take `description: Use when: …`, and text that starts with a sign that YAML reserves. */
function quoteColons(line: string, index: number, lines: readonly string[]): string {
  const [, key, text] = PLAIN_FIELD.exec(line) ?? [];
  // An indented line is a field only under `metadata`, and a deeper line after a field goes on with its text.
  const parent = lines.slice(0, index + 1).findLast((above) => /^\S/.test(above));
  const isField = parent === line || parent?.trimEnd() === 'metadata:';
  const goesOn = (lines[index + 1] ?? '').search(/\S/) > line.search(/\S/);
  if (key === undefined || text === undefined || !isField || goesOn) return line;
  return /:(\s|$)|^([`@%,\]}]|[-?](\s|$))/.test(text) ? `${key}: ${JSON.stringify(text.trimEnd())}` : line;
}

/** Cursor writes `globs: *.ts,*.tsx`, where YAML sees an alias, and people write `globs: "a", "b"` and `[*.ts]`. */
function quoteGlobs(line: string): string {
  const [, key, text] = GLOB_FIELD.exec(line) ?? /^(\s*- +)([*!{].*)$/.exec(line) ?? [];
  if (key === undefined || text === undefined) return line;
  const value = text.replace(/\s#.*/, '').trim();
  if (/^\[(.*,)?\s*\*.*\]$/.test(value)) return key + JSON.stringify(value.slice(1, -1));
  return /^[*!]|^\{[^:]*$|^(["']).*\1\s*,/.test(value) ? key + JSON.stringify(value) : line;
}

/** Agents' descriptions often hold examples, with lines such as `user: "…"` at the margin. */
function foldDescription(lines: readonly string[]): readonly string[] {
  const start = lines.findIndex((line) => /^description:[ \t]*[^\s|>]/.test(line));
  if (start < 0) return lines;
  const next = lines.findIndex((line, index) => index > start && KNOWN_FIELD.test(line.trimStart()));
  const own = lines.slice(start, next < 0 ? undefined : next);
  const text = own
    .join(' ')
    .slice('description:'.length)
    .trim()
    .replace(/^(["'])(.*)\1$/, '$2');
  return lines.toSpliced(start, own.length, `description: ${JSON.stringify(text)}`, ...own.slice(1).map(() => ''));
}
