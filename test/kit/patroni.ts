import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { stringify } from 'yaml';
import { freePort } from '../../node/cli/demo/ports.ts';
import { findBinaries } from '../../node/store/cluster/index.ts';
import { signalAll } from '../../node/store/cluster/processes.ts';
import { placeOf, unpackProgram } from '../../scripts/system.js';

const PASSWORD = 'secret';
const WAIT_MS_MAX = 120_000;

/** A copy, as the servers' user may have no right to the folders above the cache. */
function install(program, debianPackage, folder) {
  if (!placeOf(program).root) unpackProgram(program, [debianPackage]);
  execFileSync('cp', ['-R', join(placeOf(program).root, 'usr'), folder]);
}

/** PostgreSQL does not run as root. */
function account() {
  if (process.getuid() !== 0) return undefined;
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody'])));
  return { uid, gid };
}

async function stopProcess(child, signal) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill(signal);
  await once(child, 'exit');
}

/** One server with its Patroni. */
class Member {
  group;
  name;
  port;
  apiPort;
  agent;

  get folder() {
    return join(this.group.folder, this.name);
  }

  start() {
    const [address, api] = [this.port, this.apiPort].map((port) => `127.0.0.1:${port}`);
    const login = (username) => ({ username, password: PASSWORD });
    const config = {
      scope: 'aos2',
      name: this.name,
      restapi: { listen: api, connect_address: api },
      etcd3: { host: `127.0.0.1:${this.group.etcdPort}` },
      bootstrap: {
        dcs: { ttl: 10, loop_wait: 1, retry_timeout: 4, synchronous_mode: true, synchronous_mode_strict: true },
        initdb: [{ encoding: 'UTF8' }, { locale: 'C' }, 'data-checksums', 'no-sync'],
      },
      postgresql: {
        listen: address,
        connect_address: address,
        data_dir: this.folder,
        bin_dir: findBinaries(),
        pgpass: `${this.folder}.pgpass`,
        use_pg_rewind: true,
        remove_data_directory_on_diverged_timelines: true,
        remove_data_directory_on_rewind_failure: true,
        basebackup: [{ checkpoint: 'fast' }, 'no-sync'],
        authentication: { superuser: login('postgres'), replication: login('replicator') },
        pg_hba: ['all', 'replication'].map((database) => `host ${database} all 127.0.0.1/32 scram-sha-256`),
        parameters: { unix_socket_directories: '', shared_buffers: '64MB', wal_retrieve_retry_interval: '200ms' },
      },
      watchdog: { mode: 'off' },
    };
    writeFileSync(`${this.folder}.yaml`, stringify(config));
    const root = this.group.folder;
    const env = { PYTHONPATH: join(root, 'usr/lib/python3/dist-packages'), PYTHONDONTWRITEBYTECODE: '1' };
    const parameters = [join(root, 'usr/bin/patroni'), `${this.folder}.yaml`];
    this.agent = this.group.launch(this.name, '/usr/bin/python3', parameters, env);
  }

  /** The postmaster and its children. */
  pids() {
    const file = join(this.folder, 'postmaster.pid');
    const postmaster = existsSync(file) && Number.parseInt(readFileSync(file, 'utf8'), 10);
    const rows = execFileSync('ps', ['-axww', '-o', 'pid=,ppid=,args='], { encoding: 'utf8' }).split('\n');
    const processes = rows.map((row) => ({ ids: row.trim().split(/\s+/, 2).map(Number), row }));
    if (!processes.some(({ ids, row }) => ids[0] === postmaster && row.includes(this.folder))) return [];
    return [postmaster, ...processes.filter(({ ids }) => ids[1] === postmaster).map(({ ids }) => ids[0])];
  }

  /** As a power cut, but for what the kernel has cached. */
  async kill() {
    await stopProcess(this.agent, 'SIGKILL');
    signalAll(this.pids().slice(0, 1), 'SIGSTOP');
    signalAll(this.pids().reverse(), 'SIGKILL');
  }

  /** To everyone else, a frozen member is one that is cut off. */
  freeze() {
    signalAll([this.agent.pid, ...this.pids()], 'SIGSTOP');
  }

  thaw() {
    signalAll([this.agent.pid, ...this.pids()], 'SIGCONT');
  }

  /** As the superuser. */
  async query(text, database = 'postgres') {
    const login = { user: 'postgres', password: PASSWORD, database };
    const client = new pg.Client({ host: '127.0.0.1', port: this.port, ...login }).on('error', () => {});
    await client.connect();
    return (await client.query(text).finally(() => client.end())).rows;
  }

