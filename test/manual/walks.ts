// For each page: what must be there before its examples can run, and what they must then have done.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { freePort } from '../../node/cli/demo/ports.ts';
import { PASSWORD } from '../kit/client.ts';
import { freshClone } from '../kit/clone.ts';
import { SpawnedNode } from '../kit/processes.ts';
import { respondWith } from '../web/kit.ts';
import { SINGLES } from './coverage.ts';
import { blockWith, read } from './pages.ts';
import { showsTheSame } from './shell.ts';
import {
  childOf,
  children,
  keysIn,
  logIn,
  logins,
  MAKE_PKI,
  startNode,
  tlsOf,
  useNode,
  withCheckout,
  withNode,
  withOwnTerminal,
} from './stage.ts';

const MESSAGE_ID = /RZD\.MSK-[\da-f]{12}-\d+/g;

/** curl asks a person for the password. */
const withPasswords = (reader) => reader.replace(/ -u ([\w.]+) /g, ` -u $1:${PASSWORD} `);

const textsFor = async (node, address, count = 1) =>
  (await (await logIn(node, address)).receive(address, count)).map(({ body }) => String(body.content ?? body));

/** The command under test is then the one that the page installs. */
const inFreshClone = (reader) => reader.type(`rm bin/aos2; cd '${freshClone()}'`);

const FIRST_STEPS = {
  async 'README.md'(reader) {
    await inFreshClone(reader);
    await withOwnTerminal(reader);
    expect(await reader.follow()).toContain(read('README.md'));
  },

  async 'docs/quick-start.md'(reader) {
    for (const port of [5672, 5673, 8080, 8081]) reader.usePort(port, await freePort());
    await inFreshClone(reader);
    const output = await reader.follow('echo "admin');
    expect(output).toContain('Поезд 2042 прибыл');
    const url = reader.adapt('http://127.0.0.1:8080/');
    expect(await (await fetch(url)).text()).toContain('/console/assets/');
    const [user, password] = output.trimEnd().split('\n').at(-1).split(' ');
    const headers = { 'Content-Type': 'application/json', 'AOS2-Console': '1' };
    const session = await fetch(`${url}api/session`, {
      method: 'POST',
      headers,
      body: JSON.stringify({ user, password }),
    });
    expect(await session.json()).toMatchObject({ node: 'RZD', name: 'admin' });
    await reader.follow();
    expect(await reader.type('find data -name postmaster.pid')).toBe('');
  },

  async 'docs/commands.md'(reader) {
    await withOwnTerminal(reader);
    reader.save('report.xml', '<report/>');
    await reader.follow();
    expect(await reader.type('cat copy.xml')).toBe('<report/>');
  },
};

const ADMINISTRATION = {
  async 'docs/administration.md'(reader) {
    withCheckout(reader, 'examples');
    await reader.type(MAKE_PKI);
    const node = await withNode(reader, { tls: tlsOf(reader), subscribers: [] });
    const { token } = JSON.parse(await reader.type('aos2 token add admin --json'));
    reader.replace('AOS2_TOKEN=...', `AOS2_TOKEN=${token}`);
    reader.replace('msk.example.org', 'localhost');
    reader.replace('/etc/aos2/aos2.yaml', node.configFile);
    await reader.follow('subscriber hold');
    await reader.type('unset AOS2_CONFIG');
    expect(await reader.follow('whoami')).toMatch(/admin.*administrator/s);
    await reader.follow();
    expect(await reader.type('cat all.csv')).toContain('Wagon tracking');

    await reader.type('aos2 subscriber add RZD.MSK.ACCOUNTS --owner Billing');
    reader.save('changed.yaml', 'subscribers: [{ address: RZD.MSK.ACCOUNTS, owner: Accounts, password: another-one }]');
    const dryRun = await reader.type('aos2 apply changed.yaml --dry-run');
    expect(showsTheSame(SINGLES.dryRun.text.replace('BILLING', 'ACCOUNTS'), dryRun), dryRun).toBe(true);
  },

  async 'docs/api.md'(reader) {
    const node = await withNode(reader, children('RZD.MSK.TULA'));
    await (await startNode('RZD.MSK.TULA', childOf(node))).process.linked();
    reader.replace('change-me', PASSWORD);
    withPasswords(reader);
    expect(await reader.follow()).toContain('"held"');
    expect(await textsFor(node, 'RZD.SPB.DUTY')).toEqual(['Train 2042 has arrived']);
  },

  async 'docs/directory.md'(reader) {
    const root = await startNode('RZD', { subscribers: [], ...children('RZD.MSK', 'RZD.SPB') });
    const below = childOf(root, [{ role: 'administrator' }]);
    const msk = await startNode('RZD.MSK', { ...below, subscribers: logins('RZD.MSK.ASOUP') });
    const spb = await startNode('RZD.SPB', below);
    await Promise.all([root, msk, spb].map((node) => node.process.linked()));
    await (await logIn(msk, 'RZD.MSK.ASOUP')).send('RZD.MSK.ASOUP', 'waited');
    reader.replace('rzd.yaml', root.configFile);
    await reader.follow();
    expect(await textsFor(spb, 'RZD.MSK.ASOUP')).toEqual(['waited']);
  },

  async 'docs/logins.md'(reader) {
    const node = await withNode(reader);
    await reader.type('aos2 pki ca --dir . && aos2 pki subscriber RZD.MSK.ASOUP --dir .');
    const { token } = JSON.parse(await reader.type('aos2 token add RZD.MSK.ASOUP --json'));
    const buy = `curl http://127.0.0.1:${node.httpPort}/auth-common/auth -d '{"ident_token": "${token}"}'`;
    const bought = JSON.parse(await reader.type(buy));
    await reader.type(`ACCESS_TOKEN=${bought.access_token}`);
    reader.replace('aos2_...', token);
    reader.replace('"..."', `"${bought.refresh_token}"`);
    withPasswords(reader);
    expect((await reader.follow()).match(/Fingerprint=|"access_token"/g)).toHaveLength(3);
    expect(await textsFor(node, 'RZD.MSK.ASOUP')).toEqual(['hello']);
  },

  async 'docs/tls.md'(reader) {
    reader.replace(/(?<=amqps:\/\/msk\.example\.org)(?!:)/g, ':5671');
    reader.replace('msk.example.org', 'localhost');
    await reader.follow('pki ca');
    const { subscribers } = keysIn(reader, 'listen:');
    const node = await startNode('RZD.MSK', { tls: tlsOf(reader), subscribers });
    reader.usePort(5671, node.amqpPort);
    reader.usePort(8443, node.httpPort);
    await reader.follow();
    expect((await node.process.status()).queues).toMatchObject([{ name: 'RZD.MSK.APP', messages: 1 }]);
  },

  async 'docs/backup.md'(reader) {
    const node = await useNode(reader, await SpawnedNode.start('RZD.MSK'));
    await node.stop();
    reader.replace('/backups/', `${reader.folder}/`);
    await reader.follow();
    expect((await node.start()).events).toMatchObject([{ kind: 'restored' }]);
  },
};

