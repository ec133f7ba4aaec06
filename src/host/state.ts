// Connects memory, goals and the report to a conversation's runtime.
import type { Extra } from '../context/sections';
import type { Journal } from '../protocol/journal';
import type { Tool } from '../protocol/tool';
import { spent } from '../runtime/budget';
import type { Limits } from '../runtime/runtime';
import { tryList, workspaceMemory } from '../state/memory';
import { stateOf } from '../state/state';
import { editReport } from '../tools/state/edit-report';
import { finalizeReport } from '../tools/state/finalize-report';
import { setGoals } from '../tools/state/goals';
import { forget, remember } from '../tools/state/memory';
import { observe } from '../tools/state/observe';
import type { Host } from './host';

/** They act on `journal`, whether its own model calls them or a delegate. */
export function stateTools(host: Host, journal: Journal, limits: () => Limits): Tool[] {
  const parts = { host, journal };
  const budget = () => ({ limits: limits(), used: spent(journal.events, Date.now()) });
  return [
    ...[remember, forget, setGoals, editReport, finalizeReport].map((make) => make(parts)),
    observe({ ...parts, shell: host.shell, budget }),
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
