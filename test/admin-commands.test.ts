// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the files name variables so
import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { bodies, PASSWORD as CLIENT_PASSWORD, Client } from './kit/client.ts';
import { librariesIn, NAMING_IMPORTS } from './kit/imports.ts';
import { TestPki } from './kit/pki.ts';
import { aos2, launch, MAIN, PASSWORD, ROOT, SpawnedNode } from './kit/processes.ts';
import { scratchDirectory } from './kit/scratch.ts';

const pki = new TestPki();
const subscribers = (...addresses) => addresses.map((address) => ({ address, password: CLIENT_PASSWORD }));

/** Runs commands in a folder that is also their config folder. A line is split at its spaces. */
function shell(folder) {
  const run = (line, { more = [], env, input } = {}) =>
    aos2([...line.split(' '), ...more], { cwd: folder, env: { XDG_CONFIG_HOME: folder, ...env }, input });
  const ok = async (line, options) => {
    const { status, stdout, stderr } = await run(line, options);
    expect(status, `${line}: ${stderr}`).toBe(0);
    return stdout;
  };
  const json = async (line, options) => JSON.parse(await ok(`${line} --json`, options));
  const failure = async (line, options) => {
    const { status, stderr } = await run(line, options);
    return `${status} ${stderr}`;
  };
  return { run, ok, json, failure };
}

test('warns of a password that Qpid JMS cannot give by SCRAM, and replaces the token key', async () => {
  const node = await SpawnedNode.create('N', { sasl: { mechanisms: ['SCRAM-SHA-256', 'PLAIN'] } });
  await node.start();
  const { run, ok } = shell(node.folder);
  const warned = { status: 0, stderr: expect.stringContaining('amqp.saslMechanisms=PLAIN') };
  expect(await run('subscriber add N.X --password-stdin', { input: 'пароль\n' })).toMatchObject(warned);
  expect(await run('subscriber add N.Y')).toMatchObject({ status: 0, stderr: '' });
  writeFileSync(join(node.folder, 'new.csv'), 'address,password\nN.Z,пароль\n');
  expect(await run('subscriber import new.csv')).toMatchObject(warned);
  expect(await ok('token replace-key --yes')).toMatch(/^N: replaced the signing key/);
});

