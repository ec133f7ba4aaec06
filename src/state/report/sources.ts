// The workspace's files as a report refers to them.
import path from 'node:path';
import { cached } from '../../common/collections';
import { Refusal } from '../../common/errors';
import { displayLines, plural } from '../../common/text';
import type { VisibleFiles } from '../../protocol/visible-files';
import { sha256 } from '../../store/files';
import { resolvePath } from '../../workspace/paths';
import type { Lines } from './markdown';

const IMAGE_TYPES = new Map([
  ['.svg', 'image/svg+xml'],
  ['.png', 'image/png'],
  ['.jpg', 'image/jpeg'],
  ['.jpeg', 'image/jpeg'],
  ['.gif', 'image/gif'],
  ['.webp', 'image/webp'],
]);

export interface Image {
  path: string;
  mediaType: string;
  /** The text of an SVG that is not too large to read. */
  svg?: string;
}

/** Each method throws a `Refusal` that says why the reference does not resolve. A file is read once. */
export class ReportSources {
  /** The real paths that were looked at. The model learns nothing about them until policy allows reading them. */
  readonly touched = new Set<string>();
  private readonly texts = new Map<string, Promise<string[]>>();

  constructor(private readonly host: VisibleFiles) {}

  /** The real path of a file or folder that exists. */
  async find(name: string): Promise<string> {
    if (/^[a-z][\w+.-]+:|^\/\//i.test(name)) throw unresolved('It is not a file of the workspace.');
    const real = resolvePath(this.host.roots, name, this.host.workspace);
    const hidden = this.host.hidden(real);
    if (hidden) throw unresolved(hidden);
    this.touched.add(real);
    if (!(await this.host.workspace.kind(real))) throw unresolved('There is no such file.');
    return real;
  }

  /** The lines, redacted, and their hash. */
  async quote(name: string, { from, to }: Lines): Promise<{ text: string; hash: string }> {
    const real = await this.find(name);
    const lines = await cached(this.texts, real, () => this.readLines(real));
    if (from < 1 || to < from) throw unresolved('That is not a range of lines.');
    if (to > lines.length) throw unresolved(`The file has ${plural(lines.length, 'line')}.`);
    const text = lines.slice(from - 1, to).join('\n');
    return { text, hash: sha256(text) };
  }

  async image(name: string): Promise<Image> {
    const real = await this.find(name);
    const extension = path.extname(real).toLowerCase();
    const mediaType = IMAGE_TYPES.get(extension);
    if (!mediaType || (await this.host.workspace.kind(real)) !== 'file') {
      throw unresolved(`It is not an image file (${[...IMAGE_TYPES.keys()].join(', ')}).`);
    }
    // A real raster image is refused as binary. One that reads as text is what a failed script leaves.
    const text = (await this.host.workspace.readText(real).catch(() => undefined))?.text;
    if (text === undefined) return { path: real, mediaType };
    if (extension === '.svg' && /<svg[\s>]/.test(text)) return { path: real, mediaType, svg: text };
    throw unresolved(text.trim() ? 'The file holds text, not an image.' : 'The file is empty.');
  }

  private async readLines(real: string): Promise<string[]> {
    const { text } = await this.host.workspace.readText(real);
    return displayLines(this.host.redactor.redact(text).text);
  }
}

export function unresolved(cause: string): Refusal {
  return new Refusal('unresolved', cause);
}

/** A `Refusal` as a value. */
export function orRefusal<T>(attempt: Promise<T>): Promise<T | Refusal> {
  return attempt.catch((error: unknown) => {
    if (error instanceof Refusal) return error;
    throw error;
  });
}

export function describeLines({ from, to }: Lines): string {
  return from === to ? `${from}` : `${from}-${to}`;
}
