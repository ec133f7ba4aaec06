import type { Language } from './languages';
import { loadGrammar, type SyntaxNode } from './parser';

const MAX_DEPTH = 12;
const MAX_SYMBOLS = 200;

/** Names alone: no value from the file, which might be a secret. */
export interface FileSymbols {
  /** What the file exports, as `parse()`, `class Cart`, `Cart.total()`, `type Options` or `LIMIT`. */
  symbols: string[];
  /** The modules that it imports, as written. */
  imports: string[];
}

/** A file that takes too long to parse has none. */
export async function readSymbols(assets: string, language: Language, text: string): Promise<FileSymbols> {
  const found: FileSymbols = { symbols: [], imports: [] };
  const grammar = await loadGrammar(assets, language.grammar);
  grammar.parse(text, (root) => walk(root, language, found, []));
  return { symbols: [...new Set(found.symbols)].slice(0, MAX_SYMBOLS), imports: [...new Set(found.imports)] };
}

/** The lines, from 1, of the definition of `name` or `Owner.name`, exported or not. The outermost wins. */
export async function locateSymbol(
  assets: string,
  language: Language,
  text: string,
  symbol: string,
): Promise<{ from: number; to: number } | undefined> {
  const [name, owner] = symbol.split('.').reverse();
  const grammar = await loadGrammar(assets, language.grammar);
  return grammar.parse(text, (root) => {
    const [found] = root
      .descendantsOfType(Object.keys(language.kinds).filter((type) => type !== 'export_specifier'))
      .flatMap((node) => (node && nameOf(node) === name ? [{ node, owners: ownersOf(node, language) }] : []))
      .filter(({ owners }) => owner === undefined || owners.includes(owner))
      .sort((a, b) => a.owners.length - b.owners.length);
    if (!found) return undefined;
    const { startPosition, endPosition } = found.node;
    return { from: startPosition.row + 1, to: endPosition.row + (endPosition.column ? 1 : 0) };
  });
}

function ownersOf(node: SyntaxNode, language: Language): string[] {
  const owners = [node.type === 'method_declaration' ? receiverOf(node) : undefined];
  for (let outer = node.parent; outer; outer = outer.parent) {
    if (outer.type === 'impl_item') owners.push(typeName(outer.childForFieldName('type')));
    else if (language.kinds[outer.type]) owners.push(nameOf(outer));
  }
  return owners.filter((owner) => owner !== undefined);
}

function walk(parent: SyntaxNode, language: Language, found: FileSymbols, within: string[], owner?: string): void {
  if (within.length > MAX_DEPTH) return;
  for (const node of parent.namedChildren) {
    if (!node) continue;
    const { type } = node;
    if (language.imports.nodes.includes(type)) {
      for (const [, module] of node.text.slice(0, 4_000).matchAll(language.imports.module)) {
        if (module) found.imports.push(module.replace(/\s+import\s+/, ''));
      }
    }
    if (type === 'expression_statement' && !within.length) found.symbols.push(...commonJsExports(node));
    if (language.wrappers.includes(type)) {
      const implemented = type === 'impl_item' ? typeName(node.childForFieldName('type')) : undefined;
      walk(node, language, found, [...within, type], implemented ?? owner);
    }
    const kind = language.kinds[type];
    const name = kind && nameOf(node);
    if (!name || !language.isPublic(node, name, owner !== undefined, within)) continue;
    if (kind === 'function' || (kind === 'value' && /function/.test(node.childForFieldName('value')?.type ?? ''))) {
      const receiver = owner ?? (type === 'method_declaration' ? receiverOf(node) : undefined);
      found.symbols.push(`${receiver ? `${receiver}.` : ''}${name}()`);
    } else found.symbols.push(kind === 'value' ? name : `${type.startsWith('interface') ? 'type' : kind} ${name}`);
    const body = kind === 'class' ? node.childForFieldName('body') : null;
    if (body) walk(body, language, found, [...within, type], name);
  }
}

function nameOf(node: SyntaxNode): string | undefined {
  let named = node.childForFieldName('alias') ?? node.childForFieldName('name') ?? node.childForFieldName('declarator');
  // In C the name lies at the bottom of its pointer and function declarators.
  while (named?.type.endsWith('declarator')) named = named.childForFieldName('declarator') ?? named.firstNamedChild;
  return named && /^[\p{L}\d_$#:~]{1,80}$/u.test(named.text) ? named.text : undefined;
}

function receiverOf(method: SyntaxNode): string | undefined {
  return typeName(method.childForFieldName('receiver')?.firstNamedChild?.childForFieldName('type'));
}

function typeName(node: SyntaxNode | null | undefined): string | undefined {
  return node ? /\w+/.exec(node.text)?.[0] : undefined;
}

function commonJsExports(statement: SyntaxNode): string[] {
  const left = statement.firstNamedChild?.childForFieldName('left')?.text ?? '';
  const right = statement.firstNamedChild?.childForFieldName('right');
  const property = /^(?:module\.)?exports\.(\w+)$/.exec(left)?.[1];
  if (property) return [/function/.test(right?.type ?? '') ? `${property}()` : property];
  if (left !== 'module.exports' || !right) return [];
  const named = right.type === 'object' ? right.namedChildren : [right];
  const names = named.map((node) => (node?.childForFieldName('key') ?? node?.childForFieldName('name') ?? node)?.text);
  return names.filter((name): name is string => /^[A-Za-z_$][\w$]{0,79}$/.test(name ?? ''));
}
