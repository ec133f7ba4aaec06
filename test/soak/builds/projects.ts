// For each build tool, a project with the members `app` and `lib`. `app` uses `lib`, and version 1.0.0 of `answer`.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { tempFolder, writeFiles } from '../../support/folders';
import { certificates, javaTrust } from './mirror';
import { TOOLS } from './toolchains';

type Files = Record<string, string | Uint8Array>;

interface Project {
  /** Puts both versions of `answer` in the mirror's folder. */
  publish(folder: string, url: string): void;
  files(url: string): Files;
  /** The user's settings for the tool. */
  home?(url: string): Files;
  env?(url: string, home: string): Record<string, string>;
  /** Changes `app` to version 1.2.0. Like `build`, it runs in the root or in `app`. */
  upgrade: Record<'root' | 'member', string>;
  /** Fetches what is missing, builds, and prints "answer" with the version that it used. */
  build: Record<'root' | 'member', string>;
}

const VERSIONS = ['1.0.0', '1.2.0'];
const each = (make: (version: string) => Files): Files => Object.assign({}, ...VERSIONS.map(make));
const json = JSON.stringify;
const digest = (kind: string, bytes: Uint8Array) => createHash(kind).update(bytes).digest('hex');
const tar = (files: Files) => execFileSync('tar', ['-cz', '-C', tempFolder(files), ...Object.keys(files)]);
const bump = (files: string) => ({
  root: `cd app && sed -i s/1.0.0/1.2.0/ ${files}`,
  member: `sed -i s/1.0.0/1.2.0/ ${files}`,
});

function zip(files: Files): Buffer {
  const write = 'import sys, zipfile\nwith zipfile.ZipFile("a.zip", "w") as z: list(map(z.write, sys.argv[1:]))';
  const cwd = tempFolder(files);
  execFileSync('python3', ['-c', write, ...Object.keys(files)], { cwd });
  return fs.readFileSync(`${cwd}/a.zip`);
}

const pnpm: Project = {
  publish(folder, url) {
    const manifest = (version) => ({ name: 'answer', version, dist: { tarball: `${url}/answer-${version}.tgz` } });
    const versions = Object.fromEntries(VERSIONS.map((version) => [version, manifest(version)]));
    writeFiles(folder, {
      answer: json({ name: 'answer', 'dist-tags': { latest: '1.2.0' }, versions }),
      ...each((version) => ({
        [`answer-${version}.tgz`]: tar({
          'package/package.json': json({ name: 'answer', version }),
          'package/index.js': `module.exports = '${version}';`,
        }),
      })),
    });
  },
  files: () => ({
    '.gitignore': 'node_modules\ndist\n',
    'package.json': json({ name: 'top', private: true }),
    'pnpm-workspace.yaml': 'packages: [app, lib]\n',
    'lib/package.json': json({
      name: 'lib',
      main: 'dist/index.js',
      scripts: { build: 'mkdir -p dist && cp index.js dist' },
    }),
    'lib/index.js': "module.exports = 'answer';",
    'app/package.json': json({
      name: 'app',
      scripts: { build: 'node index.js' },
      dependencies: { lib: 'workspace:*', answer: '1.0.0' },
    }),
    'app/index.js': "console.log(require('lib'), require('answer'));",
  }),
  home: (url) => ({
    '.npmrc': `registry=${url}\ncafile=${certificates()}/ca.pem\nupdate-notifier=false\nfetch-retries=0\n`,
  }),
  upgrade: { root: 'pnpm --filter app add answer@1.2.0', member: 'pnpm add answer@1.2.0' },
  build: { root: 'pnpm install && pnpm -r build', member: 'pnpm install && pnpm --filter app... build' },
};

const pyproject = (name: string, dependencies: string[]) =>
  `[project]\nname = "${name}"\nversion = "0.1"\nrequires-python = ">=3.8"\ndependencies = ${json(dependencies)}\n`;
const UV_BUILD = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n';

