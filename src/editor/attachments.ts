// What `@` can attach to a message. Files come through `read_file`, so its bounds and the user's rules apply.
import * as vscode from 'vscode';
import type { Host } from '../host/host';
import type { ComposerSource } from '../protocol/composer';
import { textOf, type ContentPart } from '../protocol/messages';
import { readPath, type Range } from '../tools/read-file';
import { displayPath, resolvePath } from '../workspace/paths';
import { listFiles } from '../workspace/search';
import { gitChanges } from './git-changes';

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
      return [await attachFile(host, name, file, range)];
    },
  };
}

export async function attachFile(host: Host, name: string, file: string, range: Range): Promise<ContentPart> {
  const hidden = host.hidden(file);
  if (hidden) throw new Error(vscode.l10n.t('@{0} cannot be attached. {1}', name, hidden));
  const result = await readPath(host, file, range);
  if (result.error) throw new Error(vscode.l10n.t('@{0} cannot be attached. {1}', name, textOf(result.parts)));
  return attachment(name, textOf(result.parts));
}

export function stateSource(host: Host): ComposerSource {
  return {
    trigger: '@',
    list: () =>
      Promise.resolve([
        { name: 'problems', detail: vscode.l10n.t('Errors and warnings in the workspace') },
        { name: 'changes', detail: vscode.l10n.t('Uncommitted changes in git') },
      ]),
    expand: async (name) => [attachment(name, name === 'problems' ? problems(host) : await changes(host))],
  };
}

/** How a path is written after `@`, where it cannot hold white space. */
export function mention({ roots }: Host, file: string): string {
  return displayPath(roots, file).replace(/[\s%#]/g, encodeURIComponent);
}

/** The real path of a document that may be attached. The editor's own path can lead through a link. */
export function attachable(host: Host, uri: vscode.Uri): string | undefined {
  try {
    const file = uri.scheme === 'file' ? resolvePath(host.roots, uri.fsPath) : undefined;
    return file !== undefined && !host.hidden(file) ? file : undefined;
  } catch {
    return undefined;
  }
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
    .flatMap(([uri, diagnostics]) => {
      const serious = diagnostics.filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning);
      const file = serious.length ? attachable(host, uri) : undefined;
      return file === undefined ? [] : serious.map((diagnostic) => ({ file, diagnostic }));
    })
    // Errors come first, so that warnings cannot push them past the limit.
    .sort((a, b) => a.diagnostic.severity - b.diagnostic.severity)
    .map(({ file, diagnostic: { range, severity, message } }) => {
      const kind = vscode.DiagnosticSeverity[severity].toLowerCase();
      return `${displayPath(host.roots, file)}:${range.start.line + 1}: ${kind}: ${message}`;
    });
  const more = lines.length > MAX_PROBLEMS ? [`[${lines.length - MAX_PROBLEMS} more.]`] : [];
  return [...lines.slice(0, MAX_PROBLEMS), ...more].join('\n') || '[The editor reports no errors or warnings.]';
}

function changes(host: Host): Promise<string> {
  // A repository's configuration can make git run programs.
  if (!host.trusted()) throw new Error(vscode.l10n.t('@changes runs git, which needs a trusted workspace.'));
  return gitChanges(host.roots, (file) => host.hidden(file));
}
