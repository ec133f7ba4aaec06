// Checkpoints scan only the workspace. What the user lets git change in the rest of its repository is logged here.
import type { Journal } from '../protocol/journal';
import type { FileVersions } from '../versions/file-versions';
import { isFolder, netChanges, type Change, type Version } from '../versions/version';
import { displayPath, rootOf } from '../workspace/paths';
import { REASONS } from './coverage';
import { changeEvent, differenceOf } from './record';

/**
 * Call it before the writes are made, and its result afterwards. `source` holds what the path is about to become, and
 * is empty for a removal.
 */
export type LogOutside = (callId: string, writes: readonly { path: string; source: string }[]) => () => void;

export function outsideLog(versions: FileVersions, journal: Journal): LogOutside {
  const { roots } = versions;
  const isCopied = (version: Version | undefined): boolean =>
    !version || isFolder(version) || versions.isStored(version);
  return (callId, writes) => {
    const changes = netChanges(
      writes
        .filter(({ path }) => !rootOf(roots, path))
        .map(({ path, source }): Change => ({
          path,
          from: versions.saved(path),
          to: source ? versions.saved(source) : undefined,
        })),
    );
    const covered = ({ from, to }: Change): boolean => isCopied(from) && isCopied(to);
    const gaps = changes
      .filter((change) => !covered(change))
      .map(({ path }) => ({ name: displayPath(roots, path), reason: REASONS.large }));
    const event = changeEvent(roots, callId, differenceOf(changes.filter(covered)), { gaps });
    return () => {
      if (event) journal.append(event, { durable: true });
    };
  };
}
