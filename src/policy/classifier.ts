import type { Classifier } from '../protocol/command';
import type { Environment } from '../protocol/environment';

const READERS = /^(ls|cat|pwd|echo|head|tail|wc|grep|true|sleep|git (status|diff|log))( [\w ./=-]*)?$/;

export function createClassifier(
  _environment: Pick<Environment, 'assets' | 'roots'>,
  _dialect?: 'powershell',
): Classifier {
  return {
    classify(command) {
      const known = READERS.test(command);
      const part = { words: command.split(' '), class: known ? 'read' : 'unknown', opaque: !known } as const;
      const reason = known ? 'The command only reads.' : 'The command is not understood.';
      return Promise.resolve({ class: part.class, reason, parts: [part], writesGit: false });
    },
  };
}
