import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { putting } from '../node/directory/index.ts';
import { apiAs } from './api-kit.ts';
import { TestNode } from './kit/tree.ts';

const SAMPLE = readFileSync(new URL('../examples/mars/business-processes.csv', import.meta.url), 'utf8');
const TITLES =
  'BP_ID,SYS_ID,ROUTE_HOP,ORGANIZATION,JMS_TYPE,SENDER,RECEIVER,WORK_FLAG,TRANS_HOP,ROUTE_TO,ROUTE_HOP_KEY,KEY1,KEY3,FAULT_ROUTE_TO,FAULT_HOP,WRITE_BODY';
const START = { HSender: 'A', HReceiver: 'B', HOrganization: 'ORG' };
const STOCK = 'MARS.BP_ROUTER.STOCK.TRANSIT';

/** `N.A` is the adapter ADP.A and `N.B` is ADP.B; `N.C` is none, and reads every queue. */
async function start(rows, { flows = [], router = {} } = {}) {
  const node = await TestNode.start('N');
  const api = await apiAs(node, 'admin');
  const load = (table, ...lines) => api.put(`/api/mars/tables/${table}`, lines.join('\n'));
  const queues = ['OUT', 'OTHER', 'FAULTS', STOCK].map((name) => putting('queues', { name, readers: ['N.C'] }));
  await node.change(...queues);
  await load('systems', 'address,sys_id', 'N.A,ADP.A', 'N.B,"ADP.B,ADP.B2"', 'N.ROUTER,*', 'N.SERVICE,*');
  await load('bindings', 'NAME,ADDRESS', 'SRV.IN,N.SERVICE', 'WEST:OUT,OTHER');
  if (rows.length > 0) await load('processes', TITLES, ...rows);
  for (const flow of [{ address: 'N.ROUTER', steps: [{ process: router }, 'finish'] }, ...flows]) {
    await api.post('/api/flows', flow);
  }
  const clients = {};
  for (const name of 'ABC') clients[name] = await node.login(name);
  const send = (from, properties = {}, { to = 'N.ROUTER', subject = 'RQ', body = 'text' } = {}) =>
    clients[from].send(to, { subject, body, application_properties: { ...START, ...properties } });
  const take = async (queue) => (await clients.C.receive(queue))[0];
  const dead = async () => (await node.deadLetters())[0].properties.stmq_reason;
  return { node, api, load, send, take, dead, clients };
}

const service = (settings, ...steps) => ({
  address: 'N.SERVICE',
  steps: [{ process: { service: 'SRV', ...settings } }, ...steps, 'finish'],
});

it('imports the table with either spelling, adds its queues, and audits it', async () => {
  const node = await TestNode.start();
  const api = await apiAs(node, 'admin');
  const url = '/api/mars/tables/processes';
  expect((await api.put(`${url}?dryRun=true`, SAMPLE)).rows).toBe(9);
  expect((await api.ask('GET', '/api/tables/mars-processes')).status).toBe(404);
  const { queues, unbound } = await api.put(url, SAMPLE);
  expect(queues).toEqual(expect.arrayContaining(['ADP.IS_1.IN', 'FAULT.QUEUE', STOCK]));
  expect(unbound).toEqual(expect.arrayContaining(['BROKER2:ADP.IS_2.IN', 'Kafka:test.topic.rq']));
  expect((await api.get('/api/queues')).items.map(({ name }) => name).sort()).toEqual(queues.sort());
  const { rows } = await api.get('/api/tables/mars-processes');
  expect(rows[4]).toMatchObject({ ORGANIZATION: 'TEST', DESCR: 'Ответ', ROUTE_HOP_KEY: '', ROW: '5' });
  const right = SAMPLE.replace('ZATON', 'ZATION').replace('HOPE', 'HOP').replace('PERSISTEN', 'Persistent');
  expect((await api.put(url, `Processes\n\n${right.slice(1).replaceAll(';', '\t')}`)).queues).toEqual([]);
  expect((await api.get('/api/tables/mars-processes')).rows).toEqual(rows);
  await expect.poll(async () => JSON.stringify(await api.get('/api/audit'))).toContain('mars-processes');
});

