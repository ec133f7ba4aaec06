import { existsSync } from 'node:fs';
import type { Logged } from '../protocol/events';
import type { Guard, Pin } from '../protocol/pins';
import { Refusal } from '../protocol/results';
import type { Section } from '../protocol/shaping';
import type { Root } from '../protocol/workspace';
import { resolvePath } from '../workspace/paths';
import { firstLine } from './entry';

export function takePin(pins: Map<string, Pin>, event: Logged): void {
  if (event.type === 'unpinned') pins.delete(event.id);
  if (event.type !== 'pinned') return;
  const { id, text, file, guarded } = event;
  pins.set(id, { id, text, file, guarded });
}

export function pinsOf(events: readonly Logged[]): Pin[] {
  const pins = new Map<string, Pin>();
  for (const event of events) takePin(pins, event);
  return [...pins.values()];
}

export function guardsOf(pins: Iterable<Pin>): Guard[] {
  return [...pins].flatMap(({ text, guarded = [] }) => guarded.map((path) => ({ path, pin: text })));
}

/** Another conversation's pins, for a delegate. A pinned file is only named: the delegate can read it. */
export function pinsAsExtras(events: readonly Logged[]): Pick<Section, 'id' | 'source' | 'text'>[] {
  return pinsOf(events).map(({ id, text, file, guarded }) => ({
    id: `pin-${id}`,
    source: `Pin: ${firstLine(text, 70)}`,
    text: `Pinned by the user: ${file ? 'the file ' : ''}${text}${guarded ? '\n(The host refuses any change to what it names.)' : ''}`,
  }));
}

/** The files and folders of the workspace that a pin names, and so could make read-only. */
export function pathsIn({ text, file }: Pin, roots: readonly [Root, ...Root[]]): string[] {
  if (file) return [file];
  const quoted = [...text.matchAll(/["`“]([^"`”\n]+)["`”]/g)].flatMap((match) => match[1] ?? []);
  const bare = [...text.split(/[\s"'`()，。、；：]+/), ...(text.match(/[\w@./-]+/g) ?? [])];
  // A bare word counts only with a slash or a dot in it: "test" and "docs" are ordinary words too.
  const names = [...quoted, ...bare.map((word) => word.replace(/[.,;:!?]+$/, '')).filter((word) => /[/.]/.test(word))];
  const paths = names.slice(0, 200).flatMap((name) => {
    const plain = name.replace(/^@/, '').replace(/\/\*+$/, '');
    if (!/[^./]/.test(plain)) return [];
    return roots.flatMap((root) => {
      try {
        const path = resolvePath([root, ...roots], plain);
        return existsSync(path) ? [path] : [];
      } catch (error) {
        if (error instanceof Refusal) return [];
        throw error;
      }
    });
  });
  return [...new Set(paths)];
}
