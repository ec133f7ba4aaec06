/** One folder of the workspace. `path` is real and absolute. */
export interface Root {
  name: string;
  path: string;
}

export interface TextFile {
  /** Without a BOM, and with its line endings as they are. */
  text: string;
  /** The text is an editor's buffer that differs from the disk. */
  unsaved: boolean;
}

export interface Entry {
  name: string;
  kind: 'file' | 'folder' | 'link' | 'other';
}

/** How tools reach files. Every path is real and absolute, as `resolvePath` returns it. */
export interface Workspace {
  /** `undefined` when nothing is there. */
  kind(path: string): Promise<Entry['kind'] | undefined>;
  list(folder: string): Promise<Entry[]>;
  /** Throws a `Refusal` for a missing, binary or huge file. */
  readText(path: string): Promise<TextFile>;
  /** The text of each buffer that differs from the disk. */
  unsaved(): ReadonlyMap<string, string>;
}
