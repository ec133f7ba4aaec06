// A command reads from a pipe, so the line editing that a terminal's driver would do is done here.

export type Key = { kind: 'echo' | 'line'; text: string } | { kind: 'interrupt' } | { kind: 'end' };

// eslint-disable-next-line no-control-regex
const ESCAPES = /\x1b(\[[0-?]*[ -/]*[@-~]|O?.)?/g;
const RUB_OUT = '\b \b';

export class LineInput {
  private line: string[] = [];

  press(keys: string): Key[] {
    return Array.from(keys.replace(ESCAPES, '').replace(/\r\n?/g, '\n')).flatMap((key) => this.one(key));
  }

  private one(key: string): Key[] {
    switch (key) {
      case '\n':
        return [
          { kind: 'echo', text: '\n' },
          { kind: 'line', text: `${this.line.splice(0).join('')}\n` },
        ];
      case '\x03':
        this.line = [];
        return [{ kind: 'interrupt' }];
      case '\x04':
        return [this.line.length > 0 ? { kind: 'line', text: this.line.splice(0).join('') } : { kind: 'end' }];
      case '\x7f':
      case '\b':
        return this.line.pop() === undefined ? [] : [{ kind: 'echo', text: RUB_OUT }];
      case '\x15':
        return [{ kind: 'echo', text: RUB_OUT.repeat(this.line.splice(0).length) }];
      default:
        if (key < ' ' && key !== '\t') return [];
        this.line.push(key);
        return [{ kind: 'echo', text: key }];
    }
  }
}
