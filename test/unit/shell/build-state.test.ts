// Where builds keep their state: a monorepo's root, the folders of tools, and folders that the user allows.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { monorepoOf } from '../../../src/shell/sandbox/monorepo';
import { isClaimed } from '../../../src/store/lock';
import { workspaceHome } from '../../../src/store/home';
import { commands } from '../../support/commands';
import { testEnvironment } from '../../support/environment';
import { tempFolder, writeFiles } from '../../support/folders';

const listing = (folder) =>
  fs
    .readdirSync(folder, { recursive: true, withFileTypes: true })
    .map((entry) => path.join(entry.parentPath, entry.name))
    .map((file) => `${path.relative(folder, file)} ${fs.lstatSync(file).isFile() ? fs.readFileSync(file) : ''}`)
    .sort();

/** The workspace is `pkg/web` of a monorepo. */
function member(options = {}) {
  const top = tempFolder({
    'pnpm-workspace.yaml': '',
    'pnpm-lock.yaml': 'theirs\n',
    '.gitignore': 'generated/\n',
    '.git/HEAD': 'ref: refs/heads/main\n',
    'pkg/web/package.json': '{}',
    'pkg/lib/package.json': '{}',
    'pkg/lib/src/index.js': 'theirs\n',
  });
  const environment = { ...testEnvironment(), roots: [{ name: 'web', path: path.join(top, 'pkg/web') }] };
  return { top, ...commands({ environment, ...options }) };
}

