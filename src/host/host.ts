import { openRepoMap } from '../context/repo-map/repo-map';
import { openCheckpoints } from '../edits/checkpoints/checkpoints';
import { openSnapshots } from '../edits/snapshots';
import { openMcp } from '../mcp/servers';
import { createClassifier } from '../policy/classifier';
import { openGrants } from '../policy/grants';
import { deniedPaths, readDenial } from '../policy/path-rules';
import { createRedactor } from '../policy/redactor';
import type { Checkpoints } from '../protocol/checkpoints';
import type { Classifier } from '../protocol/command';
import type { Environment } from '../protocol/environment';
import type { Redactor } from '../protocol/policy';
import type { Workspace } from '../protocol/workspace';
import { openShell } from '../shell/shell';

type McpAccess = Parameters<typeof openMcp>[0]['access'];

/** What the conversations of one window, or one run of the command line, share. */
export interface Host extends Environment {
  workspace: Workspace;
  /** Why the user's rules keep this real path from the model, if they do. */
  hidden: (path: string) => string | undefined;
  snapshots: ReturnType<typeof openSnapshots>;
  redactor: Redactor;
  classifier: Classifier;
  grants: ReturnType<typeof openGrants>;
  shell: ReturnType<typeof openShell>;
  checkpoints: ReturnType<typeof openCheckpoints> & Checkpoints;
  repoMap: ReturnType<typeof openRepoMap>;
  mcp: ReturnType<typeof openMcp>;
  /** Ends every process and worker that the host started. */
  close(): Promise<void>;
}

/** Cheap: each part does its heavy work when first needed, or in the background. */
export function openHost(environment: Environment, front: { workspace: Workspace; mcpAccess: McpAccess }): Host {
  const base = { ...environment, workspace: front.workspace, hidden: readDenial(environment) };
  const snapshots = openSnapshots(base);
  const redactor = createRedactor(base);
  const confined = { ...base, hiddenPaths: () => deniedPaths(base) };
  const shell = openShell(confined);
  const watched = { ...base, snapshots, shell };
  const checkpoints = openCheckpoints(watched);
  const mapped = { ...base, redactor };
  const repoMap = openRepoMap(mapped);
  const mcp = openMcp({ ...base, shell, redactor, access: front.mcpAccess });
  return {
    ...base,
    snapshots,
    redactor,
    classifier: createClassifier(base),
    grants: openGrants(base),
    shell,
    checkpoints,
    repoMap,
    mcp,
    async close() {
      await Promise.allSettled([mcp, shell, checkpoints, repoMap].map((part) => part.close()));
    },
  };
}
