// Preloaded into the command line: ends it with SIGKILL as soon as event number KILL_AT_EVENT is written.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

const write = fs.writeFileSync;
const mark = `","seq":${process.env.KILL_AT_EVENT},`;
fs.writeFileSync = (target, content, ...rest) => {
  write(target, content, ...rest);
  if (typeof target === 'number' && content.toString().slice(0, 100).includes(mark))
    process.kill(process.pid, 'SIGKILL');
};
syncBuiltinESMExports();
