import { GoalStatus, type Goal } from '../protocol/state';
import { outline, type Placed } from './tree';

/** In reading order. What was still to do under a dropped goal counts as dropped with it. */
export function goalTree(goals: readonly Goal[]): Placed<Goal>[] {
  return outline(goals).map(({ node, ancestors }) => {
    const dropped = isOpen(node) && ancestors.some(({ status }) => status === 'dropped');
    return { node: dropped ? { ...node, status: 'dropped' } : node, ancestors };
  });
}

export function isOpen({ status }: Goal): boolean {
  return status === 'open' || status === 'active';
}

/** The active goal, after those above it. */
export function activeBranch(tree: readonly Placed<Goal>[]): Goal[] {
  const active = tree.find(({ node }) => node.status === 'active');
  return active ? [...active.ancestors, active.node] : [];
}

export function summariseGoals(goals: readonly Goal[]): string {
  if (!goals.length) return 'There are no goals.';
  const tree = goalTree(goals);
  const counts = GoalStatus.options.map(
    (status) => `${tree.filter(({ node }) => node.status === status).length} ${status}`,
  );
  const branch = activeBranch(tree).map(({ id }) => id);
  return `Goals: ${counts.join(', ')}. Active branch: ${branch.join(' > ') || 'none'}.`;
}

export function describeGoals(goals: readonly Goal[]): string {
  const lines = goalTree(goals).map(
    ({ node, ancestors }) => `${'  '.repeat(ancestors.length)}${node.id} [${node.status}] ${node.title}`,
  );
  return [summariseGoals(goals), ...lines].join('\n');
}
