import { spawn } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { KAFKA_JARS, KafkaServer } from '../../../bench/connectors/kafka/server.ts';
import { JavaProgram } from '../../kit/java.ts';
import { scratchDirectory } from '../../kit/scratch.ts';

export const KAFKA_USER = { user: 'bridge', password: 'kafka-secret' };

const SMALL = ['-Xmx384m', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-XX:-UsePerfData'];
/** A killed broker may register again only once its session has run out. */
const QUICK = { 'broker.session.timeout.ms': 3000, 'broker.heartbeat.interval.ms': 300 };
const CLEANER = {
  'log.cleaner.enable': true,
  'log.cleaner.backoff.ms': 200,
  'log.cleaner.dedupe.buffer.size': 2 ** 21,
};

/** `SSL` asks for a client's certificate, and `SASL_SSL` for a login. */
function secured(pki, directory) {
  const { cert, key, ca } = pki.node('kafka');
  const keyStore = join(directory, 'kafka.pem');
  writeFileSync(keyStore, `${readFileSync(key)}${readFileSync(cert)}`);
  const { user, password } = KAFKA_USER;
  const jaas = (name, text) => ({
    [`listener.name.sasl_ssl.${name}.sasl.jaas.config`]: `org.apache.kafka.common.security.${text};`,
  });
  return {
    protocols: ['SSL', 'SASL_SSL'],
    format: ['--add-scram', `SCRAM-SHA-512=[name=${user},password=${password}]`],
    properties: {
      'ssl.keystore.type': 'PEM',
      'ssl.keystore.location': keyStore,
      'ssl.truststore.type': 'PEM',
      'ssl.truststore.location': ca,
      'ssl.client.auth': 'required',
      'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-512',
      ...jaas('plain', `plain.PlainLoginModule required user_${user}="${password}"`),
      ...jaas('scram-sha-512', 'scram.ScramLoginModule required'),
    },
  };
}

/** A real Kafka and its Java client for the tests of one file; make it at the top level. */
export class TestKafka {
  server;
  private client;
  private answers;

  constructor(pki = undefined) {
    const directory = mkdtempSync(join(tmpdir(), 'aos2-test-kafka-'));
    beforeAll(async () => {
      const security = pki && secured(pki, directory);
      const properties = { ...QUICK, ...CLEANER, ...security?.properties };
      this.server = await KafkaServer.create(directory, { ...security, properties, java: SMALL });
      const program = await JavaProgram.build(KAFKA_JARS, 'test/peers/kafka/KafkaClient.java');
      const quiet = { 'org.slf4j.simpleLogger.log.org.apache.kafka': 'off' };
      const command = program.command('KafkaClient', [this.address], quiet);
      this.client = spawn('java', ['-Xmx256m', ...command], { stdio: ['pipe', 'pipe', 'inherit'] });
      this.answers = createInterface(this.client.stdout)[Symbol.asyncIterator]();
      await this.server.start();
    }, 300_000);
    afterAll(async () => {
      this.client?.kill('SIGKILL');
      await this.server?.kill();
      rmSync(directory, { recursive: true, force: true });
    });
  }

  get address() {
    return this.server.address;
  }

  /** It ends with the test. */
  async addBroker() {
    const second = await KafkaServer.create(scratchDirectory(), { joins: this.server, properties: QUICK, java: SMALL });
    onTestFinished(() => second.kill());
    await second.start();
    return second;
  }

  /** See KafkaClient.java. */
  async ask(action, request) {
    this.client.stdin.write(`${JSON.stringify({ action, ...request })}\n`);
    const { result, error } = JSON.parse((await this.answers.next()).value);
    if (error) throw new Error(error);
    return result;
  }

  create(topic, partitions = 1, config = {}) {
    return this.ask('create', { topic, partitions, config });
  }

  /** A string stands for a record with that value alone. */
  produce(topic, records, more = {}) {
    const whole = records.map((record) => (typeof record === 'string' ? { value: record } : record));
    return this.ask('produce', { topic, records: whole, ...more });
  }

  async read(topic) {
    const records = await this.ask('read', { topic });
    return records.map((record) => ({ ...record, headers: Object.fromEntries(record.headers) }));
  }
}
