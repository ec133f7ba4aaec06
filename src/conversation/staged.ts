// The host as one conversation sees it: while that is staged, its files are those of the staging layer.
import { standing } from '../common/events';
import type { Host } from '../host/host';
import type { Mode } from '../protocol/decision';
import type { Effect } from '../protocol/effects';
import type { Journal } from '../protocol/journal';
import type { Workspace } from '../protocol/workspace';
import type { HostStage } from '../staging/staging';
import type { CommandStaging } from '../tools/staged-command';

const REAL = 'MCP tools, language tools and commands outside the sandbox see the files without staged changes.';
const LEAD = "Staged mode is on: changes go to a staging layer, and reach the user's files once the user accepts them.";
const NOTICES = {
  overlay: `${LEAD} Reading, searching and commands see the staged files at their usual paths. Git writes are refused. ${REAL}`,
  plain: `${LEAD} Reading and searching see them. Commands here cannot, so a command first waits for the user to accept all that is staged. Git writes are refused. ${REAL}`,
  off: "Staged mode is off: changes now go to the user's files.",
};
const HELD = 'Changes are still staged, so Belay stays in staged mode until you accept or discard them.';

export interface Staged {
  host: Host & { commandStaging: CommandStaging };
  mode: () => Mode;
  /** Brings the layer up to date, and tells the model when staging begins or ends. */
  beforeStep: () => Promise<void>;
}

export function stagedHost(host: Host, journal: Journal, wanted: () => Mode): Staged {
  const chosen = (): Mode => (host.trusted() ? wanted() : 'read-only');
  const stage = host.staging.of(journal);
  /** An edit ends where it was allowed to, whatever becomes of the mode while it runs. */
  let latched: boolean | undefined;
  const active = (): boolean => latched ?? (chosen() === 'staged' || stage.pending());
  const mode = (): Mode => (chosen() !== 'read-only' && active() ? 'staged' : chosen());
  const workspace = switching(host.workspace, stage, active);
  const inOverlay = (effect: Effect): boolean => effect.kind === 'command' && effect.staged === true;
  let told: string | undefined;
  let held = false;

  async function beforeStep(): Promise<void> {
    if (chosen() === 'staged' || stage.exists()) await (await stage.engine()).core.read(() => undefined);
    const known: string[] = Object.values(NOTICES);
    told ??=
      standing(journal.events)
        .flatMap((event) => (event.type === 'notice' && known.includes(event.text) ? event.text : []))
        .at(-1) ?? NOTICES.off;
    // In read-only mode nothing is changed, staged or not.
    if (chosen() === 'read-only') return;
    const text = !active() ? NOTICES.off : (await stage.overlay()).available ? NOTICES.overlay : NOTICES.plain;
    if (text !== told) journal.append({ type: 'notice', to: 'model', text: (told = text) });
    const holds = mode() !== chosen();
    if (holds && !held) journal.append({ type: 'notice', to: 'user', text: HELD });
    held = holds;
  }
  // A rewind may take back what the model was told.
  journal.subscribe(({ type }) => {
    if (type === 'rewound') told = undefined;
  });

  return {
    mode,
    beforeStep,
    host: {
      ...host,
      workspace,
      commandStaging: () => (active() ? stage : undefined),
      repoMap: { ...host.repoMap, map: (request) => host.repoMap.map({ ...request, workspace }) },
      checkpoints: {
        ...host.checkpoints,
        gaps: (effects) => host.checkpoints.gaps(effects.filter((effect) => !inOverlay(effect))),
        async around(call, effects, action) {
          const edits = effects.some(({ kind }) => kind === 'edit');
          const staged = active();
          const real = effects.filter((effect) => !inOverlay(effect) && !(staged && effect.kind === 'edit'));
          if (edits) latched = staged;
          try {
            return await host.checkpoints.around(call, real, action);
          } finally {
            if (edits) latched = undefined;
          }
        },
      },
    },
  };
}

/** The files as the conversation's tools read them. It is `host` itself while nothing is staged. */
export async function withStagedFiles(host: Host, journal?: Journal): Promise<Host> {
  const stage = journal && host.staging.of(journal);
  if (!stage?.pending()) return host;
  const { core, workspace } = await stage.engine();
  // Takes in what the user has changed since the last step.
  await core.read(() => undefined);
  return { ...host, workspace };
}

function switching(real: Workspace, stage: HostStage, active: () => boolean): Workspace {
  const now = async (): Promise<Workspace> => (active() ? (await stage.engine()).workspace : real);
  const loaded = (): Workspace => (active() ? stage.loaded()?.workspace : undefined) ?? real;
  return {
    ...real,
    kind: async (path) => (await now()).kind(path),
    list: async (folder) => (await now()).list(folder),
    readText: async (path) => (await now()).readText(path),
    check: async (writes) => (await now()).check(writes),
    write: async (writes) => (await now()).write(writes),
    standIns: async (tops) => (await now()).standIns?.(tops),
    unsaved: () => loaded().unsaved(),
    realPath: (path) => loaded().realPath?.(path),
    watchProblems: (paths) => loaded().watchProblems?.(paths) ?? (() => Promise.resolve([])),
  };
}
