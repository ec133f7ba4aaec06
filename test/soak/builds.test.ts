// Real build tools, through the built command line: each upgrades a dependency from a mirror, and builds.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { commands, GIT_USER } from '../support/commands';
import { testEnvironment } from '../support/environment';
import { tempFolder, writeFiles } from '../support/folders';
import { startModel } from '../support/model-server';
import { belay, call, modelFlags } from '../support/scenario';
import { javaTrust, NAME, startMirror } from './builds/mirror';
import { PROJECTS } from './builds/projects';
import { FOLDERS } from './builds/toolchains';

const BUILT = /answer 1\.2\.0$/m;

/** Each path below `folder`, with what would show a change to it. */
function stamps(folder: string, except?: string): string[] {
  return fs
    .readdirSync(folder, { withFileTypes: true })
    .flatMap((entry) => {
      const file = path.join(folder, entry.name);
      if (file === except || entry.name === '.git') return [];
      return entry.isDirectory() ? [file, ...stamps(file, except)] : `${file} ${fs.lstatSync(file).mtimeMs}`;
    })
    .sort();
}

/** With `below`, the project is that sub-folder of the workspace. */
async function setUp(tool: keyof typeof PROJECTS, place: 'root' | 'member', route: 'loopback' | 'proxy', below = '') {
  const project = PROJECTS[tool];
  const PATH = [...FOLDERS[tool](), path.dirname(process.execPath), '/usr/bin', '/bin'].join(':');
  const mirror = await startMirror(route);
  project.publish(mirror.folder, mirror.url);
  const outer = tempFolder();
  const top = path.join(outer, below);
  writeFiles(top, project.files(mirror.url));
  const HOME = tempFolder({ '.gitconfig': GIT_USER, ...project.home?.(mirror.url) });
  const cwd = place === 'root' ? top : path.join(top, 'app');
  const env = { HOME, PATH, SHELL: '/bin/sh', ...mirror.env, ...project.env?.(mirror.url, HOME) };
  const settings = { 'belay.permissions.allow': [{ host: mirror.host }] };
  const environment = { ...testEnvironment({ settings }), roots: [{ name: 'project', path: below ? outer : cwd }] };
  const nothingInherited = Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined]));

  async function cli(...words: string[]): Promise<void> {
    const own = { BELAY_HOME: environment.home, BELAY_API_KEY: 'scripted-key' };
    const { status, stderr } = await belay(environment, words, { env: { ...nothingInherited, ...env, ...own } });
    assert.equal(status, 0, stderr);
  }
  /** The user's own terminal, in which Java has been told of their proxy. */
  async function user(command: string): Promise<string> {
    const java = `-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=${mirror.port} -Dorg.gradle.daemon=false`;
    const told = Object.fromEntries(['MAVEN_OPTS', 'GRADLE_OPTS'].map((name) => [name, `${env[name]} ${java}`]));
    const running = promisify(execFile)('sh', ['-c', command], { cwd, env: { ...env, ...told } });
    running.child.stdin.end();
    return (await running.catch((error) => assert.fail(`${error.message}\n${error.stdout}`))).stdout;
  }
  /** One turn in which the agent upgrades and builds. Returns what it was told. */
  async function agent(): Promise<string> {
    const steps = [project.upgrade[place], project.build[place]];
    const model = await startModel([
      ...steps.map((command) => call('run_command', { command, timeout_s: 400, ...(below && { cwd: below }) })),
      'Done.',
    ]);
    const before = stamps(HOME);
    await cli('run', ...modelFlags(model), '--mode', 'auto', '--allow', 'run_command', 'upgrade and build').finally(
      () => model.close(),
    );
    const results = model.results();
    const told = results.join('\n');
    for (const result of results) assert.match(result, /Exit code 0\.$/, told);
    assert.match(results[1], BUILT);
    assert.doesNotMatch(told, /taken back|stopped a write|refused a connection|Picked up/);
    assert.ok(
      mirror.served.some((file) => file.includes('1.2.0')),
      'The new version came from the mirror.',
    );
    assert.deepEqual(stamps(HOME), before);
    return told;
  }
  await user(`cd ${outer} && git init -q && git add . && git commit -qm start`);
  return { top, cwd, cli, user, agent, build: () => user(project.build[place]) };
}

for (const tool of Object.keys(PROJECTS)) {
  describe(tool, function () {
    this.timeout(900_000);

    it('builds a fresh clone from its root, and leaves nothing of its own there', async () => {
      const { agent, user } = await setUp(tool, 'root', 'loopback');
      await agent();
      assert.doesNotMatch(await user('git status --short'), /^\?\? (?!.*(lock|sum))/m);
    });

    it("goes on from the user's build in a sub-folder of the workspace, through the proxy, and the user goes on from there", async () => {
      const { agent, build } = await setUp(tool, 'root', 'proxy', 'project');
      await build();
      await agent();
      assert.match(await build(), BUILT);
    });

    it('builds a fresh clone from a member, through the proxy, and changes nothing outside the member', async () => {
      const { top, cwd, agent } = await setUp(tool, 'member', 'proxy');
      const before = stamps(top, cwd);
      await agent();
      assert.deepEqual(stamps(top, cwd), before);
    });

    it("goes on from the user's build in a member, and builds for the user once the root is allowed", async () => {
      const { top, cwd, agent, build, cli } = await setUp(tool, 'member', 'loopback');
      await build();
      const before = stamps(top, cwd);
      const told = await agent();
      assert.deepEqual(stamps(top, cwd), before);
      await cli('permissions', '--allow-folder', top);
      assert.doesNotMatch(await agent(), /private layer/);
      assert.equal(String(stamps(top, cwd)) !== String(before), told.includes('private layer'));
      assert.match(await build(), BUILT);
    });
  });
}

describe('Java', () => {
  it('finds the proxy in a program that knows nothing of one', async () => {
    const mirror = await startMirror('proxy');
    writeFiles(mirror.folder, { page: 'fetched' });
    const fetch = `new java.net.URL("${mirror.url}/page").openStream().transferTo(System.out);`;
    const { ok, asked } = commands({
      files: { 'Get.java': `class Get { public static void main(String[] a) throws Exception { ${fetch} } }` },
      env: { ...mirror.env, PATH: `${FOLDERS.Maven().join(':')}:/usr/bin` },
      answer: () => ({ kind: 'allow', scope: 'once' }),
    });
    assert.equal(await ok(`java ${javaTrust()} Get.java`), 'fetched\n');
    assert.deepEqual(asked, [NAME]);
  });
});
