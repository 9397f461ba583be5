import { randomBytes, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { describe, expect, it } from 'vitest';
import { bodies, Client, PASSWORD, range } from './kit/client.ts';
import { TestPki } from './kit/pki.ts';
import { aos2, launch, PASSWORD as SPAWNED_PASSWORD, SpawnedNode } from './kit/processes.ts';
import { scratchDirectory } from './kit/scratch.ts';
import { dataFrame, NODE_ID, Terminal } from './kit/stdp-terminal.ts';
import { childrenNamed, parentOf, TestNode } from './kit/tree.ts';

const pki = new TestPki();
const stranger = new TestPki('Stranger');
const DESK_ID = '(11 8004 7)15';

const linkCause = (node) => () => node.status().links[0].cause;

describe('AMQP over TLS', () => {
  it('carries small and large messages for rhea, and serves no plain client', async () => {
    const node = await TestNode.start('N', { tls: pki.node('N') });
    const large = randomBytes(5_000_000);
    await (await node.login('A')).send('N.B', ...range(3000).map(String), { body: large });
    const received = bodies(await (await node.login('B')).receive('N.B', 3001));
    expect(received.pop().equals(large)).toBe(true);
    expect(received).toEqual(range(3000).map(String));
    await expect(Client.connect(node.port, 'N.A')).rejects.toThrow();
  });
});

describe('a link over TLS', () => {
  it.each([
    ['a password', { password: PASSWORD }, () => ({ ca: pki.ca })],
    ['its certificate', { certificate: true }, () => pki.node('N.X')],
  ])('carries messages both ways for a child with %s', async (_, proof, files) => {
    const parent = await TestNode.start('N', { tls: pki.node('N'), children: [{ node: 'N.X', ...proof }] });
    const child = await TestNode.start('N.X', {
      tls: files(),
      parent: { ...parentOf(parent), password: proof.password },
    });
    await child.linked();
    const [above, below] = [await parent.login('A'), await child.login('A')];
    await Promise.all([above.send('N.X.A', 'down'), below.send('N.A', 'up')]);
    expect(bodies([...(await above.receive('N.A')), ...(await below.receive('N.X.A'))])).toEqual(['up', 'down']);
    expect(child.status().links).toMatchObject([{ state: 'up', peer: expect.stringMatching(/^amqps:/) }]);
  });

  it('stays down, with the cause, until the parent shows a certificate that is fit', async () => {
    const parent = await TestNode.start('N', { tls: stranger.node('N'), children: childrenNamed('N.X') });
    const child = await TestNode.start('N.X', { tls: { ca: pki.ca }, parent: parentOf(parent) });
    await expect.poll(linkCause(child)).toMatch(/self-signed certificate in certificate chain/);
    await parent.reload({ tls: pki.node('ELSEWHERE', ['elsewhere.example.org']) });
    await expect.poll(linkCause(child)).toMatch(/does not match certificate's altnames/);
    await parent.reload({ tls: pki.client('127.0.0.1') });
    await expect.poll(linkCause(child)).toMatch(/certificate purpose/);
    await parent.reload({ tls: pki.node('N') });
    await child.linked();
  });
});

describe('STDP over TLS', () => {
  const listening = (more) =>
    TestNode.start('N', {
      tls: pki.node('N'),
      stdpListener: { host: '127.0.0.1', port: 0 },
      stdp: { id: NODE_ID, ids: [{ id: NODE_ID, address: 'N.A' }] },
      subscribers: [
        { address: 'N.A', password: PASSWORD },
        { address: 'N.DESK', stdp: { id: DESK_ID, from: ['127.0.0.1'] } },
      ],
      ...more,
    });
  const endpointOf = (node) => ({ host: '127.0.0.1', port: Number(node.status().stdp.split(':')[1]) });

  it('acknowledges a terminal that has closed its sending side', async () => {
    const node = await listening();
    const terminal = new Terminal(connect({ ...endpointOf(node), ...pki.pem(), allowHalfOpen: true }), DESK_ID);
    expect(await terminal.greet()).toBe('00');
    terminal.write(dataFrame(DESK_ID, NODE_ID, 'Поезд прибыл'));
    terminal.socket.end();
    await terminal.next('06');
    expect(bodies(await (await node.login('A')).receive('N.A'))).toEqual(['Поезд прибыл']);
  });

  it('serves plain terminals where the listener is left plain', async () => {
    const node = await listening({ tlsListeners: ['amqp'] });
    await (await Terminal.connect(node, DESK_ID)).send(NODE_ID, 'plain');
    expect(node.depth('N.A')).toBe(1);
  });

  it('dials a server only if it can verify it', async () => {
    const server = await listening();
    const node = await TestNode.start('M', {
      tls: { ca: stranger.ca },
      stdp: { id: DESK_ID },
      subscribers: [
        { address: 'M.A', password: PASSWORD },
        { address: 'M.HOST', stdp: { id: NODE_ID, connect: endpointOf(server), tls: true } },
      ],
    });
    await (await node.login('A')).send('M.HOST', 'dialled');
    await expect.poll(() => node.status().terminals[0].cause).toMatch(/self-signed certificate/);
    await node.reload({ tls: { ca: pki.ca } });
    expect(bodies(await (await server.login('A')).receive('N.A'))).toEqual(['dialled']);
  });
});

describe('a node process with TLS', () => {
  const curl = (...words) => launch('curl', ['-sS', '--noproxy', '*', ...words]).finished;

  it('serves curl and the aos2 command, which verify it', async () => {
    const node = await SpawnedNode.start('N', {
      tls: pki.node('N'),
      admins: [
        { name: 'admin', password: SPAWNED_PASSWORD },
        { name: 'root', certificate: true },
      ],
      subscribers: [
        { address: 'N.A', password: SPAWNED_PASSWORD },
        { address: 'N.B', certificate: true },
      ],
    });
    const [https, amqps] = [`https://localhost:${node.httpPort}`, `amqps://localhost:${node.amqpPort}`];
    const trusting = ['--cacert', pki.ca, '-u', `N.A:${SPAWNED_PASSWORD}`];
    expect((await curl(...trusting, '-I', `${https}/queues/N.B`)).stdout).toContain(`${https}/queues/N.B/create`);
    await curl(...trusting, '-H', 'Content-Type: text/plain', '-d', 'one ', `${https}/queues/N.B/create`);
    expect((await curl(`http://localhost:${node.httpPort}/health/ready`)).status).not.toBe(0);

    const showing = (name) => Object.entries(pki.client(name)).flatMap(([option, file]) => [`--${option}`, file]);
    expect(await node.run('send', ['-u', 'N.A', '-t', 'N.B', '--text', 'two'])).toMatchObject({ status: 0 });
    const received = await aos2(['receive', '--url', amqps, '-n', '2', ...showing('N.B')]);
    expect(received).toMatchObject({ status: 0, stdout: 'one two' });
    expect((await aos2(['status', '--url', https, ...showing('root')])).stdout).toMatch(/^N +node +\d{4}-/m);
    expect((await node.run('check')).stdout).toMatch(/TLS on amqp, http.*DNS:localhost.*until \d{4}-/);

    const env = { AOS2_USER: 'admin', AOS2_PASSWORD: SPAWNED_PASSWORD, NODE_TLS_REJECT_UNAUTHORIZED: '0' };
    const faults = [
      [['status', '--url', https], 1, /self-signed certificate/],
      [['receive', '--url', amqps, '--ca', stranger.ca], 1, /self-signed certificate/],
      [['receive', '--url', node.url], 1, /if it speaks TLS, use amqps/],
      [['receive', '--url', node.url, '--ca', pki.ca], 2, /need TLS/],
      [['receive', '--url', amqps, '--cert', pki.client('N.B').cert], 2, /--key: .*holds no whole private key/],
    ];
    for (const [words, status, text] of faults) {
      expect(await aos2(words, { env }), String(words)).toMatchObject({ status, stderr: expect.stringMatching(text) });
    }
  });

  it('is found through a config whose certificate names another host, and leaves HTTP plain', async () => {
    pki.node('ELSEWHERE', ['elsewhere.example.org']);
    const node = await SpawnedNode.create('N', { tls: pki.keyStore('ELSEWHERE') });
    node.configure({ listen: { amqp: node.amqpPort, http: node.httpPort, plain: ['http'] } });
    await node.start();
    expect(await node.run('send', ['-u', 'N.A', '-t', 'N.B', '--text', 'x'])).toMatchObject({ status: 0 });
    expect(await curl('-f', `http://127.0.0.1:${node.httpPort}/health/ready`)).toMatchObject({ status: 0 });
  });

  it('is found through a config whose key or certificate the command cannot read', async () => {
    const folder = scratchDirectory();
    const tls = { cert: join(folder, 'node.crt'), key: join(folder, 'node.key'), ca: pki.ca };
    for (const part of ['cert', 'key']) cpSync(pki.node('N')[part], tls[part]);
    const node = await SpawnedNode.create('N', { tls });
    await node.start();
    for (const part of ['key', 'cert']) {
      rmSync(tls[part]);
      expect(await node.run('send', ['-u', 'N.A', '-t', 'N.B', '--text', part])).toMatchObject({ status: 0 });
    }
    expect(await node.run('send', ['-u', 'N.A', '-t', 'N.B', '--text', 'x', '--ca', stranger.ca])).toMatchObject({
      stderr: expect.stringMatching(/certificate/),
    });
    expect((await node.run('check')).stderr).toMatch(/cannot read/);
  });

  it('changes certificates under live traffic, and keeps the old one when the new is broken', async () => {
    const node = await SpawnedNode.create('N', {
      tls: { cert: 'node.crt', key: 'node.key' },
      subscribers: [{ address: 'N.A', password: PASSWORD }],
    });
    const install = (name) => {
      cpSync(pki.node(name).cert, join(node.folder, 'node.crt'));
      cpSync(pki.node(name).key, join(node.folder, 'node.key'));
    };
    const shown = () =>
      Promise.all(
        [node.amqpPort, node.httpPort].map(async (port) => {
          const socket = connect({ host: '127.0.0.1', port, ...pki.pem() });
          await once(socket, 'secureConnect');
          const { serialNumber } = socket.getPeerCertificate();
          socket.end();
          return serialNumber;
        }),
      );
    const twice = (name) => Array(2).fill(new X509Certificate(readFileSync(pki.node(name).cert)).serialNumber);
    install('N');
    await node.start();
    const client = await Client.connect(node.amqpPort, 'N.A', {
      transport: 'tls',
      servername: 'localhost',
      ...pki.pem(),
    });
    let [sent, sending] = [0, true];
    const traffic = (async () => {
      while (sending) await client.send('N.A', String(sent++));
    })();

    install('SECOND');
    await expect.poll(shown).toEqual(twice('SECOND'));
    writeFileSync(join(node.folder, 'node.key'), '');
    expect(await node.run('reload')).toMatchObject({ status: 2, stderr: expect.stringContaining('tls.key') });
    await expect.poll(async () => (await node.run('status')).stdout).toMatch(/TLS +not reloaded: .*node.key/);
    expect(await shown()).toEqual(twice('SECOND'));
    pki.node('THIRD');
    node.configure({ tls: pki.keyStore('THIRD') });
    expect((await node.run('reload')).stdout).toContain('Applied: tls');
    expect(await shown()).toEqual(twice('THIRD'));
    node.configure({ tls: pki.node('N') });
    node.process.child.kill('SIGHUP');
    await expect.poll(shown).toEqual(twice('N'));

    sending = false;
    await traffic;
    expect(bodies(await client.receive('N.A', sent))).toEqual(range(sent).map(String));
    const written = node.log() + JSON.stringify(await node.process.status());
    const keyLine = readFileSync(pki.node('N').key, 'utf8').split('\n')[1].trim();
    for (const secret of [keyLine, pki.keyStore('THIRD').password]) expect(written).not.toContain(secret);
  });
});
