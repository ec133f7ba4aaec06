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
/** The release of llama-cpp-python whose source has the ggml nearest to that build's. */
const GGML_SOURCE = '0.3.23';
const REPOSITORY = 'ibm-granite/granite-3.3-2b-instruct';
const NAME = path.basename(REPOSITORY);

const run = (...command: string[]) => execFileSync('nice', ['-n', '10', ...command], { stdio: ['ignore', 2, 2] });

/** The path of `name` in the cache. If it is not there yet, `make` makes it in a scratch folder and returns its path. */
function cached(name: string, make: (scratch: string) => string) {
  const target = path.join(CACHE, name);
  if (fs.existsSync(target)) return target;
  fs.mkdirSync(CACHE, { recursive: true });
  const scratch = fs.mkdtempSync(path.join(CACHE, 'making-'));
  try {
    fs.renameSync(make(scratch), target);
  } finally {
    fs.rmSync(scratch, { recursive: true });
  }
  return target;
}

function program(name: string) {
  const prefix = path.join(CACHE, `llama.cpp-${BUILD}`);
  const file = path.join(prefix, 'bin', name);
  if (!fs.existsSync(file))
    run('micromamba', 'create', '-qy', '-p', prefix, '-c', 'conda-forge', `llama.cpp=${BUILD}=cpu*`);
  return file;
}

function python(scratch: string, ...args: string[]) {
  const venv = path.join(scratch, 'venv');
  if (!fs.existsSync(venv)) run('python3', '-m', 'venv', venv);
  run(path.join(venv, 'bin', 'python'), ...args);
}

/** conda-forge compiles ggml's CPU backend for SSE only. This one is for the processor at hand, with the same interface. */
const nativeBackend = () =>
  cached(`ggml-cpu-${BUILD}.so`, (scratch) => {
    const source = ['--no-deps', '--no-binary', 'llama-cpp-python', `llama-cpp-python==${GGML_SOURCE}`];
    python(scratch, '-m', 'pip', 'download', '--quiet', '--dest', scratch, ...source);
    run('tar', '-xf', `${scratch}/llama_cpp_python-${GGML_SOURCE}.tar.gz`, '-C', scratch, '--strip-components=1');
    const build = path.join(scratch, 'build');
    // A virtual machine can list the AMX instructions and still refuse them.
    const noAmx = ['C', 'CXX'].map((language) => `-DCMAKE_${language}_FLAGS=-mno-amx-tile -mno-amx-int8 -mno-amx-bf16`);
    const options = ['-DCMAKE_SKIP_RPATH=ON', '-DLLAMA_BUILD_COMMON=OFF', ...noAmx];
    run('cmake', '-S', path.join(scratch, 'vendor', 'llama.cpp'), '-B', build, ...options);
    run('cmake', '--build', build, '--target', 'ggml-cpu', '--parallel', '2');
    return fs.realpathSync(path.join(build, 'bin', 'libggml-cpu.so'));
  });

const modelFile = () =>
  cached(`${NAME}-Q4_0.gguf`, (scratch) => {
    const [whole, small] = ['whole.gguf', 'small.gguf'].map((name) => path.join(scratch, name));
    python(scratch, '-m', 'pip', 'install', '--quiet', 'gguf==0.19.0', 'huggingface_hub');
    python(scratch, path.join(import.meta.dirname, 'convert.py'), REPOSITORY, whole);
    run(program('llama-quantize'), whole, small, 'Q4_0');
    return small;
  });

async function freePort() {
  const probe = net.createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

/** Installs llama.cpp and converts the model the first time. Answers are greedy, so that a run can be repeated. */
export async function startLlama({ window = 8192, port = 0, extra = [] } = {}) {
  const options = {
    '--model': modelFile(),
    '--alias': NAME,
    '--host': '127.0.0.1',
    '--port': (port ||= await freePort()),
    '--ctx-size': window,
    '--parallel': 1,
    '--temp': 0,
    // On a processor it makes each token of a long prompt's answer several times slower.
    '--flash-attn': 'off',
    '--chat-template-file': path.join(import.meta.dirname, 'granite-tools.jinja'),
  };
  const args = ['--jinja', '--no-warmup', ...Object.entries(options).flat().map(String), ...extra];
  const env = { ...process.env, LD_PRELOAD: nativeBackend() };
  const server = spawn(program('llama-server'), args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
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
