import { once } from 'node:events';
import { chmodSync, chownSync, cpSync, existsSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { librariesIn, NAMING_IMPORTS } from './kit/imports.ts';
import { aos2, launch, MAIN, PASSWORD, ROOT, SpawnedNode, spawnTree } from './kit/processes.ts';
import { scratchDirectory } from './kit/scratch.ts';

const SEND = ['-u', 'N.A', '--to', 'N.B', '--text'];
const RECEIVE = ['-u', 'N.B', '--count', '1', '--timeout', '30s'];

function get(node: SpawnedNode, path: string, login?: string) {
  const headers = login ? { authorization: `Basic ${Buffer.from(login).toString('base64')}` } : undefined;
  return fetch(`http://127.0.0.1:${node.httpPort}${path}`, { headers });
}

describe('a running node', () => {
  it.each(['SIGTERM', 'SIGINT'] as const)(
    'stops cleanly on %s, with its PostgreSQL, and logs only JSON',
    async (signal) => {
      const node = await SpawnedNode.start('N');
      await node.run('send', [...SEND, 'kept']);
      expect(await node.process.stop(signal)).toBe(0);
      expect(existsSync(join(node.data, 'postgres/data/postmaster.pid'))).toBe(false);
      const lines = node
        .log()
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line));
      expect(lines).toContainEqual(
        expect.objectContaining({ msg: 'node is active', amqp: `127.0.0.1:${node.amqpPort}` }),
      );
      expect(lines.at(-1)).toMatchObject({ level: 'info', node: 'N', msg: 'stopped' });
      expect(node.log()).not.toContain(PASSWORD);
      expect(await node.run('status')).toMatchObject({
        status: 1,
        stderr: expect.stringMatching(/No node .* runs with/),
      });
      await node.start();
      expect((await node.run('receive', RECEIVE)).stdout).toBe('kept');
    },
  );

  it('loads no library that only flows, connectors or the admin API need', async () => {
    const node = await SpawnedNode.create('N');
    const started = launch(process.execPath, [...NAMING_IMPORTS, MAIN, 'start', '--config', node.configFile]);
    await expect.poll(() => started.output().stdout).toContain('node is active');
    expect((await get(node, '/health/ready')).status).toBe(200);
    const { stderr } = await started.signal('SIGTERM');
    expect(librariesIn(stderr)).toEqual(['commander', 'pg', 'pino']);
  });

  it('stops cleanly while it is still starting', async () => {
    const node = await SpawnedNode.create('N');
    await node.spawn().until('answering', () => true);
    expect(await node.stop()).toBe(0);
    expect(existsSync(join(node.data, 'postgres/data/postmaster.pid'))).toBe(false);
  });

  it('keeps its messages through kill -9 of itself, of its PostgreSQL, and of both', async () => {
    const node = await SpawnedNode.start('N');
    await node.run('send', [...SEND, '1']);
    const adopted = node.postgresPid();
    await node.restart();
    expect(node.postgresPid()).toBe(adopted);
    await node.run('send', [...SEND, '2']);
    node.killPostgres();
    await expect.poll(() => node.log().match(/node is active/g)).toHaveLength(2);
    await node.run('send', [...SEND, '3']);
    await node.kill();
    node.killPostgres();
    await node.start();
    expect((await node.run('receive', ['-u', 'N.B', '-n', '3', '--timeout', '30s'])).stdout).toBe('123');
  });

  it('waits as the standby on the same config, and takes over both ports', async () => {
    const node = await SpawnedNode.start('N');
    const [first, second] = [node.process, node.spawn()];
    await second.until('the standby', ({ state }) => state === 'standby');
    await node.run('send', [...SEND, 'kept']);
    expect((await node.run('status')).stdout).toMatch(
      new RegExp(`^N +active.*Process ${second.child.pid} is standby`, 's'),
    );
    expect(await first.stop()).toBe(0);
    await second.until('serving', ({ state, http }) => state === 'active' && http !== undefined);
    expect((await get(node, '/health/ready')).status).toBe(200);
    expect((await node.run('receive', RECEIVE)).stdout).toBe('kept');
  });

  it.each(['amqpPort', 'httpPort'] as const)('exits with the cause when its %s is taken', async (port) => {
    const node = await SpawnedNode.create('N');
    const holder = createServer().listen(node[port], '127.0.0.1');
    onTestFinished(() => void holder.close());
    await once(holder, 'listening');
    const { status, stderr } = await node.run('start');
    expect([status, stderr]).toEqual([1, expect.stringMatching(/in use/)]);
    expect(stderr).toContain(String(node[port]));
    expect(existsSync(join(node.data, 'postgres/data/postmaster.pid'))).toBe(false);
  });

  it('exits with the cause when its data folder cannot be used', async () => {
    const node = await SpawnedNode.create('N', { data: 'aos2.yaml' });
    const cause = /Cannot use the data folder \(ENOTDIR.*aos2.yaml/;
    expect(await node.run('start')).toMatchObject({ status: 1, stderr: expect.stringMatching(cause) });
  });

  it("uses the server that database names, and refuses another node's", async () => {
    const owner = await SpawnedNode.start('N');
    const database = `postgres://aos2@/postgres?host=${join(owner.data, 'postgres')}`;
    const stranger = await SpawnedNode.create('M', { data: undefined, database });
    expect(await stranger.run('start')).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/belongs to node N/),
    });

    const standby = await SpawnedNode.create('N', { data: undefined, database });
    await standby.spawn().until('the standby', ({ state }) => state === 'standby');
    expect([(await get(standby, '/health/live')).status, (await get(standby, '/health/ready')).status]).toEqual([
      200, 503,
    ]);
    expect(await standby.run('status')).toMatchObject({ status: 1, stdout: expect.stringMatching(/^N +standby/) });
    await owner.kill();
    await standby.process.active();
    expect((await get(standby, '/health/ready')).status).toBe(200);
  });

  it('runs as an ordinary user', async () => {
    const home = scratchDirectory();
    for (const part of ['package.json', 'dist', 'schema', 'node_modules']) {
      cpSync(join(ROOT, part), join(home, part), { recursive: true });
    }
    cpSync(process.execPath, join(home, 'node'));
    writeFileSync(join(home, 'aos2.yaml'), 'node: N\nlisten: { amqp: 0, http: 0 }');
    const uid = process.getuid?.() || 65_534;
    chownSync(home, uid, -1);
    const env = { AOS2_RUN_DIR: join(home, 'run'), LD_LIBRARY_PATH: join(process.execPath, '../../lib') };
    const options = { cwd: home, uid, env };
    const node = launch(join(home, 'node'), ['dist/node/cli/main.js', 'start'], options);
    await expect.poll(() => node.output().stdout + node.output().stderr).toContain('node is active');
    expect((await node.signal('SIGTERM')).status).toBe(0);
  });
});

