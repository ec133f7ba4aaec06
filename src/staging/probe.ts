import { randomBytes } from 'node:crypto';
import { statSync, type Stats } from 'node:fs';
import path from 'node:path';
import { messageOf } from '../common/errors';
import type { OverlayStatus } from '../protocol/staging';
import { removeTree } from '../store/files';
import { workspaceHome } from '../store/home';
import { realPath, rootOf } from '../workspace/paths';
import type { StagingNeeds } from './needs';
import { overlayLayers } from './upper';

/** Finds out whether overlays work here, by mounting the workspace as a staged command would. */
export async function probeOverlay(needs: Pick<StagingNeeds, 'roots' | 'home' | 'overlay'>): Promise<OverlayStatus> {
  const without = (cause: string): OverlayStatus => ({
    available: false,
    reason: `Commands cannot see staged files here (${cause}), so you review before a command runs.`,
  });
  if (process.platform !== 'linux') return without('that takes Linux');
  const folder = path.join(workspaceHome(needs), `overlay-probe-${randomBytes(4).toString('hex')}`);
  try {
    if (rootOf(needs.roots, realPath(needs.home))) return without("Belay's own folder is in the workspace");
    // The sandbox knows one user and one group, and the overlay can copy the files of no other.
    const foreign = ({ uid, gid }: Stats): boolean => uid !== process.geteuid?.() || gid !== process.getegid?.();
    if (needs.roots.some((root) => foreign(statSync(root.path))))
      return without('the workspace belongs to another user or group');
    const mounted = await needs.overlay(overlayLayers(folder, needs.roots));
    await mounted.unmount();
    return { available: true };
  } catch (error) {
    return without(messageOf(error).trim().split('\n')[0]?.replace(/\.$/, '') ?? '');
  } finally {
    removeTree(folder);
  }
}
