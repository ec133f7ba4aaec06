import { openRepoMap, type RepoMap } from '../context/repo-map/repo-map';
import type { McpAccess } from '../mcp/access';
import { openMcp, type McpServers } from '../mcp/servers';
import { createClassifier } from '../policy/classifier';
import { openGrants, type Grants } from '../policy/grants';
import { deniedPaths, readDenial } from '../policy/path-rules';
import { powerOf } from '../policy/protected';
import { createRedactor } from '../policy/redactor';
import type { Receipts } from '../protocol/checkpoints';
import type { Classifier } from '../protocol/command';
import type { Environment } from '../protocol/environment';
import type { LanguageServers } from '../protocol/language';
import type { Redactor } from '../protocol/policy';
import type { Workspace } from '../protocol/workspace';
import type { UserEnvironment } from '../shell/login-shell';
import { openShell, type Shell } from '../shell/shell';
import { openSkills, type Skills } from '../skills/skills';
import { openStaging, type HostStaging } from '../staging/staging';
import { openCheckpoints, type WorkspaceCheckpoints } from '../undo/checkpoints';
import { openSnapshots, type Snapshots } from '../versions/snapshots';
import { openReceipts } from './receipts';

/** What the conversations of one window, or one run of the command line, share. */
export interface Host extends Environment {
  workspace: Workspace;
  /** Why the user's rules keep this real path from the model, if they do. */
  hidden: (path: string) => string | undefined;
  pluginFiles: Skills['pluginFiles'];
  snapshots: Snapshots;
  redactor: Redactor;
  classifier: Classifier;
  grants: Grants;
  shell: Shell;
  checkpoints: WorkspaceCheckpoints;
  receipts: Receipts;
  staging: HostStaging;
  repoMap: RepoMap;
  mcp: McpServers;
  skills: Skills;
  /** Only the editor has them. */
  language?: LanguageServers;
  /** Ends every process and worker that the host started. */
  close(): Promise<void>;
}

/** The parts that differ between front ends. */
export interface HostParts {
  workspace: Workspace;
  mcpAccess: McpAccess;
  language?: LanguageServers;
  /** Real paths that commands may not read, beside those of the user's rules. */
  secluded?: readonly string[];
  userEnvironment?: () => Promise<UserEnvironment>;
}

/** Cheap: each part does its heavy work when first needed, or in the background. */
export function openHost(
  environment: Environment,
  { workspace, mcpAccess, language, secluded = [], userEnvironment }: HostParts,
): Host {
  const place = { ...environment, workspace, hidden: readDenial(environment) };
  const skills = openSkills(place);
  const base = { ...place, pluginFiles: skills.pluginFiles };
  const snapshots = openSnapshots(base);
  const redactor = createRedactor(base);
  const hiddenPaths = async (): Promise<string[]> => [...(await deniedPaths(base)), ...secluded];
  const shell = openShell({ ...base, hiddenPaths, shownPaths: skills.outside, userEnvironment });
  const checkpoints = openCheckpoints({ ...base, snapshots, shell });
  const classifier = createClassifier(base);
  const staging = openStaging({
    ...base,
    snapshots,
    redactor,
    power: (path) => powerOf(base, path),
    overlay: (layers) => shell.overlay(layers),
    decided: (journal) => receipts.judge(journal),
  });
  const receipts: Receipts = openReceipts({
    ...base,
    checkpoints,
    classifier,
    redactor,
    shell,
    staged: (journal) => staging.of(journal).hashes(),
  });
  const repoMap = openRepoMap({ ...base, redactor });
  const mcp = openMcp({ ...base, shell, redactor, access: mcpAccess, plugins: skills.plugins });
  return {
    ...base,
    snapshots,
    redactor,
    classifier,
    grants: openGrants(base),
    shell,
    checkpoints,
    receipts,
    staging,
    repoMap,
    mcp,
    skills,
    language,
    async close() {
      await Promise.allSettled([mcp.close(), shell.close(), repoMap.close()]);
      // Last, since they record what the jobs that have just been ended changed.
      await Promise.all([staging.close(), checkpoints.close()]);
    },
  };
}
