/** One folder of the workspace. `path` is real and absolute. */
export interface Root {
  name: string;
  path: string;
}

export interface TextFile {
  /** Without a BOM, and with its line endings as they are. */
  text: string;
  /** The text is the saved file's together with the unsaved changes in an editor. */
  unsaved: boolean;
  /** Why those two cannot be merged, as sentences. The text then has the editor's lines, and cannot be written. */
  conflict?: string;
}

export interface Entry {
  name: string;
  kind: 'file' | 'folder' | 'link' | 'other';
}

/** One file's new text. Its encoding, BOM, mode and hard links stay as they are. */
export interface FileWrite {
  path: string;
  /** The file moves here from this path. */
  from?: string;
  /** The text that the file must still have, as `readText` gives it. Absent, it must not exist. */
  before?: string;
  /** Written with exactly these line endings. Absent, the file is deleted. */
  after?: string;
}

/** An error or warning of the editor's. `line` counts from 1. */
export interface Problem {
  path: string;
  line: number;
  severity: 'error' | 'warning';
  message: string;
}

/** What a walk of the disk must see in place of what is there. */
export interface StandIns {
  /** For each path, the file that holds its content. */
  files: ReadonlyMap<string, string>;
  /** The disk's file at this path does not count. */
  covers(path: string): boolean;
}

/** The folder that commands have as their temporary one. It is made when first needed. */
export interface ScratchFolder {
  /** Its real path, once it has been made. */
  made(): string | undefined;
  make(): string;
}

/** The scratch folder under the names that commands know it by: its real path and, on Linux, `/tmp`. */
export interface ScratchPlace {
  holds: (path: string) => boolean;
  /** Follows the links in a path that it holds. Throws a `Refusal` for one that leads out. */
  resolve(path: string): string;
  /** Where this process finds a path that it holds. */
  onDisk(path: string): string;
}

/** How tools reach files. Every path is real and absolute, as `resolvePath` returns it. */
export interface Workspace {
  /** `undefined` when nothing is there. */
  kind(path: string): Promise<Entry['kind'] | undefined>;
  list(folder: string): Promise<Entry[]>;
  /** Throws a `Refusal` for a missing, binary or huge file. */
  readText(path: string): Promise<TextFile>;
  /** The saved content of an image or a PDF. Throws a `Refusal` for a missing or huge file. */
  readBytes(path: string): Promise<Buffer>;
  /** The text of each buffer that has unsaved changes, as the editor shows it. */
  unsaved(): ReadonlyMap<string, string>;
  /** The encoding that the editor or `files.encoding` gives this file, under VS Code's name for it. */
  encoding(path: string): Promise<string | undefined>;
  /** Throws a `Refusal` unless all of these writes can be made. Changes nothing. */
  check(writes: readonly FileWrite[]): Promise<void>;
  /** Notes the problems that there are now. The function gives those that have appeared since in these files. */
  watchProblems?(paths: readonly string[]): () => Promise<Problem[]>;
  /** For a notebook with unsaved changes in an editor, a function that saves it. */
  notebookSaver?(path: string): (() => Promise<unknown>) | undefined;
  /** These two are for files that are not those of the disk, and give `undefined` while they are. */
  standIns?(tops: readonly string[], ignoredToo?: boolean): Promise<StandIns | undefined>;
  realPath?(path: string): string | undefined;
  /** Present where the other methods take paths in the scratch folder too. Such a path must not be opened directly. */
  scratch?: ScratchPlace;
}

/** The user's own files, as opposed to a staging layer over them. Only the writer calls these two, in an editor. */
export interface UserFiles extends Workspace {
  /** Takes an unsaved buffer from the text `before` to `after`, and saves it. Save actions may alter the text further. */
  saveBuffer?(path: string, before: string, after: string): Promise<void>;
  /** These paths have changed on the disk. Resolves once the editor shows that. */
  written?(paths: readonly string[]): Promise<void>;
}
