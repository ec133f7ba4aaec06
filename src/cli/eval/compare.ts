import { summarise, type Conditions, type Run, type RunSummary, type TaskResult } from './report';
import { signTest } from './statistics';

export interface RunComparison {
  /** Over the tasks that both runs took in the same revision. */
  before: { conditions: Conditions; summary: RunSummary };
  after: { conditions: Conditions; summary: RunSummary };
  gained: string[];
  lost: string[];
  pValue: number;
  /** In one run only, or changed between the two. */
  leftOut: string[];
}

export function compare(before: Run, after: Run): RunComparison {
  const shared = (run: Run, other: Run): TaskResult[] => {
    const revisions = new Map(other.tasks.map(({ name, revision }) => [name, revision]));
    return run.tasks.filter(({ name, revision }) => revisions.get(name) === revision);
  };
  const [old, fresh] = [shared(before, after), shared(after, before)];
  const gained = without(solvedIn(fresh), solvedIn(old));
  const lost = without(solvedIn(old), solvedIn(fresh));
  const all = [before, after].flatMap(({ tasks, notRun }) => [...namesOf(tasks), ...notRun]);
  return {
    before: { conditions: before.conditions, summary: summarise(old) },
    after: { conditions: after.conditions, summary: summarise(fresh) },
    gained,
    lost,
    pValue: signTest(gained.length, lost.length),
    leftOut: without(all, namesOf(old)),
  };
}

function namesOf(results: readonly TaskResult[]): string[] {
  return results.map(({ name }) => name);
}

function solvedIn(results: readonly TaskResult[]): string[] {
  return namesOf(results.filter(({ verdict }) => verdict === 'solved'));
}

function without(names: readonly string[], others: readonly string[]): string[] {
  return [...new Set(names)].filter((name) => !others.includes(name)).sort();
}