const RECORDS = {
  async 'docs/trace.md'(reader) {
    const aliases = [{ address: 'RZD.DESK', to: 'RZD.DUTY' }];
    const root = await startNode('RZD', {
      subscribers: logins('RZD.DUTY'),
      aliases,
      ...children('RZD.MSK', 'RZD.SPB'),
    });
    const node = await withNode(reader, { ...childOf(root), subscribers: logins('RZD.MSK.ASOUP') });
    await node.process.linked();
    await (await logIn(node, 'RZD.MSK.ASOUP')).send('RZD.SPB.DUTY', { subject: 'bill', body: 'x' });
    reader.replace(MESSAGE_ID, (await reader.type('aos2 journal')).match(MESSAGE_ID)[0]);
    await reader.follow();
  },

  async 'docs/archive.md'(reader) {
    const subscribers = logins('RZD.MSK.ASOUP', 'RZD.MSK.TEST');
    const node = await withNode(reader, { ...keysIn(reader, 'keep: 90d'), subscribers });
    await (await logIn(node, 'RZD.MSK.TEST')).send('RZD.MSK.ASOUP', { subject: 'bill', body: '<a>Вагон 4217</a>' });
    const [id] = (await reader.type('aos2 archive search')).match(MESSAGE_ID);
    reader.replace(MESSAGE_ID, id);
    expect(await reader.follow()).toContain(id);
    expect(await reader.type('cat body.xml bills.csv')).toMatch(new RegExp(`^<a>Вагон 4217</a>.*${id}`, 's'));
    expect(await textsFor(node, 'RZD.MSK.TEST')).toEqual(['<a>Вагон 4217</a>']);
  },

  async 'docs/monitoring.md'(reader) {
    const node = await withNode(reader, { ...children('RZD.MSK.TULA'), monitoring: { checkEvery: '1s' } });
    await startNode('RZD.MSK.TULA', childOf(node));
    await expect.poll(() => reader.type('aos2 events')).toContain('link-up');
    expect(await reader.follow()).toContain('link-up');
  },
};