describe('a member of a monorepo', () => {
  it('is known by the repository around it, or else by a manifest, below the home folder', () => {
    const top = tempFolder({
      'Cargo.toml': '[workspace]\n',
      'a/b/file': '',
      'clone/.git/HEAD': '',
      'clone/b/file': '',
    });
    const plain = tempFolder({ 'Cargo.toml': '[package]\n', 'package.json': '{}', 'a/file': '' });
    const found = [`${top}/a/b`, top, `${top}/clone/b`, `${plain}/a`].map((root) => monorepoOf(root, '/nowhere'));
    assert.deepEqual([...found, monorepoOf(`${top}/a/b`, top)], [top, undefined, `${top}/clone`, undefined, undefined]);
  });

  it("keeps outputs and lockfiles in a layer that lasts, says so once, and leaves the user's files alone", async () => {
    const { top, run, ok, environment, userHome, shell } = member();
    const before = listing(top);
    const build =
      'cd ../.. && mkdir -p target pkg/lib/build pkg/lib/generated && echo built > target/app && echo ours > new && mv new pnpm-lock.yaml';
    const { text, facts } = await run(build);
    assert.match(text, /only sandboxed commands see: pkg\/lib\/build, pkg\/lib\/generated, target\./);
    assert.match(text, /the user's own is out of date: pnpm-lock\.yaml\.\nA run with write_to: /);
    assert.equal(facts.folder, top);
    assert.equal(await ok('touch ../../target/more'), '');
    await shell.close();
    const later = commands({ environment, env: { HOME: userHome } });
    assert.equal(await later.ok('cat ../../target/app ../../pnpm-lock.yaml'), 'built\nours\n');
    assert.deepEqual(listing(top), before);
  });

  it("takes back any other change, keeps what was written, and cannot touch the repository's .git", async () => {
    const { top, run, ok } = member();
    const before = listing(top);
    const { text } = await run(
      'echo ours > ../lib/src/index.js; rm ../lib/package.json; echo "*" > ../.gitignore; echo moved > a; mv a ../a; touch ../../.git/HEAD',
    );
    assert.match(text, /\.git\/HEAD': Read-only file system/);
    assert.match(text, /taken back .*: pkg\/\.gitignore, pkg\/a, pkg\/lib\/package\.json, pkg\/lib\/src\/index\.js\./);
    assert.equal(
      await ok('cat ../lib/src/index.js ../lib/package.json /run/belay/taken-back/*/*-a'),
      'theirs\n{}moved\n',
    );
    assert.match(await ok('rm -r ../lib && mkdir -p ../lib/target'), /taken back .*: pkg\/lib\./);
    assert.equal(await ok('ls ../lib'), 'package.json\nsrc\n');
    assert.deepEqual(listing(top), before);
  });

  it('names the links that only work in the sandbox, and gives way to what the user then installs or changes', async () => {
    const { top, folder, ok } = member();
    const install =
      'mkdir -p node_modules ../../node_modules/dep; ln -s ../../../node_modules/dep node_modules/dep; echo ours | tee node_modules/dep/file ../../pnpm-lock.yaml';
    assert.ok((await ok(install)).includes(`broken until the user installs too: ${folder}/node_modules/dep.`));
    await ok('cat ../lib/src/index.js');
    fs.rmSync(`${top}/pkg/lib/src`, { recursive: true });
    writeFiles(top, { 'node_modules/dep/file': '1', 'pnpm-lock.yaml': '2', 'pkg/lib/src/index.js': '3' });
    assert.equal(await ok('cat node_modules/dep/file ../../pnpm-lock.yaml ../lib/src/index.js'), '123\n');
  });

  it('has git find the repository, in a build too', async () => {
    const { top, git, ok } = member();
    git('-C', top, 'init', '-q');
    assert.equal(await ok('git rev-parse --show-toplevel'), `${top}\n`);
    assert.equal(await ok('touch a && git rev-parse --show-toplevel'), `${top}\n`);
  });

  it('writes the real files once the root is allowed, but not those that grant power', async () => {
    const grants = [];
    const { top, ok, run } = member({ grants });
    await ok('echo layer > ../../pnpm-lock.yaml');
    grants.push({ kind: 'folder', path: top });
    assert.equal(await ok('cat ../../pnpm-lock.yaml'), 'theirs\n');
    assert.equal(await ok('echo real > ../../pnpm-lock.yaml'), '');
    assert.equal(fs.readFileSync(`${top}/pnpm-lock.yaml`, 'utf8'), 'real\n');
    await run('mkdir ../../.vscode ../../.git/hooks');
    assert.deepEqual([`${top}/.vscode`, `${top}/.git/hooks`].filter(fs.existsSync), []);
  });
});

describe("tools' data folders", () => {
  it("take writes in a layer, in which credentials and Belay's home stay hidden", async () => {
    const userHome = tempFolder({
      '.local/share/uv/credentials/file': 'PLANTED',
      '.local/share/belay/log': 'PLANTED',
      '.rustup/settings.toml': 'theirs\n',
    });
    const environment = { ...testEnvironment(), home: path.join(userHome, '.local/share/belay') };
    const { ok, run } = commands({ environment, env: { HOME: userHome } });
    const theirs = () => listing(userHome).filter((line) => !line.startsWith('.local/share/belay/'));
    const before = theirs();
    const text = await ok('cd; mkdir -p .local/{state,bin}; echo ours | tee -a .local/{state/a,bin/b} .rustup/*');
    assert.ok(text.includes(`only sandboxed commands see: ${userHome}/.local/bin/b.`), text);
    assert.equal(await ok('cat ~/.local/state/a ~/.rustup/settings.toml'), 'ours\ntheirs\nours\n');
    await run('mv ~/.local/share ~/.local/moved');
    assert.doesNotMatch((await run('grep -r PLANT ~/.local')).text, /PLANTED/);
    assert.deepEqual(theirs(), before);
  });

  it('give way to what the user installs later', async () => {
    const files = (text) => ({ '.m2/lib.jar': text, '.m2/gone': text, '.m2/remade/tool': text });
    const { ok, shell, environment, userHome } = commands({ home: { ...files('old '), '.m2/kept': 'old ' } });
    await ok('cd ~/.m2; rm -r gone remade; mkdir remade; printf ours | tee lib.jar remade/tool kept');
    await shell.close();
    writeFiles(userHome, files('new '));
    const later = commands({ environment, env: { HOME: userHome } });
    assert.equal(await later.ok('cd ~/.m2; cat lib.jar gone remade/tool kept'), 'new new new ours\n');
  });

  it("include pnpm's usual store, unless the user has chosen another", async () => {
    const store = 'echo pnpm: $npm_config_store_dir';
    const { ok, userHome } = commands({ home: { '.local/share/a': '' } });
    assert.equal(await ok(store), `pnpm: ${userHome}/.local/share/pnpm/store\n`);
    assert.equal(await ok('echo npm: $npm_config_store_dir'), 'npm:\n');
    writeFiles(userHome, { '.npmrc': 'store-dir=/elsewhere\n' });
    assert.equal(await ok(store), 'pnpm:\n');
  });

  it('are private folders where the user has none yet', async () => {
    const { ok, userHome } = commands();
    const folders =
      '"$XDG_DATA_HOME" "$XDG_STATE_HOME" "$CARGO_HOME" "$RUSTUP_HOME" "$COREPACK_HOME" "$MAVEN_USER_HOME"';
    await ok(`mkdir -p ${folders}`);
    await ok(`ls ${folders}`);
    assert.deepEqual(fs.readdirSync(userHome), ['.gitconfig']);
  });

  it('stay locked until their overlays are gone', async () => {
    const { ok, shell, environment } = commands({ home: { '.cache/entry': '' } });
    await ok('touch ~/.cache/more');
    const layers = path.join(workspaceHome(environment), 'sandbox/layers');
    const works = () => fs.readdirSync(layers, { recursive: true }).filter((name) => /\/work-\w+$/.test(name));
    assert.equal(works().length, 1);
    const closing = shell.close();
    while (isClaimed(layers)) await new Promise(setImmediate);
    assert.deepEqual(works(), []);
    await closing;
  });
});

describe('a JDK', () => {
  it('names the proxy in its own settings, which stay as they were outside', async () => {
    const JAVA_HOME = tempFolder({ 'conf/net.properties': 'own=1' });
    const { ok } = commands({ env: { JAVA_HOME } });
    const text = await ok('touch a; echo $HTTPS_PROXY; cat $JAVA_HOME/conf/net.properties');
    assert.match(text, /^http:\S+:(\d+)\nown=1\n[^]*^https\.proxyPort=\1$/m);
    assert.equal(fs.readFileSync(`${JAVA_HOME}/conf/net.properties`, 'utf8'), 'own=1');
  });
});

describe('a folder outside the workspace', () => {
  it('is named when a write is stopped, however the program reports it', async () => {
    const { run, userHome } = commands({ home: { '.cargo/registry/cache/index/a': '' } });
    const other = tempFolder();
    for (const [report, folder] of [
      [`touch: cannot touch '${other}/a b': Read-only file system`, other],
      [`/usr/bin/bash: line 1: ${other}/a: Read-only file system`, other],
      [`Error: EROFS: read-only file system, mkdir '${userHome}/.tool'`, `${userHome}/.tool`],
      [`OSError: [Errno 30] Read-only file system: '${other}/new/a'`, `${other}/new`],
      [`error: failed to open: ${other}/a\n\nCaused by:\n  Read-only file system (os error 30)`, other],
      [`java.io.FileNotFoundException: ${other}/a (Read-only file system)`, other],
      [`[ERROR] Could not create local repository at ${other}/new -> [Help 1]`, `${other}/new`],
      [`failed to open '${userHome}/.cargo/registry/cache/index/b': EROFS`, `${userHome}/.cargo/registry`],
      [`touch: cannot touch '${userHome}/a': Read-only file system`, undefined],
      [`mkdir: cannot create directory ‘/etc/tool’: Read-only file system`, undefined],
    ]) {
      const { text, facts } = await run(`tee log <<'EOF'\n${report}\nEOF\nexit 1`);
      assert.equal(facts.folder, folder, text);
      assert.match(
        text,
        folder ? /stopped a write to .*\nA run with write_to/ : /stopped a write to .*\n.* cannot be allowed/,
      );
    }
  });

  it('is named after a change of folder, and not for a failure of another kind or in the workspace', async () => {
    const { run } = commands({ files: { '.vscode/tasks.json': '' } });
    const other = tempFolder({ 'sub/a': '' });
    assert.equal((await run(`cd ${other}/sub && touch ../b`)).facts.folder, other);
    assert.equal((await run(`cd ${other} && echo > b`)).facts.folder, other);
    for (const command of [`mkdir ${other}/x/y`, `mkdir ${other}/sub`, 'echo > .vscode/tasks.json'])
      assert.doesNotMatch((await run(command)).text, /stopped a write/, command);
  });

  it('can be written by the one call that asks for it', async () => {
    const { run, ok, prepare } = commands();
    const write_to = path.join(tempFolder(), 'new');
    const { effects, preview } = await prepare('run_command', { command: 'make', write_to });
    assert.deepEqual(effects[0], { kind: 'folder', path: write_to });
    assert.ok(preview.sandbox.includes(`also write to ${write_to}`) && !fs.existsSync(write_to));
    await ok(`touch ${write_to}/a`, { write_to });
    await run(`touch ${write_to}/b`);
    assert.deepEqual(fs.readdirSync(write_to), ['a']);
  });

  it('is never one that is hidden or grants power, not even through a link or an old grant', async () => {
    const [tools, other, hidden] = [tempFolder({ 'bin/a': '' }), tempFolder(), tempFolder()];
    const grants = [];
    const { prepare, run, userHome, environment } = commands({
      grants,
      home: { '.ssh/key': '' },
      settings: {
        'belay.commands.env': { PATH: `${tools}/bin:/usr/bin` },
        'belay.permissions.deny': [{ path: hidden }],
      },
    });
    fs.symlinkSync(`${userHome}/.ssh`, `${other}/link`);
    const inHome = ['~', '~/.ssh', '~/.aws/new', '~/.config', '~/.config/autostart', '~/.local', '~/.gitconfig'];
    const others = ['/', '/tmp', '/etc/new', '.git', tools, hidden, environment.home, `${other}/.git`, `${other}/link`];
    for (const write_to of [...inHome, ...others])
      await assert.rejects(prepare('run_command', { command: 'make', write_to }), /cannot be allowed/, write_to);
    grants.push({ kind: 'folder', path: tools }, { kind: 'folder', path: `${other}/link` });
    await run(`touch ${tools}/bin/b ${other}/link/b`);
    assert.deepEqual([fs.readdirSync(`${tools}/bin`), fs.readdirSync(`${userHome}/.ssh`)], [['a'], ['key']]);
  });
});
