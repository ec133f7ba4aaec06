// A real model behind a real llama.cpp server on loopback. Run as a script, it serves until Ctrl+C.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const CACHE = path.join(os.homedir(), '.cache', 'belay');
const BUILD = '9222';
const REPOSITORY = process.env.BELAY_LIVE_MODEL ?? 'HuggingFaceTB/SmolLM2-1.7B-Instruct';
const NAME = path.basename(REPOSITORY);

const run = (...command: string[]) => execFileSync('nice', ['-n', '10', ...command], { stdio: ['ignore', 2, 2] });

function serverProgram() {
  const prefix = path.join(CACHE, `llama.cpp-${BUILD}`);
  const program = path.join(prefix, 'bin', 'llama-server');
  if (!fs.existsSync(program))
    run('micromamba', 'create', '-qy', '-p', prefix, '-c', 'conda-forge', `llama.cpp=${BUILD}=cpu*`);
  return program;
}

export function modelFile() {
  const file = path.join(CACHE, 'models', `${NAME}-Q8_0.gguf`);
  if (fs.existsSync(file)) return file;
  const python = path.join(CACHE, 'gguf-venv', 'bin', 'python');
  fs.mkdirSync(path.dirname(file), { recursive: true });
  run('python3', '-m', 'venv', path.join(CACHE, 'gguf-venv'));
  run(python, '-m', 'pip', 'install', '--quiet', 'gguf==0.19.0', 'huggingface_hub');
  run(python, path.join(import.meta.dirname, 'convert.py'), REPOSITORY, file);
  return file;
}

async function freePort() {
  const probe = net.createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

/** Installs llama.cpp and converts the model the first time. Answers are greedy, so that a run can be repeated. */
export async function startLlama({ window = 8192, port = 0, extra = [] } = {}) {
  const program = serverProgram();
  const options = {
    '--model': modelFile(),
    '--alias': NAME,
    '--host': '127.0.0.1',
    '--port': (port ||= await freePort()),
    '--ctx-size': window,
    '--parallel': 1,
    '--temp': 0,
    // The model was trained to call tools, but the template that it ships with has no place for them.
    '--chat-template-file': path.join(import.meta.dirname, 'smollm2-tools.jinja'),
  };
  const args = ['-n', '10', program, '--jinja', '--no-warmup', ...Object.entries(options).flat().map(String), ...extra];
  const server = spawn('nice', args, { stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  server.stderr.on('data', (chunk) => (log = (log + chunk).slice(-8000)));
  const exited = once(server, 'exit');
  const kill = () => server.kill('SIGKILL');
  process.once('exit', kill);
  const root = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${root}/health`).catch(() => undefined))?.ok) {
    if (server.exitCode !== null || server.signalCode) throw new Error(`llama-server ended:\n${log}`);
    await sleep(250);
  }
  return {
    url: `${root}/v1`,
    name: NAME,
    window,
    log: () => log,
    async stop() {
      kill();
      await exited;
    },
  };
}

if (process.argv[1] === import.meta.filename) {
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit());
  const { url, name } = await startLlama({ port: Number(process.argv[2] ?? 0), extra: process.argv.slice(3) });
  console.log(`--base-url ${url} --model ${name}`);
}