describe('reload', () => {
  it('applies logins, names what needs a restart, and keeps the old config beside a broken file', async () => {
    const node = await SpawnedNode.start('N');
    const newcomer = ['--url', node.url, '-u', 'N.C', '--password', 'c', '--to', 'N.C', '--text', 'x'];
    expect((await node.run('send', newcomer)).status).toBe(3);
    node.configure({ subscribers: [{ address: 'N.C', password: 'c' }], limits: { cacheSize: '2MiB' } });
    const expected = 'Reloaded. Applied: subscribers\nChanged, but in force only after a restart: limits\n';
    expect(await node.run('reload')).toMatchObject({ status: 0, stdout: expected });
    expect((await node.run('send', newcomer)).status).toBe(0);

    node.configure({ subscribers: [{ address: 'N.C' }] });
    const fault = /aos2.yaml:\d+:\d+: subscribers\[0\].password: it is missing.*\nNothing was reloaded/;
    expect(await node.run('reload')).toMatchObject({ status: 2, stderr: expect.stringMatching(fault) });
    node.process.child.kill('SIGHUP');
    await expect.poll(() => node.log().match(/was not reloaded/g)).toHaveLength(2);
    expect((await node.run('status')).stdout).toMatch(/^N.C +subscriber +1 /m);

    node.configure({ subscribers: [] });
    node.process.child.kill('SIGHUP');
    await expect.poll(async () => (await node.run('status')).stdout).toMatch(/^N.C .* not in the config$/m);
  });

  it('refuses a socket folder that others can enter', async () => {
    const open = scratchDirectory();
    chmodSync(open, 0o755);
    const { status, stderr } = await aos2(['reload'], { cwd: open, env: { AOS2_RUN_DIR: open } });
    expect([status, stderr]).toEqual([1, expect.stringMatching(/must belong to this user and have mode 0700/)]);
  });
});

