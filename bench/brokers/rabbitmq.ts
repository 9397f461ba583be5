import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { condaPrograms } from '../../scripts/conda.js';
import { certifyIn, type ServerCertificate } from '../certificate.ts';
import { SOURCES } from '../paths.ts';
import { type Command, Daemon, freePorts, isListening, LOOPBACK } from '../processes.ts';
import { cpuSeconds, family } from '../usage.ts';
import { type Broker, type Ends, endpoint, PASSWORD, type Route, type Topics } from './broker.ts';

const PACKAGE = 'rabbitmq-server=4';
export const USER = 'bench';
export const MANAGEMENT = 'rabbitmq_management';

function subscriptionsOf(topic: string, subscribers: number): string[] {
  return Array.from({ length: subscribers }, (_, index) => `${topic}-${index}`);
}

/** A topic is a fanout exchange with a queue for each subscriber. */
function definitions(queues: readonly string[], topics: Topics, options: RabbitMqOptions): object {
  const { parameters = [], users = [] } = options;
  const common = { vhost: '/', durable: true, auto_delete: false, arguments: {} };
  const bindings = Object.entries(topics).flatMap(([source, subscribers]) =>
    subscriptionsOf(source, subscribers).map((destination) => ({ source, destination })),
  );
  return {
    vhosts: [{ name: '/' }],
    parameters,
    users: [USER, ...users].map((name) => ({ name, password: PASSWORD, tags: name === USER ? ['administrator'] : [] })),
    permissions: [{ user: USER, vhost: '/', configure: '.*', write: '.*', read: '.*' }],
    queues: [...queues, ...bindings.map(({ destination }) => destination)].map((name) => ({
      ...common,
      name,
      arguments: { 'x-queue-type': 'quorum' },
    })),
    exchanges: Object.keys(topics).map((name) => ({ ...common, name, type: 'fanout', internal: false })),
    bindings: bindings.map((ends) => ({
      ...ends,
      vhost: '/',
      destination_type: 'queue',
      routing_key: '',
      arguments: {},
    })),
  };
}

function configWith(listener: string, tls: ServerCertificate | undefined, httpPort: string | undefined): string {
  const lines = tls
    ? [
        'listeners.tcp = none',
        `listeners.ssl.default = ${listener}`,
        `ssl_options.certfile = ${tls.cert}`,
        `ssl_options.keyfile = ${tls.key}`,
        'ssl_options.verify = verify_none',
      ]
    : [`listeners.tcp.default = ${listener}`];
  if (httpPort) lines.push(`management.tcp.ip = ${LOOPBACK}`, `management.tcp.port = ${httpPort}`);
  return [readFileSync(join(SOURCES, 'rabbitmq', 'rabbitmq.conf'), 'utf8'), ...lines, ''].join('\n');
}

export interface RabbitMqOptions {
  readonly plugins?: readonly string[];
  /** The runtime parameters among its definitions, such as shovels. */
  readonly parameters?: readonly object[];
  /** Further users, who have no rights. */
  readonly users?: readonly string[];
}

/** After `stop` it can start again, in the same directory and on the same ports. */
export class RabbitMq implements Broker {
  certificate: ServerCertificate | undefined;
  private readonly secure: boolean;
  private readonly home = dirname(condaPrograms(PACKAGE));
  private portMapper: Daemon | undefined;
  private daemon: Daemon | undefined;
  private ports: number[] | undefined;
  private readonly options: RabbitMqOptions;
  private environment: NodeJS.ProcessEnv = {};

  constructor(secure: boolean, options: RabbitMqOptions = {}) {
    this.options = options;
    this.secure = secure;
  }

  get listener(): string {
    return `${LOOPBACK}:${this.ports?.[0]}`;
  }

  /** Served only with the plugin `MANAGEMENT`. */
  get managementUrl(): string {
    return `http://${LOOPBACK}:${this.ports?.[3]}`;
  }

  async start(directory: string, queues: readonly string[], topics: Topics = {}): Promise<string> {
    this.certificate ??= this.secure ? certifyIn(directory) : undefined;
    this.ports ??= await freePorts(4);
    const [, epmdPort, distributionPort, httpPort] = this.ports.map(String);
    const { plugins = [] } = this.options;
    rmSync(join(directory, 'rabbitmq.log'), { force: true });
    writeFileSync(join(directory, 'definitions.json'), JSON.stringify(definitions(queues, topics, this.options)));
    writeFileSync(join(directory, 'enabled_plugins'), `[${plugins}].`);
    const config = join(directory, 'rabbitmq.conf');
    writeFileSync(
      config,
      configWith(this.listener, this.certificate, plugins.includes(MANAGEMENT) ? httpPort : undefined),
    );
    this.environment = {
      PATH: [join(this.home, 'bin'), process.env.PATH].join(delimiter),
      HOME: directory,
      ERL_EPMD_ADDRESS: LOOPBACK,
      ERL_EPMD_PORT: epmdPort,
      // Also binds the short-lived Erlang nodes that RabbitMQ starts while it boots.
      ERL_AFLAGS: '-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}',
      RABBITMQ_NODENAME: 'bench@localhost',
      RABBITMQ_DIST_PORT: distributionPort,
      RABBITMQ_CONFIG_FILE: config,
      // These two files do not exist; naming them keeps those of an installed RabbitMQ out.
      RABBITMQ_ADVANCED_CONFIG_FILE: join(directory, 'advanced.config'),
      RABBITMQ_CONF_ENV_FILE: join(directory, 'rabbitmq-env.conf'),
      RABBITMQ_ENABLED_PLUGINS_FILE: join(directory, 'enabled_plugins'),
      RABBITMQ_MNESIA_BASE: join(directory, 'data'),
      RABBITMQ_LOG_BASE: directory,
    };
    const command = { parameters: [], directory, environment: this.environment };
    // Left to itself, Erlang starts an epmd that outlives it.
    this.portMapper = new Daemon('epmd', { ...command, program: join(this.home, 'bin', 'epmd') });
    const daemon = new Daemon('rabbitmq', { ...command, program: this.script('rabbitmq-server') });
    this.daemon = daemon;
    // It listens last of all. Its log is no guide, as that drops lines when it declares many queues.
    await daemon.until('ready', () => isListening(this.ports?.[0] as number));
    return /Starting (RabbitMQ \S+ on Erlang [\d.]+( \[\w+\])?)/.exec(daemon.log())?.[1] ?? 'RabbitMQ, version unknown';
  }

  /** `rabbitmqctl` for this broker. */
  control(...parameters: string[]): Omit<Command, 'directory'> {
    return { program: this.script('rabbitmqctl'), parameters, environment: this.environment };
  }

  route(queue: string): Route {
    const end = endpoint(USER, this.listener, `/queues/${queue}`);
    return { sender: end, receiver: end };
  }

  topic(name: string, subscribers: number): Ends {
    const receivers = subscriptionsOf(name, subscribers).map((queue) => this.route(queue).receiver);
    return { senders: [endpoint(USER, this.listener, `/exchanges/${name}`)], receivers };
  }

  cpuSeconds(): Record<string, number> {
    return this.daemon ? { broker: cpuSeconds(family(this.daemon.pid)) } : {};
  }

  async stop(cleanly = false): Promise<void> {
    await this.daemon?.stop(cleanly ? 'SIGTERM' : 'SIGKILL');
    await this.portMapper?.stop('SIGKILL');
  }

  private script(name: string): string {
    return join(this.home, 'lib', 'rabbitmq', 'sbin', name);
  }
}
