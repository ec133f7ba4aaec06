// The one place that loads tree-sitter. Nothing is loaded until the first parser is asked for.
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { setFlagsFromString } from 'node:v8';
import type * as TreeSitter from '@vscode/tree-sitter-wasm';
import { cached } from '../common/collections';

export type SyntaxNode = TreeSitter.Node;

export interface Grammar {
  /**
   * Parses `text` and hands its root to `read`. The tree is freed afterwards, so no node may be kept.
   * `undefined` when parsing took longer than `limitMs`.
   */
  parse<T>(text: string, read: (root: SyntaxNode) => T, limitMs?: number): T | undefined;
}

let library: Promise<typeof TreeSitter> | undefined;
const grammars = new Map<string, Promise<Grammar>>();

/** `name` is as in `dist/wasm/tree-sitter-NAME.wasm`. Loaded once for each thread. */
export function loadGrammar(assets: string, name: string): Promise<Grammar> {
  return cached(grammars, name, () => load(path.join(assets, 'wasm'), name));
}

async function load(folder: string, name: string): Promise<Grammar> {
  const { Language, Parser } = await (library ??= loadLibrary(folder));
  const bytes = await readFile(path.join(folder, `tree-sitter-${name}.wasm`));
  const loaded = holdOptimiser();
  const language = await Language.load(bytes).finally(loaded);
  const parser = new Parser().setLanguage(language);
  return {
    parse(text, read, limitMs = 2000) {
      const deadline = performance.now() + limitMs;
      const release = holdOptimiser();
      let tree;
      try {
        tree = parser.parse(text, null, { progressCallback: () => performance.now() > deadline });
      } finally {
        release();
      }
      if (!tree) {
        parser.reset();
        return undefined;
      }
      try {
        return read(tree.rootNode);
      } finally {
        tree.delete();
      }
    },
  };
}

let unoptimised = 0;

/**
 * A grammar's lexer is one huge function. V8 would spend seconds and 500 MB optimising it, and Node waits for that before
 * it exits. Older versions decide when the module is compiled, newer ones when a function first runs, so the flags are
 * off for both. They hold for the whole process: the returned function puts them back.
 */
function holdOptimiser(): () => void {
  if (unoptimised++ === 0) setFlagsFromString('--no-wasm-dynamic-tiering --no-wasm-tier-up');
  return () => {
    if (--unoptimised === 0) setFlagsFromString('--wasm-dynamic-tiering --wasm-tier-up');
  };
}

async function loadLibrary(folder: string): Promise<typeof TreeSitter> {
  const wasm = path.join(folder, 'tree-sitter.wasm');
  // The library reads `__filename` while it starts, which a bundled ES module does not have.
  const lent = !('__filename' in globalThis) && Reflect.set(globalThis, '__filename', wasm);
  try {
    const { default: treeSitter } = await import('@vscode/tree-sitter-wasm');
    await treeSitter.Parser.init({ locateFile: () => wasm });
    return treeSitter;
  } finally {
    if (lent) Reflect.deleteProperty(globalThis, '__filename');
  }
}