it('names each faulty row and changes nothing', async () => {
  const { api } = await start(['P,ADP.A,0,ORG,RQ,A,B,1,0,OUT']);
  const refused = (table, ...lines) => api.ask('PUT', `/api/mars/tables/${table}`, lines.join('\n'));
  const { status, body } = await refused(
    'processes',
    TITLES,
    'P,S,0,O,,,,1,0,NEW',
    'P,S,x,O,,,,2,0,Q',
    'P,S,0,O,,,,1,0',
  );
  expect(status).toBe(400);
  expect(body.problems.map(({ row, letter, column }) => `${row} ${letter} ${column}`)).toEqual([
    '3 C ROUTE_HOP',
    '3 H WORK_FLAG',
    '4 J ROUTE_TO',
  ]);
  expect((await api.get('/api/tables/mars-processes')).rows).toHaveLength(1);
  expect((await api.ask('GET', '/api/queues/NEW')).status).toBe(404);
  const error = async (...request) => (await refused(...request)).body.error;
  expect(await error('processes', 'BP_ID,SYS_ID', 'P,S')).toMatch(/lacks the column ROUTE_HOP, ORGANIZATION/);
  expect(await error('rules', 'strategy_name,filter_rule', 's,Body=(a')).toMatch(/row 2, FILTER_RULE: the pattern/);
  expect(await error('strategies', 'strategy_name,strategy_value', 's,DROP@soon')).toMatch(/row 2, STRATEGY_VALUE/);
  expect(await error('properties', 'SYS_ID,PROPERTY_NAME', 'bp-router,AUTH_TOKEN')).toMatch(/logs in as a subscriber/);
});

it('picks a branch by any spelling, passes over rows that do not work, and follows a live change', async () => {
  const { send, take, load, dead } = await start([
    'OFF,ADP.A,0,ORG,RQ,A,B,0,0,OUT,0',
    'LATER,ADP.A,4,ORG,RQ,A,B,1,4,OUT,0',
    'ANY,ADP.A,0,ORG,RQ,A,B,1,0,OUT,',
    'ZERO,ADP.A,0,ORG,RQ,A,B,1,0,OUT,0',
    'ONE,ADP.A,0,ORG,RQ,A,B,1,0,OUT,1',
  ]);
  const processOf = (headers) => send('A', headers).then(async () => (await take('OUT')).properties.HBPID);
  expect(await processOf({})).toBe('ZERO');
  for (const name of ['HROUTE_HOP_KEY', 'HRoute_Hop_Key1', 'HRoute_Hope_key']) {
    expect(await processOf({ [name]: 1 })).toBe('ONE');
  }
  expect(await processOf({ HROUTE_HOP_KEY: '7' })).toBe('ANY');
  await send('A', { HROUTE_HOP_KEY: '0', HRoute_Hope_key: '1' });
  expect(await dead()).toMatch(/spelled in two ways/);
  await load('processes', TITLES, 'NEW,ADP.A,0,ORG,RQ,A,B,1,0,OUT');
  expect(await processOf({})).toBe('NEW');
});

it('keeps a blank type and key', async () => {
  const rows = ['P,ADP.A,0,ORG,RQ,A,B,1,0,SRV.IN,,first,,,,0', 'P,SRV,1,ORG,,A,B,1,5,OUT,,,,,,1'];
  const { send, take } = await start(rows, { flows: [service()] });
  await send('A', { HKey2: 'own', hroute_to: 'ELSEWHERE', own: 5 }, { body: 'тело' });
  const { message, properties } = await take('OUT');
  expect(message.subject).toBe('RQ');
  expect(properties).toMatchObject({
    HBPID: 'P',
    HKey1: 'first',
    HROUTE_HOP: '2',
    HTrans_Hop: '5',
    HRoute_To: 'OUT',
    own: 5,
  });
  expect(properties.HMessageID).toHaveLength(36);
  expect(Object.keys(properties)).not.toEqual(expect.arrayContaining(['HKey2']));
  expect(Object.keys(properties)).not.toContain('hroute_to');
});

it("sends the original to the row's fault route when a service fails", async () => {
  const rows = ['P,ADP.A,0,ORG,RQ,A,B,1,0,SRV.IN', 'P,SRV,1,ORG,,A,B,1,1,OUT,,,,FAULTS,9'];
  const { send, take } = await start(rows, { flows: [service({}, 'jsonToXml')] });
  await send('A', {}, { body: '{broken' });
  const { body, properties } = await take('FAULTS');
  expect([body, properties.HFault_Hop]).toEqual(['{broken', '9']);
  expect(properties.stmq_reason).toMatch(/jsonToXml.*not JSON/);
});