const uv: Project = {
  publish(folder) {
    const wheel = (version) => `answer-${version}-py3-none-any.whl`;
    writeFiles(folder, {
      'answer/index.html': VERSIONS.map((version) => `<a href="/${wheel(version)}">${wheel(version)}</a>`).join(''),
      ...each((version) => ({
        [wheel(version)]: zip({
          'answer.py': `VERSION = "${version}"`,
          [`answer-${version}.dist-info/METADATA`]: `Metadata-Version: 2.1\nName: answer\nVersion: ${version}\n`,
          [`answer-${version}.dist-info/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
          [`answer-${version}.dist-info/RECORD`]: '',
        }),
      })),
    });
  },
  files: () => ({
    '.gitignore': '__pycache__\n',
    'pyproject.toml': `${pyproject('top', ['app'])}[tool.uv.workspace]\nmembers = ["app", "lib"]\n[tool.uv.sources]\napp.workspace = true\nlib.workspace = true\n`,
    'lib/pyproject.toml': pyproject('lib', []) + UV_BUILD,
    'lib/src/lib/__init__.py': 'WORD = "answer"',
    'app/pyproject.toml': pyproject('app', ['lib', 'answer==1.0.0']) + UV_BUILD,
    'app/src/app/__init__.py': 'import answer, lib\nprint(lib.WORD, answer.VERSION)',
  }),
  env: (url) => ({ UV_DEFAULT_INDEX: url, UV_PYTHON_DOWNLOADS: 'never' }),
  upgrade: { root: 'uv add --package app answer==1.2.0', member: 'uv add answer==1.2.0' },
  build: { root: 'uv run python -c "import app"', member: 'uv run python -c "import app"' },
};

const pom = (name: string, version: string, more = '') =>
  `<project><modelVersion>4.0.0</modelVersion><groupId>demo</groupId><artifactId>${name}</artifactId><version>${version}</version>${more}</project>`;
const dependency = (name: string, version: string) =>
  `<dependency><groupId>demo</groupId><artifactId>${name}</artifactId><version>${version}</version></dependency>`;
const JAVA_8 =
  '<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>';
const javaClass = (name: string, body: string) => `public class ${name} { public static ${body} }`;
const JAVA_SOURCES = {
  'lib/src/main/java/Lib.java': javaClass('Lib', 'String word = "answer";'),
  'app/src/main/java/App.java': javaClass(
    'App',
    'void main(String[] a) { System.out.println(Lib.word + " " + Answer.VERSION); }',
  ),
};

function publishJars(folder: string): void {
  for (const version of VERSIONS) {
    const jar = path.join(TOOLS, `answer-${version}.jar`);
    if (!fs.existsSync(jar)) {
      const cwd = tempFolder({ 'Answer.java': javaClass('Answer', `final String VERSION = "${version}";`) });
      execFileSync('javac', ['--release', '8', 'Answer.java'], { cwd, stdio: 'pipe' });
      writeFiles(TOOLS, { [path.basename(jar)]: zip({ 'Answer.class': fs.readFileSync(`${cwd}/Answer.class`) }) });
    }
    for (const [kind, bytes] of Object.entries({ jar: fs.readFileSync(jar), pom: pom('answer', version) })) {
      const name = `demo/answer/${version}/answer-${version}.${kind}`;
      writeFiles(folder, { [name]: bytes, [`${name}.sha1`]: digest('sha1', bytes) });
    }
  }
}

/** Java takes its home folder from the account, whatever HOME says. */
const javaOptions = (home: string) => `-Duser.home=${home} ${javaTrust()} -XX:TieredStopAtLevel=1`;

const Maven: Project = {
  publish(folder) {
    // Maven's own plugins are the only real packages here. They are fetched once, outside Belay.
    const plugins = path.join(TOOLS, 'maven-plugins');
    if (!fs.existsSync(`${plugins}/complete`)) {
      const cwd = tempFolder({
        'pom.xml': pom('seed', '1', JAVA_8),
        'src/main/java/Lib.java': 'class Lib {}',
      });
      execFileSync('mvn', ['-B', '-q', `-Dmaven.repo.local=${plugins}`, 'compile'], { cwd });
      writeFiles(plugins, { complete: '' });
    }
    fs.cpSync(plugins, folder, { recursive: true });
    publishJars(folder);
  },
  files: () => ({
    ...JAVA_SOURCES,
    '.gitignore': 'target\n',
    'pom.xml': pom('top', '1', '<packaging>pom</packaging><modules><module>lib</module><module>app</module></modules>'),
    'lib/pom.xml': pom('lib', '1', JAVA_8),
    'app/pom.xml': pom(
      'app',
      '1',
      `${JAVA_8}<dependencies>${dependency('lib', '1')}${dependency('answer', '1.0.0')}</dependencies>`,
    ),
  }),
  home: (url) => ({
    '.m2/settings.xml': `<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>${url}</url></mirror></mirrors></settings>`,
  }),
  env: (_, home) => ({ MAVEN_OPTS: javaOptions(home) }),
  // Maven's older compiler plugins do not notice a new version of a dependency.
  upgrade: bump('pom.xml src/main/java/App.java'),
  build: {
    root: 'mvn -B -q compile && java -cp app/target/classes:lib/target/classes App',
    member: 'mvn -B -q -f .. -pl app -am compile && java -cp target/classes:../lib/target/classes App',
  },
};

const Gradle: Project = {
  publish: publishJars,
  files: (url) => ({
    ...JAVA_SOURCES,
    '.gitignore': '.gradle\nbuild\n',
    'settings.gradle': "include 'app', 'lib'",
    'lib/build.gradle': "plugins { id 'java-library' }",
    'app/build.gradle': `plugins { id 'application' }
      repositories { maven { url = '${url}'; allowInsecureProtocol = true } }
      dependencies { implementation project(':lib'); implementation 'demo:answer:1.0.0' }
      application { mainClass = 'App' }`,
  }),
  env: (_, home) => ({ GRADLE_OPTS: javaOptions(home) }),
  upgrade: bump('build.gradle'),
  build: { root: 'gradle -q run', member: 'gradle -q run' },
};

const crate = (name: string, version: string) =>
  `[package]\nname = "${name}"\nversion = "${version}"\nedition = "2021"\n`;

const Cargo: Project = {
  publish(folder, url) {
    const index = VERSIONS.map((vers) => {
      const bytes = tar({
        [`answer-${vers}/Cargo.toml`]: crate('answer', vers),
        [`answer-${vers}/src/lib.rs`]: `pub const VERSION: &str = "${vers}";`,
      });
      writeFiles(folder, { [`answer/${vers}/download`]: bytes });
      return json({ name: 'answer', vers, deps: [], features: {}, cksum: digest('sha256', bytes) });
    });
    writeFiles(folder, { 'config.json': json({ dl: url }), 'an/sw/answer': index.join('\n') });
  },
  files: () => ({
    '.gitignore': '/target\n',
    'Cargo.toml': '[workspace]\nresolver = "2"\nmembers = ["app", "lib"]\n',
    'lib/Cargo.toml': crate('lib', '0.1.0'),
    'lib/src/lib.rs': 'pub const WORD: &str = "answer";',
    'app/Cargo.toml': `${crate('app', '0.1.0')}[dependencies]\nlib.path = "../lib"\nanswer = "=1.0.0"\n`,
    'app/src/main.rs': 'fn main() { println!("{} {}", lib::WORD, answer::VERSION) }',
  }),
  home: (url) => ({
    '.cargo/config.toml': `[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+${url}/"\n`,
  }),
  upgrade: bump('Cargo.toml'),
  build: { root: 'cargo run -q', member: 'cargo run -q' },
};

const goModule = (name: string) => `module example.test/${name}\n\ngo 1.19\n`;
/** `app` is a library that imports nothing of Go's own, which would take long to compile with an empty cache. */
const GO_BUILD = `go build example.test/app && go list -m -f 'answer {{slice .Version 1}}' example.test/answer`;

const Go: Project = {
  publish: (folder) =>
    writeFiles(
      folder,
      each((version) => ({
        [`example.test/answer/@v/v${version}.info`]: json({ Version: `v${version}` }),
        [`example.test/answer/@v/v${version}.mod`]: goModule('answer'),
        [`example.test/answer/@v/v${version}.zip`]: zip({
          [`example.test/answer@v${version}/go.mod`]: goModule('answer'),
          [`example.test/answer@v${version}/answer.go`]: `package answer\nconst Version = "${version}"`,
        }),
      })),
    ),
  files: () => ({
    'go.work': 'go 1.19\n\nuse (\n\t./app\n\t./lib\n)\n',
    'lib/go.mod': goModule('lib'),
    'lib/lib.go': 'package lib\nconst Word = "answer"',
    'app/go.mod': `${goModule('app')}\nrequire example.test/answer v1.0.0\n`,
    'app/app.go':
      'package app\nimport ("example.test/answer"; "example.test/lib")\nconst A = lib.Word + answer.Version',
  }),
  home: (url) => ({ '.config/go/env': `GOPROXY=${url}\nGOSUMDB=off\nGOTOOLCHAIN=local\nGOFLAGS=-modcacherw\n` }),
  upgrade: { root: '(cd app && go get example.test/answer@v1.2.0)', member: 'go get example.test/answer@v1.2.0' },
  build: { root: GO_BUILD, member: GO_BUILD },
};

export const PROJECTS = { pnpm, uv, Maven, Gradle, Cargo, Go };
