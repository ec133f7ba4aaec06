import type { Environment } from './environment';
import type { Redactor } from './policy';
import type { Workspace } from './workspace';

/** What it takes to show the model a file: the files as its conversation sees them, the deny rules and the redactor. */
export interface VisibleFiles extends Pick<Environment, 'roots'> {
  workspace: Workspace;
  redactor: Redactor;
  /** Why the user's rules deny reading this path, if they do. */
  hidden: (path: string) => string | undefined;
}
