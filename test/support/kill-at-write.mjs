// Preloaded into the command line: ends it with SIGKILL after its change number KILL_AT_WRITE to the workspace.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

let left = Number(process.env.KILL_AT_WRITE);
const inWorkspace = (value) => typeof value === 'string' && value.startsWith(`${process.cwd()}/`);
for (const name of ['writeFileSync', 'unlinkSync', 'renameSync', 'mkdirSync', 'rmdirSync', 'symlinkSync']) {
  const original = fs[name];
  fs[name] = (...args) => {
    const result = original(...args);
    if (args.slice(0, 2).some(inWorkspace) && --left === 0) process.kill(process.pid, 'SIGKILL');
    return result;
  };
}
syncBuiltinESMExports();