it.each([false, true])('stocks a message that has no process, with hard mode %s', async (hardMode) => {
  const { send, take } = await start(['P,ADP.A,0,ORG,RQ,A,B,1,0,OUT'], { router: { hardMode } });
  await send('A', {}, { subject: 'UNKNOWN' });
  const { HOrganization, HOrganizationOriginal } = (await take(STOCK)).properties;
  expect([HOrganization, HOrganizationOriginal]).toEqual(hardMode ? [undefined, 'ORG'] : ['ORG', undefined]);
});

it('lets no subscriber pass as another system, unless the table says so', async () => {
  const rows = ['P,ADP.A,0,ORG,RQ,A,B,1,0,SRV.IN', 'P,SRV,1,ORG,,A,B,1,1,OUT', 'P,ADP.B,2,ORG,RS,,A,1,2,OUT'];
  const guard = { address: 'N.GUARD', intercept: [{ to: 'OUT' }], steps: ['processGuard'] };
  const { send, take, dead, load } = await start(rows, { flows: [service(), guard] });
  const midway = { HBPID: 'P', HROUTE_HOP: '1' };
  for (const [from, headers, to, cause] of [
    ['C', { HSYS_ID: 'ADP.A' }, 'N.ROUTER', /N.C may not act as the system "ADP.A"/],
    ['B', { hsys_id: 'ADP.A' }, 'N.ROUTER', /N.B may not act as/],
    ['A', { HSYS_ID: 'SRV', ...midway }, 'N.ROUTER', /N.A may not act as/],
    ['B', { HSYS_ID: 'ADP.B', HBPID: 'P', HROUTE_HOP: '2' }, 'N.ROUTER', /N.B may not send for "A"/],
    ['A', midway, 'N.SERVICE', /N.A may not send straight to the service SRV/],
    ['C', {}, 'OUT', /N.C may not send straight to OUT/],
  ]) {
    await send(from, headers, { to });
    expect(await dead()).toMatch(cause);
  }
  await load('systems', 'ADDRESS,SYS_ID', 'N.C,*', 'N.ROUTER,*', 'N.SERVICE,*');
  await send('C', { HSYS_ID: 'ADP.A' });
  expect((await take('OUT')).properties).toMatchObject({ HSender: 'A', stmq_from: 'N.C' });
});

it('returns a reply to the broker of its request, with changed ids', async () => {
  const rows = [
    'P,ADP.B,3,ORG,,B,A,1,3,SRV.IN',
    'P,SRV,4,ORG,,B,A,1,4,OUT,,,CHANGE_HEADERS',
    'P,SRV,2,ORG,RQ:FROM_BROKER:WEST,A,B,1,2,OUT',
  ];
  const { send, take, dead } = await start(rows, { flows: [service({ brokerSwitch: true })] });
  await send(
    'B',
    { HSYS_ID: 'ADP.B', HBPID: 'P', HROUTE_HOP: 3, HMessageID: 'm1' },
    { subject: 'RQ:FROM_BROKER:WEST' },
  );
  const { properties } = await take('OTHER');
  expect(properties).toMatchObject({ stmq_type: 'RQ', HSender: 'B', HCorrelationMsgID: 'm1', HRoute_To: 'WEST:OUT' });
  expect(properties.HMessageID).toHaveLength(36);
  await send('B', { HSYS_ID: 'ADP.B', HBPID: 'P', HROUTE_HOP: 3 }, { subject: 'RQ:FROM_BROKER:N' });
  expect(await dead()).toMatch(/a broker after FROM_BROKER that no JMS_TYPE/);
});

it('holds a process to its rate, while the router goes on', async () => {
  const rows = [
    'P,ADP.A,0,ORG,RQ,A,B,1,0,SRV.IN',
    'P,SRV,1,ORG,,A,B,1,1,OUT,,0.001',
    'Q,ADP.A,0,ORG,FREE,A,B,1,0,OTHER',
  ];
  const { node, send, take } = await start(rows, { flows: [service({}, 'processThrottle')] });
  await send('A', {}, { body: 'first' });
  expect((await take('OUT')).body).toBe('first');
  await send('A', {}, { body: 'second' });
  await send('A', {}, { subject: 'FREE' });
  await take('OTHER');
  expect([node.depth('N.SERVICE'), node.depth('OUT')]).toEqual([1, 0]);
});

