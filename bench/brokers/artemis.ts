import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { machine, totalmem } from 'node:os';
import { delimiter, join } from 'node:path';
import { run, succeeds } from '../../scripts/system.js';
import { certifyIn, type ServerCertificate } from '../certificate.ts';
import { cached, ensure } from '../install.ts';
import { installJdk } from '../jdk.ts';
import { SOURCES } from '../paths.ts';
import { Daemon, freePorts, LOOPBACK } from '../processes.ts';
import { cpuSeconds } from '../usage.ts';
import { type Broker, endpoint, type Route } from './broker.ts';

const FILES = join(SOURCES, 'artemis');
const HEAP_MIB = Math.floor(Math.min(8 * 2 ** 30, totalmem() / 3) / 2 ** 20);

export function installArtemis(): { readonly jdk: string; readonly home: string } {
  ensure('libaio', () => succeeds('sh', ['-c', '/sbin/ldconfig -p | grep -q libaio']), {
    'apt-get': ['libaio-dev'],
    dnf: ['libaio'],
  });
  const jdk = installJdk();
  const pom = join(FILES, 'pom.xml');
  const launcher = join(FILES, 'Launcher.java');
  const home = cached('artemis', [jdk, readFileSync(pom), readFileSync(launcher)], (folder) => {
    run('mvn', ['-q', '-B', '-f', pom, 'dependency:copy-dependencies', `-DoutputDirectory=${folder}`]);
    run(join(jdk, 'bin', 'javac'), ['-proc:none', '-cp', join(folder, '*'), '-d', folder, launcher]);
    const native = readdirSync(folder).filter((name) => name.includes('artemis-native'));
    execFileSync(join(jdk, 'bin', 'jar'), ['xf', ...native, 'lib'], { cwd: folder });
  });
  return { jdk, home };
}

export function javaParameters(
  home: string,
  port: number | undefined,
  tls: string,
  classPath: string[],
  heapMib = HEAP_MIB,
): string[] {
  return [
    `-Xms${heapMib}m`,
    `-Xmx${heapMib}m`,
    '-XX:+UseParallelGC',
    '-XX:+AlwaysPreTouch',
    '-XX:+UseTransparentHugePages',
    '-Dio.netty.leakDetection.level=disabled',
    `-Djava.library.path=${join(home, 'lib', `linux-${machine()}`)}`,
    `-Damqp.port=${port}`,
    `-Damqp.tls=${tls}`,
    `--class-path=${classPath.join(delimiter)}`,
  ];
}

/** What differs from the benchmark of brokers. */
export interface ArtemisOptions {
  readonly heapMib?: number;
  /** Broker properties, which override broker.xml. */
  readonly properties?: Readonly<Record<string, string | number | boolean>>;
}

/** As Artemis has it by default, it drops a message whose `_AMQ_DUPL_ID` it knows. */
export const DROPS_DUPLICATES = { 'acceptorConfigurations.clients.extraParams.amqpDuplicateDetection': true };

/** After `stop` it can start again, in the same directory and on the same port. */
export class Artemis implements Broker {
  certificate: ServerCertificate | undefined;
  private readonly secure: boolean;
  private readonly installation = installArtemis();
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

  async start(directory: string, queues: readonly string[]): Promise<string> {
    this.certificate ??= this.secure ? certifyIn(directory) : undefined;
    const { pkcs12, password } = this.certificate ?? {};
    const tls = `true;keyStoreType=PKCS12;keyStorePath=${pkcs12};keyStorePassword=${password}`;
    const { jdk, home } = this.installation;
    const { heapMib, properties = {} } = this.options;
    this.port ??= (await freePorts(1))[0];
    rmSync(join(directory, 'artemis.log'), { force: true });
    const parameters = [
      ...javaParameters(home, this.port, this.secure ? tls : 'false', [FILES, home, join(home, '*')], heapMib),
      ...Object.entries(properties).map(([name, value]) => `-Dbrokerconfig.${name}=${value}`),
      'Launcher',
      ...queues,
    ];
    const daemon = new Daemon('artemis', { program: join(jdk, 'bin', 'java'), parameters, directory });
    this.daemon = daemon;
    return daemon.until('ready', () => /^ready: (.*)\n/m.exec(daemon.log())?.[1]);
  }

  route(queue: string): Route {
    const end = endpoint('bench', this.listener, queue);
    return { sender: end, receiver: end };
  }

  cpuSeconds(): Record<string, number> {
    return this.daemon ? { broker: cpuSeconds([this.daemon.pid]) } : {};
  }

  async stop(): Promise<void> {
    await this.daemon?.stop('SIGKILL');
  }
}
