// The regular expressions of `belay.redaction.patterns`.
import vm from 'node:vm';
import * as z from 'zod';
import { messageOf } from '../../common/errors';
import type { Settings } from '../../protocol/environment';
import type { Span } from './span';

const Patterns = z.array(z.string().min(1).max(1000)).max(200);

export function readPatterns(settings: Settings): { patterns: RegExp[]; problems: string[] } {
  const setting = settings.read('redaction.patterns', Patterns);
  const problems = [...setting.problems];
  const sources = new Set([...(setting.user ?? []), ...setting.workspace.flatMap(({ value }) => value)]);
  const patterns = [...sources].flatMap((source) => {
    try {
      // Secret scanners commonly write `(?i)`, which JavaScript lacks.
      return source.startsWith('(?i)') ? new RegExp(source.slice(4), 'dgmi') : new RegExp(source, 'dgm');
    } catch (error) {
      problems.push(`belay.redaction.patterns: ${messageOf(error)}.`);
      return [];
    }
  });
  return { patterns, problems };
}

let watchdog: { script: vm.Script; context: vm.Context } | undefined;

/**
 * A group named `secret` limits what is masked. Any pattern can backtrack without end, so they run under a deadline:
 * `undefined` means that it passed.
 */
export function findPatterns(patterns: readonly RegExp[], text: string): Span[] | undefined {
  if (patterns.length === 0) return [];
  watchdog ??= { script: new vm.Script('search()'), context: vm.createContext() };
  watchdog.context.search = (): Span[] =>
    patterns.flatMap((pattern) =>
      Array.from(text.matchAll(pattern), (match) => {
        const [start, end] = match.indices?.groups?.secret ?? [match.index, match.index + match[0].length];
        return { start, end, rule: 'user-pattern' };
      }),
    );
  try {
    return watchdog.script.runInContext(watchdog.context, { timeout: 1000 + Math.ceil(text.length / 2000) }) as Span[];
  } catch {
    return undefined;
  } finally {
    watchdog.context.search = undefined;
  }
}
