// Where each language keeps what a file offers to others.
import type { SyntaxNode } from './parser';

export type SymbolKind = 'function' | 'class' | 'type' | 'value';

export interface Language {
  grammar: string;
  /** The nodes that define something. */
  kinds: Record<string, SymbolKind>;
  /** The nodes that only wrap definitions. */
  wrappers: readonly string[];
  /** `member` is true inside a class, an interface or an `impl`. `within` are the types of the nodes around it. */
  isPublic(node: SyntaxNode, name: string, member: boolean, within: readonly string[]): boolean;
  /** The nodes that import, and the pattern whose first group finds the module in their text. */
  imports: { nodes: readonly string[]; module: RegExp };
}

/** The words before a definition's name. */
function modifiers(node: SyntaxNode): string {
  const name = node.childForFieldName('name') ?? node.childForFieldName('declarator');
  return node.text.slice(0, name ? name.startIndex - node.startIndex : 0);
}

const script = (grammar: string): Language => ({
  grammar,
  kinds: {
    function_declaration: 'function',
    generator_function_declaration: 'function',
    function_signature: 'function',
    method_definition: 'function',
    class_declaration: 'class',
    abstract_class_declaration: 'class',
    interface_declaration: 'type',
    type_alias_declaration: 'type',
    enum_declaration: 'type',
    variable_declarator: 'value',
    export_specifier: 'value',
  },
  wrappers: ['export_statement', 'export_clause', 'lexical_declaration', 'variable_declaration', 'ambient_declaration'],
  isPublic(node, name, member, within) {
    if (member) return name !== 'constructor' && !name.startsWith('#') && !/private|protected/.test(modifiers(node));
    return within[0] === 'export_statement';
  },
  imports: {
    nodes: ['import_statement', 'export_statement', 'lexical_declaration', 'variable_declaration'],
    module: /^(?:import\s*|(?:import|export\s+(?:type\s+)?[{*])[^'"]*from\s*|\w+\s[^'"(]*require\()['"]([^'"]+)/g,
  },
});

const isPublicOrInterface: Language['isPublic'] = (node, _name, member, within) =>
  /\bpublic\b/.test(modifiers(node)) ||
  (member ? within.at(-1) === 'interface_declaration' : !/\bprivate\b/.test(modifiers(node)));

const OBJECT_KINDS: Record<string, SymbolKind> = {
  class_declaration: 'class',
  record_declaration: 'class',
  struct_declaration: 'class',
  interface_declaration: 'class',
  enum_declaration: 'type',
  method_declaration: 'function',
};

const python: Language = {
  grammar: 'python',
  kinds: { function_definition: 'function', class_definition: 'class' },
  wrappers: ['decorated_definition'],
  isPublic: (_node, name) => !name.startsWith('_'),
  imports: {
    nodes: ['import_statement', 'import_from_statement'],
    module: /^(?:from|import)\s+(\.+\s+import\s+\w+|[\w.]+)/g,
  },
};

const go: Language = {
  grammar: 'go',
  kinds: { function_declaration: 'function', method_declaration: 'function', type_spec: 'type', type_alias: 'type' },
  wrappers: ['type_declaration'],
  isPublic(node, name) {
    const receiver = node.childForFieldName('receiver')?.firstNamedChild?.childForFieldName('type')?.text ?? name;
    return name === 'main' || [name, receiver].every((word) => /^\*?\p{Lu}/u.test(word));
  },
  imports: { nodes: ['import_declaration'], module: /"([^"]+)"/g },
};

const rust: Language = {
  grammar: 'rust',
  kinds: {
    function_item: 'function',
    struct_item: 'type',
    enum_item: 'type',
    type_item: 'type',
    trait_item: 'type',
    const_item: 'value',
  },
  wrappers: ['impl_item', 'mod_item', 'declaration_list'],
  isPublic: (node, name) => node.firstChild?.type === 'visibility_modifier' || name === 'main',
  imports: { nodes: ['use_declaration', 'mod_item'], module: /^(?:pub\S*\s+)?(?:use|mod(?=\s+\w+;))\s+([\w:]*\w)/g },
};

const java: Language = {
  grammar: 'java',
  kinds: OBJECT_KINDS,
  wrappers: [],
  isPublic: isPublicOrInterface,
  imports: { nodes: ['import_declaration'], module: /^import\s+(?:static\s+)?([\w.]*\w)/g },
};

const csharp: Language = {
  grammar: 'c-sharp',
  kinds: OBJECT_KINDS,
  wrappers: ['namespace_declaration', 'file_scoped_namespace_declaration', 'declaration_list'],
  isPublic: isPublicOrInterface,
  imports: { nodes: ['using_directive'], module: /using\s+(?:static\s+)?([\w.]+);/g },
};

/** The C++ grammar reads C too. */
const cpp: Language = {
  grammar: 'cpp',
  kinds: {
    function_definition: 'function',
    declaration: 'function',
    field_declaration: 'function',
    class_specifier: 'class',
    struct_specifier: 'type',
    enum_specifier: 'type',
    type_definition: 'type',
    alias_declaration: 'type',
  },
  wrappers: [
    'namespace_definition',
    'declaration_list',
    'linkage_specification',
    'template_declaration',
    'preproc_ifdef',
    'preproc_if',
  ],
  isPublic(node, _name, member) {
    if (node.type.endsWith('_specifier')) return node.childForFieldName('body') !== null;
    if (node.type === 'type_definition' || node.type === 'alias_declaration') return true;
    if (!node.childForFieldName('declarator')?.descendantsOfType('function_declarator').length) return false;
    if (!member) return !/\bstatic\b/.test(modifiers(node));
    let before = node.previousNamedSibling;
    while (before && before.type !== 'access_specifier') before = before.previousNamedSibling;
    return before?.text === 'public';
  },
  imports: { nodes: ['preproc_include'], module: /["<]([^">]+)[">]/g },
};

const BY_EXTENSION = new Map(
  (
    [
      ['ts mts cts', script('typescript')],
      ['tsx', script('tsx')],
      ['js jsx mjs cjs', script('javascript')],
      ['py pyi', python],
      ['go', go],
      ['rs', rust],
      ['java', java],
      ['cs', csharp],
      ['c h cc cpp cxx hh hpp hxx', cpp],
    ] as const
  ).flatMap(([extensions, language]) => extensions.split(' ').map((extension) => [extension, language] as const)),
);

export function languageOf(file: string): Language | undefined {
  return BY_EXTENSION.get(file.slice(file.lastIndexOf('.') + 1));
}
