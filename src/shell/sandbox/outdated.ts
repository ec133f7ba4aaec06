// A tool's layer lasts, so it would go on hiding a program that the user has since upgraded, or a snapshot that they
// have since installed. The later of the two versions must count.
import path from 'node:path';
import { attempt } from '../../common/errors';
import type { Mounted, OverlayLayer, OverlayView } from '../../protocol/overlay';
import { removeTree } from '../../store/files';
import { tryListFolder, tryLstat } from '../../store/look';

/** Removes from the layer whatever hides a later version of the user's. No command may be using the layer. */
export async function dropOutdated(layer: OverlayLayer & OverlayView, mounted: Mounted): Promise<void> {
  const upper = path.join(layer.folder, 'upper');
  let names = outdated(upper, layer.root, '');
  while (names.length) {
    for (const name of names) attempt(() => removeTree(path.join(upper, name)));
    await mounted.renew();
    // A folder that a command removed and made again shows none of the user's files, so it goes as a whole.
    const stillHidden = names.filter((name) => !tryLstat(path.join(layer.here, name)));
    names = [...new Set(stillHidden.map((name) => path.dirname(name)))].filter((name) => name !== '.');
  }
}

/** Looks only at the names that both sides have. */
function outdated(upper: string, real: string, folder: string): string[] {
  const inLayer = new Set(tryListFolder(path.join(upper, folder)));
  const shared = inLayer.size ? tryListFolder(path.join(real, folder)).filter((name) => inLayer.has(name)) : [];
  return shared.flatMap((base) => {
    const name = path.join(folder, base);
    const [ours, theirs] = [upper, real].map((side) => tryLstat(path.join(side, name)));
    if (!ours || !theirs) return [];
    if (ours.isDirectory() && theirs.isDirectory()) return outdated(upper, real, name);
    return theirs.ctimeMs > ours.ctimeMs ? [name] : [];
  });
}
