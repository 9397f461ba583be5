import { delimiter, dirname, join } from 'node:path';
import { build, cachedFolder } from '../../scripts/cache.js';
import { compile, dependenciesOf } from '../../scripts/java.js';
import { ask } from '../http.ts';
import { LOOPBACK } from '../processes.ts';
import type { RestSender } from '../rest.ts';
import { Artemis, FILES, POM, type Program } from './artemis.ts';
import { PASSWORD } from './broker.ts';

/** As rest-pom.xml names it. */
const DISTRIBUTION = 'apache-artemis-2.19.0-bin.tar.gz';
const JARS = ['artemis-rest', 'artemis-jms-client', 'jakarta.jms-api', 'jaxb-impl', 'jetty-all', 'tomcat-servlet-api'];
const IN_VM = 'org.apache.activemq.artemis.core.remoting.impl.invm.InVMAcceptorFactory';

/** The benchmark's Artemis, with the REST interface of an earlier release in the same JVM. */
export class ArtemisRest extends Artemis {
  private url = '';

  constructor() {
    super(false, { properties: { 'acceptorConfigurations.rest.factoryClassName': IN_VM } });
  }

  override async start(directory: string, queues: readonly string[]): Promise<string> {
    const description = await super.start(directory, queues);
    this.url = `http://${LOOPBACK}:${await this.announcement('rest')}`;
    return description;
  }

  login(queue: string): RestSender {
    return { url: this.url, user: 'bench', password: PASSWORD, queue };
  }

  async expectWaiting(queue: string, expected: number, when: string): Promise<void> {
    const waiting = Number((await ask(this.login(queue), 'GET', `/waiting/${queue}`)).text);
    if (waiting !== expected) throw new Error(`Artemis reports ${waiting} waiting messages ${when}, not ${expected}.`);
  }

  protected override async prepare(): Promise<Program> {
    const resteasy = await dependenciesOf(join(FILES, 'rest-pom.xml'));
    const archive = join(dirname(resteasy), DISTRIBUTION);
    const members = JARS.map((name) => `*/lib/${name}-[0-9]*.jar`);
    const unpacked = await cachedFolder('java', [archive, ...members], (folder) =>
      build('tar', ['-xf', archive, '-C', folder, '--strip-components=2', '--wildcards', ...members]),
    );
    const jars = [await dependenciesOf(POM), resteasy, join(unpacked, '*')].join(delimiter);
    const sources = ['RestServer.java', 'Launcher.java'].map((name) => join(FILES, name));
    return { main: 'RestServer', classPath: [FILES, await compile(sources, jars)] };
  }
}
