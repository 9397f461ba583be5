import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { Client, PASSWORD } from '../kit/client.ts';
import { aos2, ROOT, SpawnedNode } from '../kit/processes.ts';
import { artemisForFile } from './broker-kit.ts';
import { TestKafka } from './kafka/kit.ts';

const EXAMPLE = join(ROOT, 'examples/mars');
const REQUEST = JSON.stringify({ id: 42, station: 'Tula', wagons: [{ number: '52345678', tons: 61.5 }] });
const REPLY = '<Reply xmlns="urn:example:is2" id="42"><Status>A</Status><Track>7</Track></Reply>';
const START = { HSYS_ID: 'ADP.IS_1', HSender: 'IS_1', HReceiver: 'IS_2', HOrganization: 'TEST' };

const artemis = artemisForFile();
const kafka = new TestKafka();

const textOf = ({ body }) => String(body.content ?? body);

async function startExample() {
  const variables = {
    PASSWORD,
    BROKER2_URL: artemis.keys.urls[0],
    BROKER2_USER: 'mars',
    BROKER2_PASSWORD: PASSWORD,
    KAFKA_URL: `kafka://${kafka.address}`,
  };
  const text = readFileSync(join(EXAMPLE, 'connected.yaml'), 'utf8').replace(
    /\$\{(\w+)\}/g,
    (_, name) => variables[name],
  );
  const { data, ...keys } = parse(text);
  const node = await SpawnedNode.create('MARS', keys);
  cpSync(EXAMPLE, node.folder, { recursive: true });
  await node.start();
  const imported = await aos2(['mars', 'import', 'business-processes.csv', '-c', node.configFile], {
    cwd: node.folder,
  });
  expect(imported).toMatchObject({ status: 0, stderr: '' });
  return Client.connect(node.amqpPort, 'MARS.IS_1');
}

it("runs both branches of the example's process table through a real Artemis and a real Kafka", async () => {
  await Promise.all([kafka.create('test.topic.rq'), kafka.create('test.topic.rs')]);
  const first = await startExample();
  const ask = (headers) =>
    first.send('MARS.BP_ROUTER', {
      subject: 'TEST.MESSAGE.RQ',
      body: REQUEST,
      application_properties: { ...START, ...headers },
    });
  const answer = async () => (await first.receive('ADP.IS_1.IN'))[0];

  const second = await Client.connect(artemis.port, 'is2');
  await ask({ HMessageID: 'm0' });
  const [request] = await second.receive({ address: 'ADP.IS_2.IN', capabilities: ['queue'] });
  expect(request.message.subject).toBe('TEST.MESSAGE.RQ:FROM_BROKER:BROKER1');
  expect(textOf(request)).toMatch(/<.*52345678/s);
  const reply = {
    durable: true,
    subject: request.message.subject,
    body: REPLY,
    application_properties: request.properties,
  };
  await (await second.sender({ address: 'SRV.BROKER.SWITCH.IN', capabilities: ['queue'] })).post(reply);
  const mapped = await answer();
  expect(JSON.parse(textOf(mapped))).toEqual({ id: 42, status: 'accepted', track: 7 });
  expect(mapped.properties).toMatchObject({
    stmq_type: 'TEST.MESSAGE.RS',
    stmq_from: 'MARS.BROKER2',
    HMessageID: 'm0',
  });

  await ask({ HMessageID: 'm1', HROUTE_HOP_KEY: '1' });
  await expect.poll(() => kafka.read('test.topic.rq'), { interval: 200 }).toHaveLength(1);
  const [{ value, headers }] = await kafka.read('test.topic.rq');
  expect(value).toBe(REQUEST);
  expect(headers).toMatchObject({ HEventId: 'm1', HEventType: 'TEST.MESSAGE.RQ', HPublisher: 'IS_1' });
  // One reply carries the process on in its headers, and the other is placed by the settings MAP and ROUTE.
  const carried = Object.entries({ ...headers, HEventId: 'r1', HEventMainId: 'm1', HPublisher: 'IS_2' });
  await kafka.produce('test.topic.rs', [
    { value: '"carried"', headers: carried },
    { value: '"bare"', headers: [['HEventMainId', 'm1']] },
  ]);
  for (const text of ['"carried"', '"bare"']) {
    const got = await answer();
    expect(textOf(got)).toBe(text);
    expect(got.properties).toMatchObject({
      stmq_type: 'TEST.MESSAGE.RS',
      HBPID: 'ROUTE.IS_1.IS_2',
      HSender: 'IS_2',
      HCorrelationMsgID: 'm1',
      HMainID: 'm1',
    });
  }
});
