import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync } from 'node:fs';
import { machine, totalmem } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import { cachedFolder } from '../../scripts/cache.js';
import { compile, dependenciesOf } from '../../scripts/java.js';
import { succeeds } from '../../scripts/system.js';
import { certifyIn, type ServerCertificate } from '../certificate.ts';
import { ensure } from '../install.ts';
import { installJdk } from '../jdk.ts';
import { SOURCES } from '../paths.ts';
import { Daemon, freePorts, LOOPBACK } from '../processes.ts';
import { cpuSeconds } from '../usage.ts';
import { type Broker, type Ends, endpoint, type Route, type Topics } from './broker.ts';

export const FILES = join(SOURCES, 'artemis');
export const POM = join(FILES, 'pom.xml');
const HEAP_MIB = Math.floor(Math.min(8 * 2 ** 30, totalmem() / 3) / 2 ** 20);

/** The options of a JVM for Artemis, apart from its class path. */
async function tuning(heapMib: number): Promise<string[]> {
  ensure('libaio', () => succeeds('sh', ['-c', '/sbin/ldconfig -p | grep -q libaio']), {
    'apt-get': ['libaio-dev'],
    dnf: ['libaio'],
  });
  const jars = dirname(await dependenciesOf(POM));
  const jar = join(jars, readdirSync(jars).find((name) => name.includes('artemis-native')) ?? 'artemis-native.jar');
  const native = await cachedFolder('java', [basename(jar)], async (cwd) => {
    execFileSync(join(installJdk(), 'bin', 'jar'), ['xf', jar, 'lib'], { cwd });
  });
  return [
    `-Xms${heapMib}m`,
    `-Xmx${heapMib}m`,
    '-XX:+UseParallelGC',
    '-XX:+AlwaysPreTouch',
    '-XX:+UseTransparentHugePages',
    '-Dio.netty.leakDetection.level=disabled',
    // Otherwise it logs each message as it is sent, delivered and acknowledged.
    '-Dorg.slf4j.simpleLogger.log.org.apache.activemq.audit=off',
    `-Djava.library.path=${join(native, 'lib', `linux-${machine()}`)}`,
  ];
}

/** A main class that embeds Artemis, and the class path that has it and a broker.xml. */
export interface Program {
  readonly main: string;
  readonly classPath: readonly string[];
}

/** What differs from the benchmark of brokers. */
export interface ArtemisOptions {
  readonly heapMib?: number;
  /** Broker properties, which override broker.xml. */
  readonly properties?: Readonly<Record<string, string | number | boolean>>;
}

/** As Artemis has it by default, it drops a message whose `_AMQ_DUPL_ID` it knows. */
export const DROPS_DUPLICATES = { 'acceptorConfigurations.clients.extraParams.amqpDuplicateDetection': true };

/** The journal that Artemis has by default. */
export const SMALL_JOURNAL = { journalFileSize: 10 * 2 ** 20, journalMinFiles: 2 };

/** After `stop` it can start again, in the same directory and on the same port. */
export class Artemis implements Broker {
  certificate: ServerCertificate | undefined;
  private readonly secure: boolean;
  private readonly java = join(installJdk(), 'bin', 'java');
  private daemon: Daemon | undefined;
  private readonly options: ArtemisOptions;
  private port: number | undefined;

  constructor(secure: boolean, options: ArtemisOptions = {}) {
    this.secure = secure;
    this.options = options;
  }

  get listener(): string {
    return `${LOOPBACK}:${this.port}`;
  }

  async start(directory: string, queues: readonly string[], topics: Topics = {}): Promise<string> {
    this.certificate ??= this.secure ? certifyIn(directory) : undefined;
    const { pkcs12, password } = this.certificate ?? {};
    const tls = `true;keyStoreType=PKCS12;keyStorePath=${pkcs12};keyStorePassword=${password}`;
    const { main, classPath } = await this.prepare(directory);
    const { heapMib = HEAP_MIB, properties = {} } = this.options;
    this.port ??= (await freePorts(1))[0];
    rmSync(join(directory, 'artemis.log'), { force: true });
    const parameters = [
      ...(await tuning(heapMib)),
      `--class-path=${classPath.join(delimiter)}`,
      `-Damqp.port=${this.port}`,
      `-Damqp.tls=${this.secure ? tls : 'false'}`,
      `-Dtopics=${Object.keys(topics)}`,
      ...Object.entries(properties).map(([name, value]) => `-Dbrokerconfig.${name}=${value}`),
      main,
      ...queues,
    ];
    this.daemon = new Daemon('artemis', { program: this.java, parameters, directory });
    return this.announcement('ready');
  }

  protected async prepare(_directory: string): Promise<Program> {
    return {
      main: 'Launcher',
      classPath: [FILES, await compile([join(FILES, 'Launcher.java')], await dependenciesOf(POM))],
    };
  }

  /** Waits for a line of the log that starts with `word: `, and gives the rest of it. */
  protected announcement(word: string): Promise<string> {
    const daemon = this.daemon as Daemon;
    return daemon.until('ready', () => new RegExp(`^${word}: (.*)\n`, 'm').exec(daemon.log())?.[1]);
  }

  topic(name: string, subscribers: number): Ends {
    const { sender, receiver } = this.route(name);
    return { senders: [sender], receivers: Array.from({ length: subscribers }, () => receiver) };
  }

  route(queue: string): Route {
    const end = endpoint('bench', this.listener, queue);
    return { sender: end, receiver: end };
  }

  cpuSeconds(): Record<string, number> {
    return this.daemon ? { broker: cpuSeconds([this.daemon.pid]) } : {};
  }

  async stop(cleanly = false): Promise<void> {
    await this.daemon?.stop(cleanly ? 'SIGTERM' : 'SIGKILL');
  }
}