  async role() {
    const url = `http://127.0.0.1:${this.apiPort}`;
    const is = (path) =>
      fetch(url + path, { method: 'HEAD', signal: AbortSignal.timeout(1000) }).then(
        ({ ok }) => ok,
        () => false,
      );
    const [isPrimary, isSynchronous] = await Promise.all([is('/primary'), is('/synchronous')]);
    return isPrimary ? 'primary' : isSynchronous ? 'synchronous' : 'other';
  }
}

/** Debian's Patroni and etcd on loopback, with a primary and a strictly synchronous standby. Call `stop` at the end. */
export class Patroni {
  readonly folder = mkdtempSync(join(tmpdir(), 'aos2-patroni-'));
  readonly members = [];
  etcdPort;
  private etcd;
  private readonly account = account();

  static async start(memberCount = 2) {
    const group = new Patroni();
    try {
      await group.begin(memberCount);
      return group;
    } catch (error) {
      await group.stop();
      throw error;
    }
  }

  /** Makes a database that belongs to a role without any special right, and returns the value for `database:`. */
  async createDatabase(name) {
    const primary = await this.primary();
    await primary.query(`CREATE ROLE ${name} LOGIN PASSWORD '${PASSWORD}'`);
    await primary.query(`CREATE DATABASE ${name} OWNER ${name}`);
    return `postgres://${name}:${PASSWORD}@${this.members.map(({ port }) => `127.0.0.1:${port}`)}/${name}`;
  }

  primary() {
    return this.memberThatIs('primary');
  }

  /** Resolves once it may be promoted. */
  standby() {
    return this.memberThatIs('synchronous');
  }

  /** A planned change of roles. */
  async switchOver() {
    const [standby, primary] = [await this.standby(), await this.primary()];
    const body = JSON.stringify({ leader: primary.name, candidate: standby.name });
    const answer = await fetch(`http://127.0.0.1:${primary.apiPort}/switchover`, { method: 'POST', body });
    await this.until(`the switchover (${await answer.text()})`, async () => (await standby.role()) === 'primary');
  }

  /** Kills or freezes the primary until the standby is promoted, and then brings it back to become the standby. */
  async failOver(how: 'kill' | 'freeze' = 'kill') {
    const [standby, primary] = [await this.standby(), await this.primary()];
    await primary[how]();
    await this.until('the promotion', async () => (await standby.role()) === 'primary');
    // Its Patroni starts afresh, as a thawed one may take the lead back by what it knew before.
    await stopProcess(primary.agent, 'SIGKILL');
    signalAll(primary.pids(), 'SIGCONT');
    primary.start();
  }

  async stop() {
    for (const member of this.members) await member.kill();
    if (this.etcd) await stopProcess(this.etcd, 'SIGKILL');
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 10 });
  }

  launch(name, program, parameters, env = {}) {
    const output = openSync(join(this.folder, `${name}.log`), 'a');
    return spawn(program, parameters, {
      ...this.account,
      cwd: this.folder,
      env: { PATH: '/usr/bin:/bin', HOME: this.folder, ...env },
      stdio: ['ignore', output, output],
    });
  }

  private async begin(memberCount) {
    if (this.account) chownSync(this.folder, this.account.uid, this.account.gid);
    install('patroni', 'patroni', this.folder);
    install('etcd', 'etcd-server', this.folder);
    this.etcdPort = await freePort();
    const [clients, peers] = [this.etcdPort, await freePort()].map((port) => `http://127.0.0.1:${port}`);
    this.etcd = this.launch('etcd', join(this.folder, 'usr/bin/etcd'), [
      ...['--listen-client-urls', clients, '--advertise-client-urls', clients, '--initial-cluster', `default=${peers}`],
      ...['--listen-peer-urls', peers, '--initial-advertise-peer-urls', peers],
    ]);
    await this.until('etcd', async () => (await fetch(`${clients}/health`).catch(() => undefined))?.ok);
    for (let number = 1; number <= memberCount; number++) {
      const ports = { port: await freePort(), apiPort: await freePort() };
      this.members.push(Object.assign(new Member(), { group: this, name: `member${number}`, ...ports }));
      this.members.at(-1).start();
    }
    await this.standby();
  }

  private memberThatIs(role) {
    return this.until(`a ${role} member`, async () => {
      const roles = await Promise.all(this.members.map((member) => member.role()));
      return this.members[roles.indexOf(role)];
    });
  }

  private async until(goal, find) {
    for (const deadline = Date.now() + WAIT_MS_MAX; Date.now() < deadline; await sleep(200)) {
      const found = await find();
      if (found) return found;
    }
    const tailOf = (name) => readFileSync(join(this.folder, `${name}.log`), 'utf8').slice(-3000);
    throw new Error(`No sign of ${goal}:\n${['etcd', ...this.members.map(({ name }) => name)].map(tailOf).join('\n')}`);
  }
}