describe('status and metrics', () => {
  it('show a link that is down with its cause and backlog', async () => {
    const [root, child] = await spawnTree(['N', 'N.X']);
    expect(await (await get(child, '/metrics')).text()).toMatch(
      /^aos2_link_up\{neighbour="N",role="parent",node="N.X"\} 1$/m,
    );
    await root.stop();
    await child.process.until('cut off', ({ links }) => links[0].state === 'down');
    await child.run('send', ['-u', 'N.X.A', '--to', 'N.B', '--text', 'waits']);
    expect((await child.run('status')).stdout).toMatch(/^N +parent +down +\S+ +1 +[\d.]+m?s +\S/m);
    const status = JSON.parse((await child.run('status', ['--json'])).stdout);
    expect(status).toMatchObject({ node: 'N.X', pid: child.process.child.pid, links: [{ waiting: 1 }] });

    const metrics = await get(child, '/metrics');
    expect(metrics.headers.get('content-type')).toMatch(/^text\/plain;.*version=0.0.4/);
    expect((await metrics.text()).split('\n')).toEqual(
      expect.arrayContaining([
        'aos2_active{node="N.X"} 1',
        'aos2_messages_accepted_total{node="N.X"} 1',
        'aos2_link_up{neighbour="N",role="parent",node="N.X"} 0',
        'aos2_link_waiting_messages{neighbour="N",role="parent",node="N.X"} 1',
        'aos2_queue_messages{queue="N",kind="link",node="N.X"} 1',
        expect.stringMatching(/^process_resident_memory_bytes/),
      ]),
    );
  });

  it('go over HTTP to admins only', async () => {
    const node = await SpawnedNode.start('N');
    for (const login of [undefined, 'admin', 'admin:', 'admin:wrong']) {
      const response = await get(node, '/api/status', login);
      expect([response.status, response.headers.get('www-authenticate')]).toEqual([
        401,
        expect.stringMatching(/^Basic/),
      ]);
    }
    expect(await (await get(node, '/api/status', `admin:${PASSWORD}`)).json()).toMatchObject({ state: 'active' });
    expect((await get(node, '/nothing%')).status).toBe(404);

    const remote = ['status', '--url', `http://127.0.0.1:${node.httpPort}`, '-u', 'admin', '--password'];
    expect(await aos2([...remote, PASSWORD])).toMatchObject({ status: 0, stdout: expect.stringMatching(/^N +active/) });
    expect(await aos2([...remote, 'wrong'])).toMatchObject({ status: 3, stderr: expect.stringMatching(/is wrong/) });
  });

  it('send a login in the clear beyond loopback only when allowed to', async () => {
    const node = await SpawnedNode.start('N');
    // This address reaches the node, and is no loopback address.
    for (const words of [
      `status -u admin --url http://0.0.0.0:${node.httpPort}`,
      `send -u N.A -t N.B --text x --url amqp://0.0.0.0:${node.amqpPort}`,
    ]) {
      const run = (...more) => aos2([...words.split(' '), '--password', PASSWORD, ...more]);
      expect(await run()).toMatchObject({ status: 2, stderr: expect.stringMatching(/would show the login/) });
      expect(await run('--allow-plaintext')).toMatchObject({ status: 0 });
    }
  });
});
