// What the user made of a proposal's files, as the answer to its request.
import type { Allowance, Answer } from '../protocol/approval';
import type { FileReview } from '../protocol/edits';
import type { EditHost } from './apply';
import type { Outcome } from './draft';
import { reasonsOn, remarksOn } from './remarks';

type Needs = Pick<EditHost, 'snapshots' | 'redactor'>;

export function reviewsFrom({ snapshots, redactor }: Needs, outcomes: readonly Outcome[]): FileReview[] {
  return outcomes.map((outcome) => ({
    path: outcome.file.path,
    verdict: outcome.verdict,
    after: outcome.verdict === 'partly' ? snapshots.put(outcome.text ?? '') : undefined,
    remarks: remarksOn(outcome, redactor),
  }));
}

export function answerFrom(host: Needs, outcomes: readonly Outcome[], scope: Allowance['scope'] = 'once'): Answer {
  if (outcomes.some(({ verdict }) => verdict !== 'rejected'))
    return { kind: 'allow', scope, review: reviewsFrom(host, outcomes) };
  return { kind: 'reject', reason: reasonsOn(outcomes) || undefined };
}
