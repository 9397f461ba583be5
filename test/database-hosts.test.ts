import { expect, test, vi } from 'vitest';
import { freePort } from '../node/cli/demo/ports.ts';
import { hostsOf, refusePlaintext } from '../node/config/database-url.ts';
import { join } from '../node/store/database/activation.ts';
import { connect } from '../node/store/database/channel.ts';
import { nameOf } from '../node/store/database/primary.ts';
import { findPrimary } from '../node/store/index.ts';
import { Database } from './kit/database.ts';
import { TestNode } from './kit/tree.ts';

test('a URL gives each of its hosts the login, the database and the options', () => {
  expect(hostsOf('postgresql://u:a,b%40c@one:5433,[::1]:5434/name?sslmode=disable')).toEqual([
    { connectionString: 'postgresql://u:a,b%40c@one:5433/name?sslmode=disable' },
    { connectionString: 'postgresql://u:a,b%40c@[::1]:5434/name?sslmode=disable' },
  ]);
  expect(hostsOf('postgres://u:secret@one:1,%2Frun%2Fpg:2/name').map(nameOf)).toEqual(['one:1', '/run/pg:2']);
  expect(hostsOf('postgres://u@/name?host=/run/pg&port=3').map(nameOf)).toEqual(['/run/pg:3']);
});

test.each([
  ['postgres://u:secret@127.0.0.1:1,two:2/name', 'two'],
  ['postgres://[2001:db8::1]:5432/name', '2001:db8::1'],
  ['postgres://u@/name?host=one', 'one'],
  ['postgres://one/name?sslmode=', 'one'],
  ['postgres://one/name?sslmod=verify-full', 'one'],
])('%s is refused, as it would send messages in the clear to %s', (url, host) => {
  expect(() => refusePlaintext(url)).toThrow(`${host} is beyond loopback`);
});

test.each([
  'postgres://one/name?sslmode=verify-full',
  'postgres://one/name?sslmode=disable',
  'postgres://localhost,[::1]:1,%2Frun%2Fpg:2/name',
  'postgres://u@/name?host=/run/pg',
])('%s stays on the machine, or says whether to use TLS', (url) => {
  expect(() => refusePlaintext(url)).not.toThrow();
});

test('PGSSLMODE says so too, if the driver knows its value', () => {
  vi.stubEnv('PGSSLMODE', 'verify-full');
  expect(() => refusePlaintext('postgres://one/name')).not.toThrow();
  vi.stubEnv('PGSSLMODE', 'verify_full');
  expect(() => refusePlaintext('postgres://one/name')).toThrow('beyond loopback');
});

test.each([
  ['mysql://one/name', 'write postgres://'],
  ['postgres://one:port,two/name', 'write postgres://'],
  ['postgres://one,,two/name', 'list several hosts before the path'],
  ['postgres:///name?host=one,two', 'list several hosts before the path'],
  ['postgres://one,two/name?port=1', 'list several hosts before the path'],
  [`postgres://${'host,'.repeat(16)}host/name`, 'at most 16'],
])('%s is refused', (url, remedy) => {
  expect(() => hostsOf(url)).toThrow(remedy);
});

test('a host that is down, read-only or without the database is passed over, and named if none is left', async () => {
  const { config } = await Database.create();
  const down = { ...config, host: '127.0.0.1', port: await freePort() };
  const readOnly = { ...config, options: '-c default_transaction_read_only=on' };
  const lacking = { ...config, database: 'missing' };
  expect((await findPrimary([down, readOnly, lacking, config])).database).toBe(config);
  await expect(findPrimary([down, readOnly, lacking])).rejects.toThrow(
    /^No host is the primary\. 127.*ECONNREFUSED.*; .*: it is read-only; .*"missing" does not exist$/,
  );
  await expect(findPrimary([lacking, lacking])).rejects.toMatchObject({ code: '3D000' });
});

test("a new activation ends its predecessor's other sessions, and lets it open no more", async () => {
  const node = await TestNode.start();
  const { epoch } = node.broker.store;
  const [left, late] = await Promise.all([1, 2].map(() => connect(node.database.config, () => {})));
  await join(left, epoch);
  await node.stop();
  // As a frozen checkpoint does, it holds the row that the new epoch goes into.
  await left.query('SET idle_in_transaction_session_timeout = 0; BEGIN; SELECT FROM node FOR UPDATE');
  await node.start();
  await expect(left.query('COMMIT')).rejects.toThrow();
  await expect(join(late, epoch)).rejects.toThrow('Another process has become active');
});
