// Flattens a bash syntax tree into steps. Where the grammar and bash are known to disagree, the text is not understood.
import { childrenOf, joined, wordOf } from './bash-words';
import type { SyntaxNode } from './parser';
import type { ShellScript, ShellStep, Word } from './shell';

const MAX_DEPTH = 200;
const LITERALS = new Set(['raw_string', 'ansi_c_string', 'comment', 'heredoc_start', 'heredoc_end']);
const REDIRECTS = new Set(['file_redirect', 'heredoc_redirect', 'herestring_redirect']);
const SUBSHELLS = new Set(['subshell', 'command_substitution', 'process_substitution']);
const SUBSTITUTION = /(?<!\\)(?:\\\\)*(?:`|\$\(|[<>]\()/;

type Run = Extract<ShellStep, { kind: 'run' }>;

export function readBash(root: SyntaxNode): ShellScript {
  const steps: ShellStep[] = [];
  const names = new Set(['HOME', 'PWD', 'TMPDIR', 'VIRTUAL_ENV', 'GOPATH', 'JAVA_HOME']);
  const reassigned = new Set<string>();
  /** The command that ends at each place, which is the one that a redirection there belongs to. */
  const endingAt = new Map<number, Run>();
  // The grammar takes these for spaces. Bash takes them for part of a word.
  let understood = !root.hasError && !/[\r\v\f\0]/.test(root.text);

  function visit(node: SyntaxNode, depth: number): void {
    if (depth > MAX_DEPTH) understood = false;
    if (depth > MAX_DEPTH || LITERALS.has(node.type)) return;
    const children = childrenOf(node);
    if (node.type === 'heredoc_body' && isQuoted(node.parent)) return;
    if (hidesSubstitution(node, children) || (node.type === 'word' && /^\s/.test(node.text))) understood = false;
    if (node.type === 'for_statement') {
      const [name, values] = [node.childForFieldName('variable')?.text ?? '', wordsOf(field(node, 'value'))];
      bind(name, values);
      steps.push({ kind: 'assign', name, value: joined(values).text, each: values.map(({ text }) => text) });
    }
    if (SUBSHELLS.has(node.type)) steps.push({ kind: 'subshell', edge: 'start' });
    for (const child of children) visit(child, depth + 1);
    if (SUBSHELLS.has(node.type)) steps.push({ kind: 'subshell', edge: 'end' });
    if (node.type === 'variable_assignment') assign(node);
    if (node.type === 'command') run(node, children);
    if (node.type === 'redirected_statement') redirect(children, endingAt.get(children[0]?.endIndex ?? -1));
    if (node.type === 'function_definition' || node.type === 'command_substitution') redirect(children);
  }

  function bind(name: string, values: readonly Word[]): void {
    const safe =
      values.length > 0 && values.every(({ text, loose }) => !loose && !/(?:^|\s)-/.test(text.split('$(')[0] ?? ''));
    if (!safe) reassigned.add(name);
    if (reassigned.has(name)) names.delete(name);
    else names.add(name);
  }

  function assign(node: SyntaxNode): void {
    const name = node.childForFieldName('name')?.text ?? '';
    const value = joined(wordsOf(field(node, 'value')));
    bind(name, [value]);
    steps.push({ kind: 'assign', name, value: value.text });
  }

  function run(node: SyntaxNode, children: readonly SyntaxNode[]): void {
    const words = wordsOf(children.filter(({ type }) => type !== 'variable_assignment' && !REDIRECTS.has(type)));
    const step: Run = { kind: 'run', words };
    steps.push(step);
    endingAt.set(node.endIndex, step);
    redirect(children, step);
  }

  /** The grammar files any arguments that follow a redirection under the redirection. */
  function redirect(children: readonly SyntaxNode[], command?: Run): void {
    for (const node of children.filter(({ type }) => REDIRECTS.has(type))) {
      const inner = childrenOf(node);
      const [target, ...extra] = wordsOf(field(node, 'destination'));
      const operator = inner.find(({ isNamed }) => !isNamed)?.type ?? '';
      const later = [...extra, ...wordsOf(field(node, 'argument'))];
      if (operator.endsWith('&-') && target) later.unshift(target);
      else if (target && !(operator.endsWith('&') && /^(?:\d+-?|-)$/.test(target.text))) {
        const toProcess = field(node, 'destination')[0]?.type === 'process_substitution';
        if (!toProcess) steps.push({ kind: 'redirect', target, writes: operator.includes('>') });
      }
      if (command) command.words.push(...later);
      else if (later.length > 0) understood = false;
      if (command && node.type !== 'file_redirect') command.input = inputOf(node, inner);
      redirect(inner, command);
    }
  }

  function inputOf(node: SyntaxNode, children: readonly SyntaxNode[]): Word {
    if (node.type === 'herestring_redirect') return joined(wordsOf(children.filter(({ isNamed }) => isNamed)));
    const text = children.find(({ type }) => type === 'heredoc_body')?.text ?? '';
    return { text, dynamic: !isQuoted(node) && /[$`]/.test(text) };
  }

  /** Joins nodes that only an escaped line end separates, as bash does. */
  function wordsOf(nodes: readonly SyntaxNode[]): Word[] {
    const groups: Word[][] = [];
    nodes.forEach((node, index) => {
      const gap = source.slice(nodes[index - 1]?.endIndex, node.startIndex);
      if (index === 0 || !/^(?:\\\n)*$/.test(gap)) groups.push([]);
      groups.at(-1)?.push(wordOf(node, names));
    });
    return groups.map(joined);
  }

  const source = ' '.repeat(root.startIndex) + root.text;
  visit(root, 0);
  return { steps, understood };
}

function field(node: SyntaxNode, name: string): SyntaxNode[] {
  return node.childrenForFieldName(name).filter((child) => child !== null);
}

function isQuoted(heredoc: SyntaxNode | null): boolean {
  const start = heredoc && childrenOf(heredoc).find(({ type }) => type === 'heredoc_start');
  return /['"\\]/.test(start?.text ?? '');
}

/** The grammar misses substitutions in here-documents and inside `${…}`, and leaves them in plain text. */
function hidesSubstitution(node: SyntaxNode, children: readonly SyntaxNode[]): boolean {
  if (node.type === 'heredoc_body') {
    const found = children.filter(({ type }) => type !== 'heredoc_content');
    const rest = found.reduce((text, child) => text.replace(child.text, ''), node.text);
    return SUBSTITUTION.test(rest.replace(/[<>]\(/g, ''));
  }
  // Within backticks, an escaped backtick starts another substitution.
  if (node.type === 'command_substitution') return node.text.startsWith('`') && node.text.includes('\\`');
  if (children.length > 0 || !node.isNamed || node.type === 'heredoc_content') return false;
  return SUBSTITUTION.test(node.type === 'string_content' ? node.text.replace(/[<>]\(/g, '') : node.text);
}
