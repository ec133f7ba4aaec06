// The tree that goals and report blocks share.
import { unchanged } from '../common/errors';
import type { TreeChange, TreeNode } from '../protocol/state';

export interface Placed<Node> {
  node: Node;
  /** From the top down. */
  ancestors: Node[];
}

/** In reading order. A node that no path from the top reaches is left out. */
export function outline<Node extends TreeNode>(nodes: readonly Node[]): Placed<Node>[] {
  const children = new Map<string | undefined, Node[]>();
  for (const node of nodes) children.set(node.parent, [...(children.get(node.parent) ?? []), node]);
  const under = (ancestors: Node[]): Placed<Node>[] =>
    (children.get(ancestors.at(-1)?.id) ?? []).flatMap((node) => [{ node, ancestors }, ...under([...ancestors, node])]);
  return under([]);
}

export function applyChange<Node extends TreeNode>(nodes: readonly Node[], { set, removed }: TreeChange<Node>): Node[] {
  const stays = ({ node, ancestors }: Placed<Node>): boolean =>
    ![node, ...ancestors].some(({ id }) => removed.includes(id));
  const next = removed.length
    ? outline(nodes)
        .filter(stays)
        .map(({ node }) => node)
    : [...nodes];
  for (const { node, before } of set) {
    const index = next.findIndex(({ id }) => id === node.id);
    if (index >= 0 && before === undefined && next[index]?.parent === node.parent) {
      next[index] = node;
      continue;
    }
    if (index >= 0) next.splice(index, 1);
    const place = next.findIndex(({ id }) => id === before);
    next.splice(place < 0 ? next.length : place, 0, node);
  }
  return next;
}

export interface Shape {
  /** What a node is called in a refusal. */
  noun: string;
  maxNodes: number;
  maxDepth: number;
}

/** What a model asks of one node. `parent: ''` is the top. */
export interface Patch {
  id: string;
  parent?: string;
  before?: string;
}

/** The change that `patches` ask for, and the tree after it. `make` gives a node's own fields. Throws a `Refusal`. */
export function planChange<Node extends TreeNode, Asked extends Patch>(
  { noun, maxNodes, maxDepth }: Shape,
  nodes: readonly Node[],
  { patches, removed }: { patches: readonly Asked[]; removed: string[] },
  make: (patch: Asked, earlier: Node | undefined) => Node,
): TreeChange<Node> & { after: Node[] } {
  const missing = removed.find((id) => !nodes.some((node) => node.id === id));
  if (missing !== undefined) throw unchanged('unknown_id', `There is no ${noun} "${missing}".`);
  let after = applyChange(nodes, { set: [], removed });
  const set = patches.map((patch) => {
    const find = (id: string | undefined): Node | undefined => after.find((node) => node.id === id);
    const [earlier, sibling] = [find(patch.id), find(patch.before)];
    const parent = (patch.parent ?? (sibling ?? earlier)?.parent) || undefined;
    if (patch.before !== undefined && (!sibling || sibling === earlier || sibling.parent !== parent)) {
      throw unchanged('unknown_id', `"${patch.id}" has no sibling "${patch.before}" to stand before.`);
    }
    const step = { node: { ...make(patch, earlier), parent }, before: patch.before };
    after = applyChange(after, { set: [step], removed: [] });
    return step;
  });

  if (after.length > maxNodes) throw unchanged('too_large', `There can be ${maxNodes} ${noun}s at most.`);
  const orphan = after.find(({ parent }) => parent !== undefined && !after.some(({ id }) => id === parent));
  if (orphan) throw unchanged('unknown_id', `The parent of "${orphan.id}", "${orphan.parent}", is no ${noun}.`);
  const depths = new Map(outline(after).map(({ node, ancestors }) => [node, ancestors.length + 1]));
  for (const node of after) {
    const depth = depths.get(node);
    if (depth === undefined) throw unchanged('invalid_arguments', `The parents of "${node.id}" form a loop.`);
    if (depth > maxDepth) throw unchanged('too_large', `"${node.id}" would be more than ${maxDepth} levels deep.`);
  }
  return { set, removed, after };
}