const INTEGRATION = {
  async 'docs/flows.md'(reader) {
    reader.save('aos2.yaml', `node: RZD.MSK\n${blockWith(reader.page, 'address: RZD.MSK.BUS').text}`);
    await reader.follow('flow test');
    await withNode(reader);
    reader.save('services.csv', 'business,service,to,senders\nbilling,rates,RZD.MSK.TARIFF,*\n');
    await reader.follow();
    expect(await reader.type('aos2 table show services')).toContain('rates');
  },

  async 'docs/business-processes.md'(reader) {
    withCheckout(reader, 'examples');
    const keys = keysIn(reader, 'name: mars-systems');
    for (const name of ['request.json', 'reply.json']) {
      keys.flows[1].files = { ...keys.flows[1].files, [name]: read(`examples/mars/${name}`) };
    }
    await withNode(reader, { ...keys, subscribers: logins('MARS.IS_1') }, 'MARS');
    await reader.type('aos2 mars import examples/mars/business-processes.csv');
    withPasswords(reader);
    expect(await reader.follow()).toContain('"HRoute_To":"SRV.ATLASMAP.COMMON.IN"');
  },

  async 'docs/web-services.md'(reader) {
    const node = await withNode(reader, { services: keysIn(reader, 'name: rates').services.filter(({ to }) => to) });
    await respondWith(await logIn(node, 'RZD.MSK.ASOUP'), 'RZD.MSK.ASOUP', ({ body, application_properties }) => ({
      body: `${application_properties.http_path} ${body}`,
    }));
    expect(await reader.follow()).toBe('/today {"wagon": 7}');
  },

  async 'docs/store.md'(reader) {
    const node = await withNode(reader);
    expect(await reader.follow()).toContain('<waybill/>');
    await reader.type(reader.adapt(blockWith(reader.page, 'waitbefore').text.replace(/^curl "\$STORE\/.*/m, '')));
    await node.database.query(SINGLES.storeQueries.text);
    expect(await node.database.query('SELECT FROM stored_messages WHERE due_ms > 0')).toEqual([]);
    await node.restart();
    expect(await textsFor(node, 'RZD.MSK.APP2')).toEqual(['<waybill/>']);
  },

  async 'docs/legacy-profiles.md'(reader) {
    withCheckout(reader, 'examples');
    await reader.follow();
  },
};

/** The application `app` of the JMS pages. */
async function withApplication(reader) {
  const { subscribers, queues } = keysIn({ page: 'docs/jms.md' }, 'login: app');
  const node = await withNode(reader, {
    queues,
    subscribers: [...subscribers, ...logins('RZD.MSK.APP2', 'RZD.SPB.DUTY')],
  });
  reader.replace('//host:', '//127.0.0.1:');
  await reader.type(`export JMS_URL=tcp://127.0.0.1:${node.amqpPort}`);
  return node;
}

const PROGRAMMING = {
  async 'docs/messaging.md'(reader) {
    withCheckout(reader);
    const node = await withNode(reader);
    expect(blockWith(reader.page, 'rhea').text).toContain("host: '127.0.0.1', port: 5672");
    reader.replace('port: 5672', `port: ${node.amqpPort}`);
    expect(await reader.follow()).toBe('hello from RZD.MSK.APP1\n');
  },

  async 'docs/jms.md'(reader) {
    const node = await withApplication(reader);
    await reader.follow();
    expect(await textsFor(node, 'RZD.SPB.DUTY')).toEqual(['2041 is late']);
  },

  async 'docs/core.md'(reader) {
    const node = await withApplication(reader);
    await reader.follow();
    expect(await textsFor(node, 'RZD.MSK.APP2')).toEqual(['Core']);
  },

  async 'docs/clients.md'(reader) {
    withCheckout(reader, 'clients', 'dist/clients');
    const subscribers = logins('RZD.MSK.APP1', 'RZD.MSK.ASOUP', 'RZD.MSK.TARIFF', 'RZD.SPB.DUTY');
    reader.replace(/\/\/[ab]:/g, '//127.0.0.1:');
    const node = await withNode(reader, { subscribers });
    await respondWith(await logIn(node, 'RZD.MSK.TARIFF'), 'RZD.MSK.TARIFF', () => ({ body: '7' }));
    reader.replace('npm run build\n', '');
    reader.replace(/^cd clients.*/gs, '($&)');
    await reader.type('export AOS2_PASSWORD=$PASSWORD');
    expect((await reader.follow('aos2_example')).match(/Where is 2204\? At Tula/g)).toHaveLength(3);
    expect(await textsFor(node, 'RZD.SPB.DUTY', 3)).toEqual(Array(3).fill('Train 2204 has arrived'));

    await reader.type(`${MAKE_PKI} && aos2 pki subscriber RZD.MSK.APP1`);
    cpSync(join(reader.folder, 'pki'), reader.folder, { recursive: true });
    const secure = await startNode('RZD.MSK', {
      tls: tlsOf(reader),
      subscribers: [{ address: 'RZD.MSK.APP1', certificate: true }, ...logins('RZD.MSK.APP2')],
    });
    reader.replace('msk.example.org', 'localhost:5671');
    reader.usePort(5671, secure.amqpPort);
    await reader.type('export KEY_STORE_PASSWORD=$(cat RZD.MSK.APP1.password)');
    await reader.follow();
    expect((await secure.process.status()).queues).toMatchObject([{ name: 'RZD.MSK.APP2', messages: 3 }]);
  },
};

export const WALKS = { ...FIRST_STEPS, ...ADMINISTRATION, ...RECORDS, ...INTEGRATION, ...PROGRAMMING };
