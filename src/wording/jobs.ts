import type { Logged } from '../protocol/events';
import type { JobEnding } from '../protocol/jobs';

/** How a job ended, as a sentence for the user and for the model. */
export function describeEnding(ending: JobEnding): string {
  switch (ending.kind) {
    case 'exited':
      return `Exit code ${ending.code}.`;
    case 'unstarted':
      return `The command did not run: ${ending.cause}.`;
    case 'finished':
      return 'The processes that it left running have ended, with exit codes that Belay cannot see.';
    case 'lost':
      return 'Belay ended unexpectedly, and the command with it.';
    case 'left-behind':
      return 'It stayed with the conversation that this one was forked from.';
    case 'stopped':
      return {
        user: 'The user stopped the command.',
        model: 'The job was stopped.',
        deadline: 'The job passed its time limit and was stopped.',
        shutdown: 'Belay closed and stopped the command.',
      }[ending.by];
  }
}

export function describeJobEnd({ job, name, ending }: Pick<Logged<'job_ended'>, 'job' | 'name' | 'ending'>): string {
  if (ending.kind === 'left-behind') return `Job ${job} (${name}) is out of reach. ${describeEnding(ending)}`;
  return `Job ${job} (${name}) has ended. ${describeEnding(ending)}`;
}

/** As a stopwatch shows it: `0:07`, `12:34` or `1:02:03`. */
export function describeDuration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const two = (count: number): string => String(count).padStart(2, '0');
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(seconds % 60)}`;
}
