import { fileURLToPath } from 'node:url';
import { Daemon, freePorts, LOOPBACK } from '../../bench/processes.ts';
import { compile, dependenciesOf } from '../../scripts/java.js';
import { peerForFile } from './broker-kit.ts';
import { connectorSuite, farAmqp } from './connector-suite.ts';

const file = (name) => fileURLToPath(new URL(`activemq/${name}`, import.meta.url));

class Classic {
  listener;
  daemon;

  async start(directory) {
    const classPath = await compile([file('Classic.java')], await dependenciesOf(file('pom.xml')));
    this.listener = `${LOOPBACK}:${(await freePorts(1))[0]}`;
    const parameters = ['-Xmx256m', '-XX:TieredStopAtLevel=1', '-cp', classPath, 'Classic', this.listener];
    this.daemon = new Daemon('activemq', { program: 'java', parameters, directory });
    await this.daemon.until('ready', () => /^ready$/m.test(this.daemon.log()));
  }

  stop() {
    return this.daemon?.stop('SIGKILL');
  }
}

const peer = peerForFile(() => new Classic(), [], { kind: 'amqp' });

connectorSuite(peer, farAmqp(peer, false));