test('manages the entries and their states, at the active process of a pair', async () => {
  const node = await SpawnedNode.start('N');
  const active = node.process;
  const standby = node.spawn();
  const { ok, json, failure } = shell(node.folder);
  const login = (user, password) => Client.connect(node.amqpPort, user, { password });
  await expect.poll(() => node.log()).toContain('standby');

  const added = await ok('subscriber add N.X --owner Sales --contact a,b --contact c --send N.A,N.B --max-size 1GiB');
  const [, password] = /^N: added the subscriber N.X\nIts password, shown only now: (\w+)\n$/.exec(added);
  await login('N.X', password);
  await ok('subscriber set N.X --password-stdin --unset owner,queue.maxSize --login x', { input: 'new one\n' });
  await login('x', 'new one');
  expect(await ok('subscriber show n.x')).toMatch(/contacts +a,b, c\nrights.send +N.A, N.B\n/);
  expect(await json('subscriber show N.X')).not.toHaveProperty('owner');
  expect(await ok('subscriber list --search .x')).toMatch(
    /^ADDRESS +STATE +SOURCE +LOGIN +CONTACTS\nN.X +active +stored +x +a,b, c\n$/,
  );

  await ok('child add N.KID --password-env LINK', { env: { LINK: 'hush' } });
  const entries = [
    ['group', 'N.ALL --members N.A', { members: ['N.A'] }],
    ['alias', 'N.NICK --to N.X', { to: 'N.X' }],
    ['route', 'N.FAR --via N.KID', { via: 'N.KID' }],
    [
      'admin',
      'ops --role operator@N.X+bodies --certificate',
      { roles: [{ role: 'operator', branch: 'N.X', readBodies: true }] },
    ],
    ['queue', 'in/?#% --readers N.X', { name: 'in/?#%' }],
    ['topic', 'news --readers *', { readers: ['*'] }],
  ];
  for (const [noun, rest, entry] of entries) expect(await json(`${noun} add ${rest}`)).toMatchObject(entry);
  expect(await ok('queue remove in/?#%')).toBe('N: removed the queue in/?#%\n');
  await Promise.all(['N.B,n.a', 'N.X', 'N.FAR'].map((members) => ok(`group members add N.ALL ${members}`)));
  expect((await json('group members remove N.ALL n.a N.FAR')).members.sort()).toEqual(['N.B', 'N.X']);

  const faults = await Promise.all(
    [
      'subscriber add N.X',
      'subscriber show N.NOBODY',
      'subscriber set N.X --max-size big',
      'subscriber set N.X',
      'subscriber set N.X --unset rights.sned',
      'subscriber remove N.A',
      'child remove N.KID',
      'admin add root',
      'admin set admin --unset roles',
      'subscriber add N.Z --password hush',
      'subscriber hold N',
      'group members remove N.ALL N.A',
    ].map((line) => failure(line)),
  );
  expect(faults).toEqual(
    [
      /^3 .*exists already/,
      /^3 N has no subscriber/,
      /^2 queue.maxSize: write a number/,
      /^2 Nothing to change/,
      /^2 .*be unset are password, login/,
      /^3 .*config file/,
      /^3 .*N.FAR depends on/,
      /^2 .*--role/,
      /^2 .*be unset are password(?!.*roles)/,
      /^2 .*--password-env/,
      /^3 N has no subscriber N/,
      /^3 N.A is no member/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );

  await active.stop();
  await standby.active();
  expect(await ok('branch test N --reason trial')).toBe('N: the branch N is now in test\n');
  expect(await ok('subscriber suspend N.X')).toBe('N: the subscriber N.X is now suspended\n');
  await expect(login('x', 'new one')).rejects.toThrow();
  expect(await ok('subscriber activate N.X')).toContain('active, but a branch above it is in test');
  expect(await ok('branch list')).toMatch(/\nN +test +trial\n$/);
  expect(await ok('audit --since 1h --search N.X')).toMatch(
    /local:\S+ +subscribers.update +N.X +a new secret; .*owner: unset/,
  );
});

test('works on queues, dead letters and connections, and asks before messages are lost', async () => {
  const node = await SpawnedNode.start('N', { subscribers: subscribers('N.A', 'N.B') });
  const { ok, json, failure } = shell(node.folder);
  const [a, b] = await Promise.all(['N.A', 'N.B'].map((user) => Client.connect(node.amqpPort, user)));
  await a.send('N.B', ...['one \x1b[31m', 'two', 'three', 'four', 'five'].map((body) => ({ body })));

  expect(await ok('queue pause n.b')).toBe('N: the subscriber queue N.B is paused\n');
  expect(await ok('queue depths')).toMatch(/\nN.B +subscriber +5 .*paused\n$/);
  expect(await ok('queue browse N.B --content --limit 1')).toMatch(/N.A +N.B .* one \\u001b\[31m\n$/);
  const [first] = await json('queue browse N.B');
  expect(first).not.toHaveProperty('content');
  expect(await failure('queue purge N.B')).toMatch(
    /^2 N: this discards 5 messages \(\d+B\) of .*N.B for good. Give --yes/,
  );
  expect(await failure('queue purge N.NOBODY --yes')).toMatch(/^3 N has no queue N.NOBODY/);
  expect(await ok(`queue purge N.B --id ${first.id} --yes`)).toContain('discarded 1 message of');
  expect(await json('queue move N.B --to N.A --count 1 --yes')).toEqual({ count: 1 });
  await ok('queue redirect N.B --to N.A');
  await a.send('N.B', { body: 'redirected' });
  expect(bodies(await a.receive('N.A', 2))).toEqual(['two', 'redirected']);
  expect(await json('queue redirect N.B --off')).not.toHaveProperty('redirect');
  await ok('queue resume N.B');
  expect(bodies(await b.receive('N.B', 3))).toEqual(['three', 'four', 'five']);

  await ok('subscriber add N.X --certificate');
  await a.send('N.X', ...['six', 'seven', 'eight'].map((body) => ({ body })));
  expect(await failure('subscriber remove N.X')).toMatch(/^3 .*holds 3 messages/);
  await ok('subscriber remove N.X --force');
  await expect.poll(() => json('dead list')).toHaveLength(3);
  await ok('subscriber add N.X --certificate');
  expect(await ok('dead retry --count 1')).toBe('N: retried 1 dead letter\n');
  expect(await json('dead move --to N.B --count 1 --yes')).toEqual({ count: 1 });
  expect(await failure('dead purge')).toMatch(/^2 N: this discards 1 message /);
  expect(await json('dead purge --yes')).toEqual({ count: 1 });
  expect((await json('queue browse N.X --content')).map(({ content }) => content.body.text)).toEqual(['six']);

  const [ofA] = await json('connection list --search N.A');
  await ok(`connection close ${ofA.id}`);
  expect(await ok('connection close --of n:b')).toBe('N: closed 1 connection of n:b\n');
  await expect.poll(() => json('connection list')).toEqual([]);
});

test('imports, exports and applies files, and says where their faults are', async () => {
  const node = await SpawnedNode.start('RZD.MSK');
  const { run, ok, json, failure } = shell(node.folder);
  const save = (name, content) => writeFileSync(join(node.folder, name), content);
  const example = { more: [join(ROOT, 'examples/subscribers.csv')] };
  expect(await ok('subscriber import --dry-run', example)).toContain(
    '+ subscribers RZD.MSK.ORDERS\n    address: RZD.MSK.ORDERS\n',
  );
  expect(await ok('subscriber import', example)).toBe('RZD.MSK: created 4, updated 0, deleted 0; 0 unchanged\n');
  expect(await failure('subscriber import', example)).toMatch(
    /^3 .*csv: row 2, column A \(address\): RZD.MSK.ASOUP exists/,
  );
  const windows = { input: Buffer.from('address;owner\nRZD.MSK.BOARD;\xce\xf2\xe4\xe5\xeb ${X}', 'latin1') };
  expect(await failure('subscriber import - --update', windows)).toMatch(/^2 .*--encoding.* such as windows-1251/);
  const { id } = await json('subscriber import - --update --encoding windows-1251', windows);
  expect(await ok(`job show ${id}`)).toContain('updated 1');
  expect(await ok('subscriber import - --update', { input: await ok('subscriber export --csv') })).toContain(
    '4 unchanged',
  );

  const rows = Array.from({ length: 1100 }, (_, index) => `RZD.MSK.S${index},TRUE`);
  await ok('subscriber import -', { input: ['address,certificate', ...rows].join('\n') });
  expect(await json('subscriber list')).toHaveLength(1106);
  expect(await run('subscriber list --limit 2')).toMatchObject({
    stderr: expect.stringContaining('more than these 2'),
  });
  for (const line of ['export', 'export --json']) {
    save('all.yaml', await ok(line));
    expect(await ok('apply all.yaml --prune')).toBe('RZD.MSK: created 0, updated 0, deleted 0; 1104 unchanged\n');
  }

  save(
    'one.yaml',
    'subscribers:\n  - address: RZD.MSK.BILLING\n    password: ${SECRET}\n    owner: Accounts\n    contacts: [new]\n',
  );
  expect(await failure('apply one.yaml')).toMatch(
    /^2 one.yaml:3:5: subscribers\[0\].password: the environment variable SECRET/,
  );
  const diff = await ok('apply one.yaml --dry-run', { env: { SECRET: 'hush' } });
  for (const line of [
    '~ subscribers RZD.MSK.BILLING',
    'owner: Billing -> Accounts',
    'contacts: - billing@example.org, + new',
    'certificate: true -> (not set)',
    'password: (changed)',
  ]) {
    expect(diff).toContain(`${line}\n`);
  }
  expect((await json('subscriber show RZD.MSK.BILLING')).owner).toBe('Billing');
  save(
    'bad.yaml',
    'groups:\n  - { address: RZD.MSK.G, members: [RZD.MSK.A] }\nroutes:\n  - prefix: RZD.X\n    via: RZD.Y\n',
  );
  expect(await failure('apply bad.yaml')).toMatch(
    /^2 bad.yaml:5:5: routes\[0\].via: RZD.Y is not a neighbour.*\nRZD.MSK: nothing was changed/,
  );
  expect(await failure('apply aos2.yaml')).toMatch(/^2 aos2.yaml:2:1: data: unknown key/);
});

test('reaches a node by URL, context, token and certificate, the nodes below it, and moves a subscriber', async () => {
  const admins = [{ name: 'admin', password: PASSWORD, certificate: true }];
  const top = await SpawnedNode.start('T', {
    admins,
    children: [{ node: 'T.K', password: PASSWORD }],
    tls: pki.node('T'),
  });
  const parent = {
    node: 'T',
    urls: [`amqps://127.0.0.1:${top.amqpPort}`],
    password: PASSWORD,
    roles: [{ role: 'administrator', readBodies: true }],
  };
  const kid = await SpawnedNode.start('T.K', { parent, subscribers: subscribers('T.K.A'), tls: { ca: pki.ca } });
  await kid.process.linked();
  const folder = scratchDirectory();
  const { run, ok, json, failure } = shell(folder);
  const remote = `--url https://127.0.0.1:${top.httpPort} --ca ${pki.ca}`;
  const env = { AOS2_PASSWORD: PASSWORD };
  const { cert, key } = pki.client('admin');

  expect(await json(`whoami ${remote} --cert ${cert} --key ${key}`)).toMatchObject({ node: 'T', name: 'admin' });
  expect(await failure(`whoami --url https://127.0.0.1:${top.httpPort} -u admin`, { env })).toMatch(
    /^1 No answer.*--ca/,
  );
  expect(await failure(`whoami ${remote} -u admin --password wrong`)).toMatch(/^3 /);
  await ok(`context add top ${remote} --user admin`, { env });
  await ok(`context add kid --config ${kid.configFile}`);
  await ok('context use top');
  expect(statSync(join(folder, 'aos2/contexts.json')).mode & 0o777).toBe(0o600);
  expect(await ok('context list')).toMatch(/\* +top +https:\S+ +admin, with a saved password\n/);
  const reached = await Promise.all([
    json('whoami', { env: { AOS2_USER: 'T.A', AOS2_PASSWORD: 'for send' } }),
    json('whoami --node T.K'),
    json('whoami', { env: { AOS2_CONTEXT: 'kid' } }),
    json(`whoami --config ${kid.configFile}`, { env: { AOS2_CONTEXT: 'top' } }),
  ]);
  expect(reached.map(({ name, node }) => `${name.replace(/:.*/, '')} ${node}`)).toEqual([
    'admin T',
    'admin@T T.K',
    'local T.K',
    'local T.K',
  ]);
  expect(await failure(`whoami ${remote}`)).toMatch(/^2 .*needs a login/);
  expect(await failure(`whoami ${remote} --context top`)).toMatch(/^2 --url and --context may name different nodes/);
  expect(await ok('nodes')).toMatch(/\nT +up +administrator\+bodies\n {2}T.K +up +administrator\+bodies\n$/);

  const { token, id } = await json('token add admin --description deploy');
  expect(await ok(`token list ${remote}`, { env: { AOS2_TOKEN: token } })).toMatch(new RegExp(`${id} +admin .*deploy`));
  await ok(`token remove ${id}`);
  expect(await failure(`whoami ${remote}`, { env: { AOS2_TOKEN: token } })).toMatch(/^3 .*deleted/);

  const imported = await run('subscriber import - --node T.K --json', { input: 'address,password\nT.K.X,hush' });
  expect(imported.stderr).toBe('T.K: created 1, updated 0, deleted 0; 0 unchanged\n');
  await (await Client.connect(kid.amqpPort, 'T.K.A')).send('T.K.X', { body: 'waiting' });
  expect(await ok('subscriber move T.K.X --to T')).toBe('T: T.K.X is settled at T\n');
  expect(await json('queue browse T.K.X')).toHaveLength(1);
  expect(await ok('subscriber move T.K.X --to T.K --no-wait')).toBe('T: T.K.X is moving from T to T.K\n');
  expect(await json('subscriber move T.K.X --to T.K')).toMatchObject({ state: 'settled', node: 'T.K' });

  await ok('context remove top');
  expect(readFileSync(join(folder, 'aos2/contexts.json'), 'utf8')).not.toContain(PASSWORD);
  expect(await failure('whoami')).toMatch(/^1 No node of this user runs with/);
});

test('sends no login over plain HTTP to another machine, and follows no redirect', async () => {
  const { ok, failure } = shell(scratchDirectory());
  const env = { AOS2_PASSWORD: 'hush' };
  // Saving a context makes the check that every call makes, and connects to nothing.
  expect(await failure('context add far --url http://node.invalid -u admin', { env })).toMatch(
    /^2 .*--allow-plaintext/,
  );
  await ok('context add far --url http://node.invalid -u admin --allow-plaintext', { env });
  const asked = [];
  const server = createServer((request, response) => {
    asked.push(request.url);
    response.writeHead(302, { Location: '/elsewhere' }).end();
  });
  onTestFinished(() => server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}/behind`;
  expect(await failure(`whoami --url ${url} -u admin`, { env })).toMatch(/^1 .*does not answer as a node's.*302/);
  expect(asked).toEqual(['/behind/api/whoami']);
});

test('defines its commands without loading a library but commander', async () => {
  const parameters = [...NAMING_IMPORTS, MAIN, 'subscriber', 'add', '--help'];
  const { stdout, stderr } = await launch(process.execPath, parameters).finished;
  expect(stdout).toContain('--password-stdin');
  expect(librariesIn(stderr)).toEqual(['commander']);
});
