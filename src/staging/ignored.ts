// The ignore rules, as they are in the user's files or as they are staged.
import path from 'node:path';
import type { Root } from '../protocol/workspace';
import { isIgnored, ownRules, readRules, type IgnoreChain } from '../undo/coverage';
import { statOf } from '../workspace/file-state';
import { rootOf } from '../workspace/paths';

/** Compiling a large ignore file takes longer than all the rest of reading the overlay. */
const compiled = new Map<string, IgnoreChain[number]>();
const MAX_COMPILED = 1000;

/** Reads each folder's rules once. */
export class IgnoreRules {
  private readonly known = new Map<string, IgnoreChain>();

  /** `locate` gives where a folder's `.gitignore` is to be read. */
  constructor(
    private readonly roots: readonly Root[],
    private readonly locate: (folder: string) => string | undefined = (folder) => path.join(folder, '.gitignore'),
  ) {}

  isTop(folder: string): boolean {
    return path.dirname(folder) === folder || !rootOf(this.roots, path.dirname(folder));
  }

  matches(target: string, folder: boolean): boolean {
    return isIgnored(this.rulesIn(path.dirname(target)), target, folder);
  }

  /** Whether the folder's own `.gitignore` is just `*`, as in caches and virtual environments. */
  ignoresItself(folder: string): boolean {
    return this.textIn(folder).replace(/^#.*/gm, '').trim() === '*';
  }

  private textIn(folder: string): string {
    const file = this.locate(folder);
    return file && statOf(file) ? readRules(file) : '';
  }

  private rulesIn(base: string): IgnoreChain {
    let rules = this.known.get(base);
    if (rules) return rules;
    const text =
      ownRules(base, statOf(path.join(base, '.git')) ? ['.git'] : [], this.isTop(base)) + '\n' + this.textIn(base);
    rules = this.isTop(base) ? [] : this.rulesIn(path.dirname(base));
    if (text.trim()) {
      if (compiled.size > MAX_COMPILED) compiled.clear();
      const rule = compiled.get(`${base}\0${text}`) ?? { base, text };
      compiled.set(`${base}\0${text}`, rule);
      rules = [rule, ...rules];
    }
    this.known.set(base, rules);
    return rules;
  }
}
