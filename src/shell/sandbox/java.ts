// Java ignores the proxy variables. JAVA_TOOL_OPTIONS would reach every JVM, but each would then announce it in its
// output. So commands see a copy of each JDK's own `net.properties` that names the proxy.
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { sha256 } from '../../store/files';
import { existing, tryListFolder, tryLstat, tryReadText } from '../../store/look';
import { findProgram, searchPath, type Variables } from '../variables';
import type { SandboxSetup } from './backend';
import type { Bind } from './profile';

/** Folders with one JDK in each subfolder. Relative ones are in the home folder. */
const INSTALLS = [
  ...['/usr/lib/jvm', '/usr/java', '/opt/java', '/usr/local/sdkman/candidates/java', '.sdkman/candidates/java'],
  ...['.jdks', '.gradle/jdks', '.asdf/installs/java', '.local/share/mise/installs/java'],
];

function properties(port: number): string[] {
  return ['http', 'https'].flatMap((scheme) => [`${scheme}.proxyHost=127.0.0.1`, `${scheme}.proxyPort=${port}`]);
}

/** Writes the copies, and returns where each goes. */
export function javaProxyFiles({ variables, userHome, scratch }: SandboxSetup, port: number): Bind[] {
  const onPath = existing([findProgram('java', searchPath(variables)) ?? '']).map((java) => path.join(java, '../..'));
  const installed = INSTALLS.map((name) => path.resolve(userHome, name)).flatMap((folder) =>
    tryListFolder(folder).map((name) => path.join(folder, name)),
  );
  const homes = [variables.JAVA_HOME ?? '', ...onPath, ...installed].filter((home) => path.isAbsolute(home));
  // The second and third are Java 8's.
  const files = homes.flatMap((home) => ['conf', 'jre/lib', 'lib'].map((at) => path.join(home, at, 'net.properties')));
  return existing(files).map((at) => {
    const text = `${tryReadText(at)}\n${properties(port).join('\n')}\n`;
    const from = path.join(scratch.folder, `net-${sha256(text).slice(0, 16)}.properties`);
    if (!tryLstat(from)) writeFileSync(from, text);
    return { at, from, writable: false };
  });
}

/** For Maven and Gradle, which look at system properties themselves and take options without announcing them. */
export function javaProxyVariables(env: Variables, port: number): Variables {
  const options = (name: string, more: string[]): Variables => ({
    [name]: [env[name], ...[...properties(port), ...more].map((each) => `-D${each}`)].filter(Boolean).join(' '),
  });
  return {
    // Since 3.9, Maven reads them only when it is told to.
    ...options('MAVEN_OPTS', [
      'aether.connector.http.useSystemProperties=true',
      'aether.transport.apache.useSystemProperties=true',
    ]),
    // A daemon would build for later commands with the mounts of the one that started it.
    ...options('GRADLE_OPTS', ['org.gradle.daemon=false']),
  };
}
