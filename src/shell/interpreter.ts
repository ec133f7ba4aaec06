import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { Refusal } from '../common/errors';
import type { Launch } from './process-tree';
import { findProgram, searchPath, type Variables } from './variables';

/** Always bash or PowerShell, whatever the user's own shell is, since the classifier judged the command as that. */
export function interpreter(command: string, env: Variables): Pick<Launch, 'file' | 'args'> {
  if (process.platform === 'win32') {
    const script = `[Console]::OutputEncoding = [Text.Encoding]::UTF8\n${command}\nif (-not $?) { exit $(if ($LASTEXITCODE) { $LASTEXITCODE } else { 1 }) }`;
    const file = findProgram('pwsh.exe', searchPath(env)) ?? findProgram('powershell.exe', searchPath(env));
    if (!file) throw new Refusal('no_shell', 'Commands run in PowerShell, which is not on PATH.');
    return { file, args: ['-NoLogo', '-NoProfile', '-NonInteractive', '-Command', script] };
  }
  const file = findProgram('bash', ['/bin', '/usr/bin', ...searchPath(env)]);
  if (!file) throw new Refusal('no_shell', 'Commands run in bash, which is not installed.');
  // With a socket as its input, bash takes itself for a remote shell and would read ~/.bashrc.
  return { file, args: ['--norc', '-c', '--', command, 'bash'] };
}

/** Its name and version, for the model. */
export async function describeInterpreter(env: Variables): Promise<string> {
  try {
    const { file } = interpreter('', env);
    // PowerShell takes most of a second to start, and its two families have different names.
    if (process.platform === 'win32')
      return path.basename(file) === 'pwsh.exe' ? 'PowerShell 7' : 'Windows PowerShell 5.1';
    const { stdout } = await promisify(execFile)(file, ['--version'], { env: {}, timeout: 2000 });
    return `bash ${/\d+\.\d+/.exec(stdout)?.[0] ?? ''}`.trim();
  } catch {
    return process.platform === 'win32' ? 'PowerShell' : 'bash';
  }
}
