import { plural } from '../common/text';
import { changesOf, lastChangedTurn, type CallChanges } from '../undo/history';
import { recoverOpenCalls } from '../undo/open-calls';
import { planRedo, planUndo, type Step } from '../undo/plan';
import { restore, shortfalls, unheld, type Restored } from '../undo/restore';
import { openSnapshots } from '../versions/snapshots';
import { diskWorkspace } from '../workspace/disk';
import { EXIT, positiveInteger, type Command } from './command';
import { conversationOf, warnOfDamage } from './conversation';
import { printStaleReceipts } from './receipts';
import { plain } from './terminal';

export const undoCommand: Command = {
  usage: 'undo [ID|last] [--turn N] [--dry-run] [--force] [--redo]',
  summary: "Undoes the last turn's file changes, and keeps your later edits.",
  own: {
    turn: { type: 'string' },
    'dry-run': { type: 'boolean' },
    force: { type: 'boolean' },
    redo: { type: 'boolean' },
  },
  async run(invocation) {
    const { own, environment } = invocation;
    const wanted = positiveInteger('turn', typeof own.turn === 'string' ? own.turn : undefined);
    const log = conversationOf('undo', invocation);
    warnOfDamage(log);
    const release = own['dry-run'] ? undefined : log.hold();
    try {
      const files = { ...environment, workspace: diskWorkspace(environment), snapshots: openSnapshots(environment) };
      if (release) recoverOpenCalls(files, log);
      const verb = own.redo ? 'redo' : 'undo';
      const turn = wanted ?? (own.redo ? lastUndone : lastChangedTurn)(changesOf(log.events));
      const plan = await (own.redo ? planRedo : planUndo)(files, changesOf(log.events, { turn: turn ?? 0 }));
      if (turn === undefined || !plan.calls.length) {
        console.log(`Nothing to ${verb} in ${wanted ? `turn ${wanted} of ` : ''}conversation ${log.id}.`);
        return EXIT.completed;
      }
      const picked = own.force ? (): boolean => true : unheld;
      const held = plan.steps.filter((step) => !picked(step));
      const { done, left }: Restored = release
        ? await restore(files, log, plan, picked)
        : {
            done: plan.steps.filter(picked),
            left: [...plan.blocked, ...held.map((step) => ({ ...step, reason: step.held?.reason ?? '' }))],
          };
      const did = release ? { undo: 'Undid', redo: 'Redid' }[verb] : `Would ${verb}`;
      console.log(`${did} ${plural(done.length, 'file')} of turn ${turn}${done.length ? ':' : '.'}`);
      for (const line of [...done.map(describe), ...shortfalls(plan, left)]) console.log(plain(line));
      if (held.length) {
        const again = `belay undo ${log.id} --turn ${turn}${own.redo ? ' --redo' : ''} --force`;
        console.log(`To ${verb} ${held.length === 1 ? 'that file' : 'those files'} too: ${again}`);
      }
      if (release) await printStaleReceipts(invocation, log);
      return left.some((file) => file.held?.kind !== 'uncertain') ? EXIT.failed : EXIT.completed;
    } finally {
      release?.();
    }
  },
};

function lastUndone(calls: readonly CallChanges[]): number | undefined {
  const at = (call: CallChanges): number => call.undoneBy.at(-1)?.seq ?? 0;
  return calls.filter(at).sort((a, b) => at(b) - at(a))[0]?.turn;
}

function describe({ name, after, merged }: Step): string {
  return `  ${after ? 'restored' : 'removed '} ${name}${merged ? ' (later edits kept)' : ''}`;
}
