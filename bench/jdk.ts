import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { succeeds } from '../scripts/system.js';
import { ensure } from './install.ts';

const JDK_FOLDER = '/usr/lib/jvm';
const JAVA_VERSION_MIN = 17;

/** The Artemis manual asks for the latest JVM. */
function newestJdk(): string | undefined {
  const installed = existsSync(JDK_FOLDER) ? readdirSync(JDK_FOLDER).map((name) => join(JDK_FOLDER, name)) : [];
  const version = (home: string): number =>
    Number(/^JAVA_VERSION="(\d+)/m.exec(readFileSync(join(home, 'release'), 'utf8'))?.[1]);
  return [...installed, process.env.JAVA_HOME ?? '']
    .filter((home) => existsSync(join(home, 'bin', 'javac')) && version(home) >= JAVA_VERSION_MIN)
    .sort((a, b) => version(b) - version(a))[0];
}

let found: string | undefined;

/** Installs a JDK and Maven if need be, and gives the JDK's folder. */
export function installJdk(): string {
  if (found) return found;
  ensure(`a JDK ${JAVA_VERSION_MIN} or later`, () => newestJdk() !== undefined, {
    'apt-get': ['default-jdk-headless'],
    dnf: ['java-latest-openjdk-devel'],
  });
  ensure('Maven', () => succeeds('mvn', ['--version']), { 'apt-get': ['maven'], dnf: ['maven'] });
  found = newestJdk() ?? '';
  return found;
}
