// What `@` can attach to a message. Files come through `read_file`, so its bounds and the user's rules apply.
import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import * as vscode from 'vscode';
import type { Host } from '../host/host';
import type { ComposerSource } from '../protocol/composer';
import { textOf, type ContentPart } from '../protocol/messages';
import { readPath, type Range } from '../tools/read-file';
import { displayPath, resolvePath, rootOf } from '../workspace/paths';
import { listFiles } from '../workspace/search';

const MAX_PROBLEMS = 100;

/** Files and folders, `@src/a.ts`, or some of a file's lines, `@src/a.ts:3-9`. */
export function fileSource(host: Host): ComposerSource {
  return {
    trigger: '@',
    async list() {
      const search = { assets: host.assets, signal: AbortSignal.timeout(5000) };
      const { files } = await listFiles(search, {
        paths: host.roots.map((root) => root.path),
        includes: (file) => !host.hidden(file),
      });
      const names = files.map((file) => mention(host, file));
      const folders = new Set(names.map((name) => name.slice(0, name.lastIndexOf('/') + 1)).filter(Boolean));
      return [...names, ...folders].map((name) => ({ name, detail: '' }));
    },
    async knows(name) {
      try {
        return (await host.workspace.kind(parse(host, name).file)) !== undefined;
      } catch {
        return false;
      }
    },
    async expand(name) {
      const { file, range } = parse(host, name);
      const hidden = host.hidden(file);
      if (hidden) throw new Error(`@${name} cannot be attached. ${hidden}`);
      const result = await readPath(host, file, range);
      if (result.error) throw new Error(`@${name} cannot be attached. ${textOf(result.parts)}`);
      return [attachment(name, textOf(result.parts))];
    },
  };
}

export function stateSource(host: Host): ComposerSource {
  return {
    trigger: '@',
    list: () =>
      Promise.resolve([
        { name: 'problems', detail: 'Errors and warnings in the workspace' },
        { name: 'changes', detail: 'Uncommitted changes in git' },
      ]),
    expand: async (name) => [attachment(name, name === 'problems' ? problems(host) : await gitChanges(host))],
  };
}

/** How a path is written after `@`, where it cannot hold white space. */
export function mention({ roots }: Host, file: string): string {
  return displayPath(roots, file).replace(/[\s%]/g, encodeURIComponent);
}

function parse({ roots }: Host, name: string): { file: string; range: Range } {
  const [, written = '', from, to = from] = /^(.*?)(?::(\d+)(?:-(\d+))?)?$/.exec(name) ?? [];
  const range = from ? { offset: Number(from), limit: Math.max(1, Number(to) - Number(from) + 1) } : {};
  return { file: resolvePath(roots, decodeURIComponent(written)), range };
}

function attachment(name: string, text: string): ContentPart {
  return { type: 'text', text: `@${name}\n${text}` };
}

function problems(host: Host): string {
  const lines = vscode.languages
    .getDiagnostics()
    .filter(([uri]) => uri.scheme === 'file' && rootOf(host.roots, uri.fsPath) && !host.hidden(uri.fsPath))
    .flatMap(([uri, diagnostics]) =>
      diagnostics
        .filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning)
        .map(({ range, severity, message }) => {
          const kind = vscode.DiagnosticSeverity[severity].toLowerCase();
          return `${displayPath(host.roots, uri.fsPath)}:${range.start.line + 1}: ${kind}: ${message}`;
        }),
    );
  const more = lines.length > MAX_PROBLEMS ? [`[${lines.length - MAX_PROBLEMS} more.]`] : [];
  return [...lines.slice(0, MAX_PROBLEMS), ...more].join('\n') || '[The editor reports no errors or warnings.]';
}

async function gitChanges(host: Host): Promise<string> {
  // A repository's configuration can make git run programs.
  if (!host.trusted()) throw new Error('@changes runs git, which needs a trusted workspace.');
  const cwd = host.roots[0].path;
  const git = async (...args: string[]): Promise<string> => {
    const command = ['--no-optional-locks', '--literal-pathspecs', '-c', 'core.fsmonitor=false', ...args];
    const { stdout } = await promisify(execFile)('git', command, { cwd, maxBuffer: 1_000_000, timeout: 10_000 }).catch(
      (error: unknown) => {
        const { stderr, message } = error as Error & { stderr?: string };
        throw new Error(`@changes cannot be attached. ${(stderr || message).split('\n', 1)[0] ?? ''}`, {
          cause: error,
        });
      },
    );
    return stdout;
  };
  const shown = (names: string): string[] =>
    names.split('\0').filter((name) => name && !host.hidden(path.join(cwd, name)));
  const untracked = shown(await git('ls-files', '--others', '--exclude-standard', '-z')).map(
    (name) => `Untracked: ${name}\n`,
  );
  const diff = ['diff', 'HEAD', '--relative', '--no-renames', '--no-color', '--no-ext-diff', '--no-textconv'];
  const changed = shown(await git(...diff, '--name-only', '-z'));
  return (
    [changed.length ? await git(...diff, '--', ...changed) : '', ...untracked].join('') || '[There are no changes.]'
  );
}