it('filters stock: redirects before it drops, forgets old rules, and journals a drop', async () => {
  const filter = { address: 'N.FILTER', intercept: [{ to: STOCK }], steps: ['stockFilter'] };
  const { api, load, send, take, dead } = await start([], { flows: [filter] });
  await load('destinations', 'destination_from;default_destination;strategies', `${STOCK};OUT;junk, moved,brief`);
  await load('strategies', 'strategy_name,strategy_value', 'junk,DROP', 'moved,OTHER@1h', 'brief,DROP@60000');
  await load(
    'rules',
    'strategy_name,filter_rule,update_timestamp',
    'junk,JMSType=SPAM.*,',
    'moved,JMSType=SPAM.*;Body=.*keep.*,',
    'moved,HReceiver=OLD,',
    'brief,JMSType=LAPSED,2020-01-01 10:00:00+03',
  );
  const stock = (subject, body, headers = {}) => send('A', { HSender: '', ...headers }, { subject, body });
  await stock('SPAM1', 'lose');
  await stock('SPAM2', 'do\nkeep it');
  await stock('NOSPAM', 'or', { HReceiver: 'OLD' });
  await stock('LAPSED', 'lapsed');
  await stock('SPAM3', 'x'.repeat(2 ** 17 + 1));
  expect([(await take('OTHER')).body, (await take('OTHER')).body, (await take('OUT')).body]).toEqual([
    'do\nkeep it',
    'or',
    'lapsed',
  ]);
  expect(await dead()).toMatch(/at most 128 KiB/);
  const journey = async () => {
    const { items } = await api.get('/api/messages?type=SPAM1');
    return JSON.stringify(await Promise.all(items.map(({ id }) => api.get(`/api/messages/${encodeURIComponent(id)}`))));
  };
  await expect.poll(journey).toMatch(/dropped.*the strategy junk, by the rule JMSType=SPAM/);
});

it('answers getBp, getMeta and getProperties for a system of the caller alone', async () => {
  const { node, load } = await start(['P,ADP.A,0,ORG,RQ,A,B,1,0,OUT,,ключ', 'P,ADP.A,2,ORG,,B,A,1,2,OTHER']);
  await load('properties', 'SYS_ID,PROPERTY_NAME,PROPERTY_VALUE', 'ADP.A,timeout,5', 'ADP.B,timeout,6');
  const api = await apiAs(node, 'N.A');
  const ask = (method, headers) => api.ask('GET', `/api/mars/${method}`, undefined, headers);
  const { body, headers } = await ask('getBp', { ...START, JMSType: 'RQ', HSYS_ID: 'ADP.A' });
  expect(body).toMatchObject({ HBPID: 'P', HRoute_To: 'OUT', HKey1: 'ключ', HTrans_Hop: '0', WRITE_BODY: '0' });
  expect(headers.get('HBPID')).toBe('P');
  const meta = await ask('getMeta', { HBPID: 'P', HROUTE_HOP: '2', HOrganization: 'ORG', JMSType: 'OLD' });
  expect(meta.body).toMatchObject({ JMSType: 'OLD', HSender: 'B', HRoute_To: 'OTHER' });
  expect((await ask('getBp', START)).body.error).toBe('Give the header JMSType');
  expect((await ask('getBp', { ...START, JMSType: 'NONE' })).status).toBe(404);
  expect((await ask('getProperties', { 'hsys-id': 'ADP.A' })).body.properties).toMatchObject([
    { name: 'timeout', value: '5' },
  ]);
  expect((await ask('getProperties', { 'hsys-id': 'ADP.B' })).status).toBe(403);
});

it("takes this node's own name off a queue, and then binds it", async () => {
  const rows = ['P,ADP.A,0,ORG,RQ,A,B,1,0,HERE:SRV.IN', 'P,SRV,1,ORG,,A,B,1,1,HERE:OUT'];
  const { send, take, load } = await start(rows, { router: { broker: 'HERE' }, flows: [service({ broker: 'HERE' })] });
  await send('A');
  expect((await take('OUT')).properties.HRoute_To).toBe('HERE:OUT');
  const more = ['HERE:NEW', 'THERE:NEW'].map((queue) => `Q,S,0,O,,,,1,0,${queue}`);
  expect(await load('processes', TITLES, ...rows, ...more)).toMatchObject({ queues: ['NEW'], unbound: ['THERE:NEW'] });
});

it('refuses a topic with two publishers', async () => {
  const api = await apiAs(await TestNode.start(), 'admin');
  const steps = [{ fromKafka: { publishers: { P1: ['one'], P2: ['two', 'one'] } } }];
  expect(await api.refusal('POST', '/api/flows', { address: 'N.BRIDGE', steps })).toMatch(
    /^400 .*a topic stands twice/,
  );
});

