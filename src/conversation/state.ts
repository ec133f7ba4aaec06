// Connects memory, goals and the report to a conversation's runtime.
import type { Extra } from '../context/sections';
import type { Host } from '../host/host';
import type { Logged } from '../protocol/events';
import type { Journal } from '../protocol/journal';
import type { StateSummary } from '../protocol/state-view';
import type { Tool } from '../protocol/tool';
import { spent } from '../runtime/budget';
import type { Limits } from '../runtime/runtime';
import { activeBranch, goalTree } from '../state/goals';
import { conversationMemory, scopeOf, tryList, workspaceMemory } from '../state/memory';
import { stateOf } from '../state/state';
import { editReport } from '../tools/state/edit-report';
import { finalizeReport } from '../tools/state/finalize-report';
import { setGoals } from '../tools/state/goals';
import { forget, remember } from '../tools/state/memory';
import { observe, type ObserveParts } from '../tools/state/observe';

/** They act on `journal`, whether its own model calls them or a delegate. */
export function stateTools(host: Host, journal: Journal, limits: () => Limits): Tool[] {
  const parts = { host, journal };
  const budget: ObserveParts['budget'] = () => ({ limits: limits(), used: spent(journal.events, Date.now()) });
  return [
    ...[remember, forget, setGoals, editReport, finalizeReport].map((make) => make(parts)),
    observe({ ...parts, shell: host.shell, staging: host.staging, budget }),
  ];
}

/**
 * Names what is stored, since a new conversation or a summarised one cannot know. It has no contents and no counts,
 * so it rarely changes, and it is absent while nothing is stored.
 */
export function stateSections(host: Host, journal: Journal): Extra[] {
  const { memory, goals, report } = stateOf(journal.events);
  const stored = Object.entries({
    'workspace memory': tryList(workspaceMemory(host)).entries,
    'conversation memory': memory,
    goals,
    'a report': report.blocks,
  }).flatMap(([name, items]) => (items.length ? name : []));
  const text = `Stored outside this history: ${stored.join(', ')}.`;
  return stored.length ? [{ id: 'state', source: 'What is stored', text }] : [];
}

export function summariseState(events?: readonly Logged[]): StateSummary {
  const { goals, memory, report } = stateOf(events);
  const tree = goalTree(goals);
  const branch = activeBranch(tree).map(({ id }) => id);
  return {
    goals: tree.map(({ node: { id, title, status }, ancestors }) => ({
      ...{ id, title, status },
      depth: ancestors.length,
      onBranch: branch.includes(id),
    })),
    memory: memory.length,
    blocks: report.blocks.length,
  };
}

/**
 * The user's edit of an entry or, without `text`, their deletion of it. The model of `journal` is told that it
 * happened, since its history may hold the old text. False when the entry is gone.
 */
export async function reviseMemory(
  host: Pick<Host, 'home' | 'roots' | 'redactor'>,
  journal: Journal | undefined,
  { id, text }: { id: string; text?: string },
): Promise<boolean> {
  await host.redactor.refresh();
  const release = journal?.hold();
  try {
    const memory = scopeOf(id) === 'workspace' ? workspaceMemory(host) : journal && conversationMemory(journal, 'user');
    const entry = memory?.list().find((other) => other.id === id);
    if (!memory || !entry) return false;
    memory.put(id, text === undefined ? undefined : { ...entry, text: host.redactor.redact(text).text });
    const told = `The user ${text === undefined ? 'deleted' : 'edited'} the memory entry ${id}.`;
    journal?.append({ type: 'notice', to: 'model', text: told });
    return true;
  } finally {
    release?.();
  }
}
