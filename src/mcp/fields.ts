// Field rules: masks or drops named fields in whatever a server returns, be it JSON, JSON within text, or `name: value`.
import { parseTree, type Node } from 'jsonc-parser';
import { deeperThan, parseJson } from '../common/json';
import { addRedactions } from '../common/results';
import { escapeRegExp } from '../common/text';
import type { Redactions } from '../protocol/decision';
import type { ServerRules } from './config/rules';

const MASK = '[masked]';
const MAX_DEPTH = 200;

interface FieldRule {
  /** The last names of a field's path. Array positions are no part of a path. */
  path: RegExp[];
  action: 'mask' | 'drop';
  label: string;
}

/** Counts what it removes in `redactions`. Text in which no rule applies comes back unchanged. */
export function fieldFilter(
  { mask, drop }: Pick<ServerRules, 'mask' | 'drop'>,
  redactions: Redactions,
): (text: string) => string {
  const rules = [...drop.map((field) => ruleOf(field, 'drop')), ...mask.map((field) => ruleOf(field, 'mask'))];
  let hits = 0;
  const apply = (rule: FieldRule | undefined): FieldRule['action'] | undefined => {
    if (!rule) return undefined;
    hits++;
    addRedactions(redactions, { [rule.label]: 1 });
    return rule.action;
  };

  // Leaves are copied from the source, so that a number too long for a double keeps its digits.
  const render = (node: Node, source: string, path: string[]): string => {
    const children = node.children ?? [];
    if (node.type === 'string') return JSON.stringify(filter(node.value as string, path));
    if (node.type === 'array') return `[${children.map((child) => render(child, source, path)).join(',')}]`;
    if (node.type !== 'object') return source.slice(node.offset, node.offset + node.length);
    const members = children.flatMap(({ children: [key, value] = [] }) => {
      if (!key || !value) return [];
      const inner = [...path, key.value as string];
      const action = apply(rules.find((rule) => endsWith(inner, rule.path)));
      if (action === 'drop') return [];
      return `${JSON.stringify(key.value)}:${action ? `"${MASK}"` : render(value, source, inner)}`;
    });
    return `{${members.join(',')}}`;
  };

  // Outside JSON a field's parents are unknown, so its own name decides.
  const filterLine = (line: string): string => {
    for (const match of line.matchAll(/(?<![\w-])([\w-]{1,80})(?: ([\w-]{1,80}))?["'*`]{0,2}[ \t]{0,8}[:=]/g)) {
      const [whole, first = '', second] = match;
      const names = second === undefined ? [first] : [second, first + second];
      const action = apply(rules.find(({ path }) => names.some((name) => endsWith([name], path.slice(-1)))));
      if (action === 'mask') return `${line.slice(0, match.index + whole.length)} ${MASK}`;
      if (action === 'drop') return line.slice(0, match.index).replace(/["'*` ]{1,8}$/, '');
    }
    return line;
  };

  // A value runs to the end of its line, and on through the lines that are indented under it.
  const filterProse = (text: string): string => {
    let within = Infinity;
    return text.replace(/(\r\n?|\n|^)([ \t]*)([^\r\n]+)/g, (_, end: string, indent: string, line: string) => {
      if (indent.length > within) return '';
      const before = hits;
      const kept = filterLine(line);
      within = hits > before ? indent.length : Infinity;
      return end + indent + kept;
    });
  };

  const filter = (text: string, path: string[]): string => {
    const before = hits;
    let filtered = '';
    let done = 0;
    for (const { start, end, tree } of jsonSpans(text)) {
      const lead = text.slice(done, start);
      const prose = filterProse(lead);
      const lastLine = (part: string): string => part.slice(part.lastIndexOf('\n') + 1);
      // JSON that follows a removed name on its line is that field's value.
      filtered += prose + (lastLine(prose) === lastLine(lead) ? render(tree, text.slice(start, end), path) : '');
      done = end;
    }
    filtered += filterProse(text.slice(done));
    return hits > before ? filtered : text;
  };
  return (text) => (rules.length ? filter(text, []) : text);
}

function ruleOf(field: string, action: FieldRule['action']): FieldRule {
  const names = field.replace(/^\$\.|\[\*?\]/g, '').split('.');
  const path = names.map((name) => {
    const pieces = plain(name).split('*');
    return new RegExp(`^${pieces.map(escapeRegExp).join('.*')}$`);
  });
  return { path, action, label: `${action}:${field}` };
}

/** `apiKey`, `api_key` and `API Key` are one name. */
function plain(name: string): string {
  return name.toLowerCase().replace(/[ _-]/g, '');
}

function endsWith(path: readonly string[], rule: readonly RegExp[]): boolean {
  const tail = path.slice(-rule.length);
  return tail.length === rule.length && tail.every((name, index) => rule[index]?.test(plain(name)));
}

/** The outermost bracketed stretches of `text` that are JSON and hold an object, found in one pass. */
function* jsonSpans(text: string): Generator<{ start: number; end: number; tree: Node }> {
  let depth = 0;
  let start = 0;
  let quoted = false;
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (quoted) {
      if (character === '\\') index++;
      else if (character === '"' || character === '\n') quoted = false;
    } else if (character === '"') quoted = depth > 0;
    else if (character === '{' || character === '[') {
      if (depth++ === 0) start = index;
    } else if ((character === '}' || character === ']') && depth > 0 && --depth === 0) {
      const tree = treeOf(text.slice(start, index + 1));
      if (tree) yield { start, end: index + 1, tree };
    }
  }
}

function treeOf(source: string): Node | undefined {
  const value = source.includes('"') ? parseJson(source) : undefined;
  return value === undefined || deeperThan(value, MAX_DEPTH) ? undefined : parseTree(source);
}