/** `N.C` stands where the Kafka connector does, and its messages have what that gives a record. */
async function startBridge(rows, ...settings) {
  const steps = [{ fromKafka: { publishers: { P1: ['one'], P2: ['two', 'three'] } } }, 'process', 'finish'];
  const started = await start(rows, { flows: [{ address: 'N.BRIDGE', steps }] });
  await started.load('systems', 'ADDRESS,SYS_ID', 'N.C,SRV.BRIDGE');
  await started.load(
    'properties',
    'SYS_ID;PROPERTY_NAME;PROPERTY_VALUE;DESCRIPTION',
    'OTHER;MAP.three;NO;1',
    ...settings,
  );
  const publish = (kafka_topic, headers = {}) =>
    started.clients.C.send('N.BRIDGE', { body: 'event', application_properties: { kafka_topic, ...headers } });
  return { ...started, publish };
}

it("gives a Kafka record MARS's headers, or their defaults", async () => {
  const rows = ['D,SRV.BRIDGE,0,NULL,three,P2,SRV.BRIDGE,1,0,OUT', 'G,SRV.BRIDGE,0,ORG,EVENT,OWN,B,1,0,OUT'];
  const { publish, take } = await startBridge(rows);
  await publish('three');
  const { properties } = await take('OUT');
  expect(properties).toMatchObject({
    HBPID: 'D',
    stmq_type: 'three',
    HPublisher: 'P2',
    HMainID: properties.HMessageID,
  });
  expect(properties.HMessageID).toHaveLength(36);
  expect(properties).not.toHaveProperty('HCorrelationMsgID');
  const given = { HEventId: 'e2', HEventMainId: 'e1', HEventType: 'EVENT', HPublisher: 'OWN', HSYS_ID: 'ADP.A' };
  await publish('three', { ...given, HOrganization: 'ORG', HReceiver: 'B' });
  expect((await take('OUT')).properties).toMatchObject({
    HBPID: 'G',
    HMessageID: 'e2',
    HCorrelationMsgID: 'e1',
    HMainID: 'e1',
    HSender: 'OWN',
  });
});

it('follows the settings EMPTY, MAP and ROUTE while they are on', async () => {
  const rows = [
    'FIRST,SRV.BRIDGE,0,ORG,T1,P1,B,1,0,OUT',
    'SECOND,SRV.BRIDGE,0,NULL,T2,P1,SRV.BRIDGE,1,0,OTHER',
    'KEPT,SRV.BRIDGE,2,NULL,RS,P1,A,1,2,OUT',
  ];
  const { publish, take, dead } = await startBridge(
    rows,
    'SRV.BRIDGE;MAP.one;T1, T2;1',
    'SRV.BRIDGE;ROUTE.T1:NULL;HReceiver=B,HOrganization=ORG,note=a=b;1',
    'SRV.BRIDGE;ROUTE.T2:NULL;HReceiver=OFF;0',
    'SRV.BRIDGE;ROUTE.T2:ORG;HReceiver=ELSE;1',
    'SRV.BRIDGE;ROUTE.two:NULL;broken;1',
    'SRV.BRIDGE;EMPTY.OLD;1;1',
    'SRV.BRIDGE;EMPTY.KEPT;0;1',
  );
  await publish('one', { HBPID: 'OLD', HROUTE_HOP: '2', HEventId: 'e' });
  expect((await take('OUT')).properties).toMatchObject({ HBPID: 'FIRST', note: 'a=b', HMessageID: 'e' });
  const { properties } = await take('OTHER');
  expect([properties.HBPID, properties.HMessageID, properties.note]).toEqual(['SECOND', 'e', undefined]);
  await publish('three', { HBPID: 'KEPT', HROUTE_HOP: '2' });
  expect((await take('OUT')).properties.HBPID).toBe('KEPT');
  await publish('two');
  expect(await dead()).toMatch(/ROUTE.two:NULL must be Header=value/);
});

it("names MARS's headers as Kafka's readers expect them", async () => {
  const rows = ['P,ADP.A,0,ORG,RQ,A,B,1,0,SRV.IN', 'P,SRV,1,ORG,,A,B,1,1,OUT'];
  const { send, take } = await start(rows, { flows: [service({}, 'toKafka')] });
  await send('A', { HMessageID: 'm2', HCorrelationMsgID: 'm1', hpublisher: 'forged' });
  const { properties } = await take('OUT');
  expect(properties).toMatchObject({ HEventId: 'm2', HEventMainId: 'm1', HEventType: 'RQ', HPublisher: 'A' });
  expect(properties).not.toHaveProperty('hpublisher');
});
