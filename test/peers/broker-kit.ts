import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect } from 'vitest';
// The benchmark finds its files from where it is built.
import { Artemis, DROPS_DUPLICATES, SMALL_JOURNAL } from '../../dist/bench/brokers/artemis.js';
import { PASSWORD } from '../../dist/bench/brokers/broker.js';
import { RabbitMq, USER } from '../../dist/bench/brokers/rabbitmq.js';
import { range } from '../kit/client.ts';

const INSTALL_MS_MAX = 600_000;

/** One real broker for all tests of a file. `keys` are those of a connector that reaches it. */
export function peerForFile(make, queues, login) {
  let directory = '';
  let broker = null;
  const peer = {
    start: () => broker.start(directory, queues),
    /** kill -9. */
    kill: () => broker.stop(),
    get port() {
      return Number(broker.listener.split(':')[1]);
    },
    get ca() {
      return broker.certificate && readFileSync(broker.certificate.ca, 'utf8');
    },
    get keys() {
      const url = `${peer.ca ? 'amqps' : 'amqp'}://${broker.listener}`;
      return { ...login, urls: [url], ...(peer.ca && { tls: { ca: peer.ca } }) };
    },
  };
  beforeAll(async () => {
    directory = mkdtempSync(join(tmpdir(), 'aos2-test-'));
    broker = make();
    await peer.start();
  }, INSTALL_MS_MAX);
  afterAll(async () => {
    await broker?.stop();
    rmSync(directory, { recursive: true, force: true });
  });
  return peer;
}

/** It makes queues on first use, and takes any login. */
export function artemisForFile({ secure = false, properties = {} } = {}) {
  const options = { heapMib: 256, properties: { ...SMALL_JOURNAL, ...DROPS_DUPLICATES, ...properties } };
  return peerForFile(() => new Artemis(secure, options), [], { kind: 'amqp' });
}

export function rabbitMqForFile({ secure = false } = {}) {
  return peerForFile(() => new RabbitMq(secure), [], { kind: 'rabbitmq', user: USER, password: PASSWORD });
}

/** The status of a target or a source, from a node in this process or from its status. */
export function endOf(status, remote, direction = 'out') {
  return status.connectors?.find((end) => end.remote === remote && end.direction === direction);
}

/** Every number came, and the first comings are in order. Gives those that came again. */
export function expectAllInOrder(numbers, count) {
  expect([...new Set(numbers)]).toEqual(range(count));
  const seen = new Set();
  return numbers.flatMap((number, place) => (seen.size === seen.add(number).size ? place : []));
}
