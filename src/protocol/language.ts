// The editor's language servers. They see the user's files with unsaved text, and never a staged change.

/** `path` is real and absolute. Lines and columns count from 0, columns in UTF-16 units. */
export interface Position {
  path: string;
  line: number;
  column: number;
}

export interface Diagnostic extends Position {
  severity: 'error' | 'warning';
  message: string;
  /** Who reports it, with its code: `ts(2322)`. */
  source: string;
}

export interface WorkspaceSymbol extends Position {
  name: string;
  kind: string;
  container: string;
}

export interface TextEdit {
  start: Omit<Position, 'path'>;
  end: Omit<Position, 'path'>;
  text: string;
}

/** `edits` are to be made in `text`, which is empty for a file that `Asking.readable` rules out. */
export interface FileEdits {
  path: string;
  text: string;
  edits: TextEdit[];
}

export interface Asking {
  signal: AbortSignal;
  /** Files to open first, since a server may not know them, or may not have noticed a write to them. */
  preload: readonly string[];
  /** Whether a file may be opened in the editor. */
  readable: (path: string) => boolean;
}

/** Each method throws a `Refusal` when no answer can be had. Results are unfiltered, and may lie anywhere. */
export interface LanguageServers {
  text(path: string): Promise<string>;
  /** Without `path`, all that the editor has now. With it, that file is checked first. */
  diagnostics(path: string | undefined, asking: Asking): Promise<Diagnostic[]>;
  locations(kind: 'definition' | 'typeDefinition' | 'references', at: Position, asking: Asking): Promise<Position[]>;
  /** Markdown. */
  hover(at: Position, asking: Asking): Promise<string[]>;
  /** A server knows only the projects of which a file is open, so the files `near` are opened first. */
  symbols(query: string, near: readonly string[], asking: Asking): Promise<WorkspaceSymbol[]>;
  /** Changes nothing. */
  rename(at: Position, name: string, asking: Asking): Promise<FileEdits[]>;
}
