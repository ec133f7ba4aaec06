// How a command runs while changes are staged: in the overlay, or else on the user's files after applying the changes.
import { Refusal } from '../common/errors';
import { listNames, plural } from '../common/text';
import type { CommandRisk } from '../protocol/command';
import type { Effect } from '../protocol/effects';
import type { OverlayView } from '../protocol/overlay';
import type { JobHandle } from '../protocol/tool';
import type { HostStage } from '../staging/stage';

/** The conversation's stage, while it is staged. */
export type CommandStaging = () => HostStage | undefined;

type Action<T> = (views?: readonly OverlayView[], follow?: (job: JobHandle) => void) => Promise<T>;

export interface Route {
  risk: CommandRisk;
  overlay: boolean;
  effects: Effect[];
  /** The names of what is applied first. */
  applies?: string[];
  before?: () => Promise<void>;
  run<T>(action: Action<T>): Promise<T>;
}

export async function routeOf(
  stage: HostStage | undefined,
  callId: string,
  { risk, sandboxed, background }: { risk: CommandRisk; sandboxed: boolean; background: boolean },
): Promise<Route> {
  const direct: Route = { risk, overlay: false, effects: [], run: (action) => action() };
  if (!stage) return direct;
  if (risk.writesGit) {
    throw new Refusal('staged_git', 'Git writes are refused in staged mode, where .git stays as it is. Nothing ran.');
  }
  if (sandboxed && (await stage.overlay()).available) {
    const { sync } = await stage.load();
    const passing = risk.class === 'read' && !background;
    // A remembered answer names the script in the user's files, and the staged one may be another.
    const parts = risk.parts.map((part) => (part.script && stage.pending() ? { ...part, opaque: true } : part));
    return {
      risk: { ...risk, parts },
      overlay: true,
      effects: [],
      run: (action) => (passing && !sync.differs() ? action() : sync.command(callId, action)),
    };
  }

  const { files, outputs } = await stage.changes();
  const applies = [...files, ...outputs].map(({ name }) => name);
  const reason = `The command cannot see staged files, so ${plural(applies.length, 'staged change')} must first be applied to your files: ${listNames(applies)}.`;
  return {
    ...direct,
    ...(applies.length > 0 && { applies, effects: [{ kind: 'consent', reason }] }),
    async before() {
      const now = await stage.changes();
      const stale = (names: string[], why: string): Refusal =>
        new Refusal(
          'staged_pending',
          `The command did not run, since it would miss the staged changes to ${listNames(names)}. ${why}`,
        );
      const held = now.files.filter(({ name, conflict, caution }) => conflict ?? caution ?? !applies.includes(name));
      if (held.length)
        throw stale(
          held.map(({ name }) => name),
          'The user has yet to review them.',
        );
      if (!now.files.length && !now.outputs.length) return;
      const { left } = await stage.accept();
      if (left[0])
        throw stale(
          left.map(({ name }) => name),
          left[0].reason,
        );
    },
  };
}
