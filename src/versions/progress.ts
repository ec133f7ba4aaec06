// How far each write of a plan has got, one byte each. The file is made with the plan, so a later mark needs no room.
import { closeSync, openSync, readFileSync, statSync, writeSync } from 'node:fs';
import { writePrivate } from '../store/files';

const STATES = ['untouched', 'begun', 'made'] as const;
export type WriteState = (typeof STATES)[number];

export class Progress {
  private constructor(
    private readonly file: string,
    private readonly marks: Buffer,
    /** For a plan that a crash left, when it was last marked. */
    readonly stoppedAt = Infinity,
  ) {}

  /** Throws a `StorageError`. */
  static create(file: string, count: number): Progress {
    const marks = Buffer.alloc(count);
    writePrivate(file, marks);
    return new Progress(file, marks);
  }

  static read(file: string): Progress {
    const stats = statSync(file, { throwIfNoEntry: false });
    return new Progress(file, stats ? readFileSync(file) : Buffer.alloc(0), stats?.mtimeMs);
  }

  of(index: number): WriteState {
    return STATES[this.marks[index] ?? 0] ?? 'untouched';
  }

  mark(index: number, state: WriteState): void {
    this.marks[index] = STATES.indexOf(state);
    try {
      const descriptor = openSync(this.file, 'r+');
      try {
        writeSync(descriptor, this.marks, index, 1, index);
      } finally {
        closeSync(descriptor);
      }
    } catch {
      // A full copy-on-write disk refuses even this. The marks in memory still let this process take its writes back.
    }
  }
}
