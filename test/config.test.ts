// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the config's own syntax for variables
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { planReload } from '../node/config/changes.ts';
import { loadConfig } from '../node/config/load.ts';
import { DEFAULT_LIMITS } from '../node/config/settings.ts';
import { configTemplate } from '../node/config/template.ts';
import { DEFAULT_QUEUE_POLICY } from '../node/directory/index.ts';
import { scratchDirectory } from './kit/scratch.ts';

const HASH = `SCRAM-SHA-256$4096:c2FsdA==$${'A'.repeat(43)}=:${'B'.repeat(43)}=`;

function write(text: string | Buffer) {
  const file = join(scratchDirectory(), 'node.yaml');
  writeFileSync(file, text);
  return file;
}

const load = (text: string | Buffer, environment = {}) => loadConfig(write(text), environment);

function faultsOf(text: string | Buffer) {
  const file = write(text);
  try {
    loadConfig(file, {});
  } catch (error) {
    return (error as Error).message.replaceAll(file, 'FILE');
  }
  throw new Error('The config was accepted');
}

describe('a valid config', () => {
  it('needs only the node, and then listens on loopback with no logins', () => {
    const file = write('node: RZD.MSK');
    expect(loadConfig(file)).toEqual({
      settings: {
        node: 'RZD.MSK',
        amqp: { host: '127.0.0.1', port: 5672 },
        children: [],
        admins: [],
        subscribers: [],
        queues: [],
        topics: [],
        routes: [],
        queueDefaults: DEFAULT_QUEUE_POLICY,
        limits: DEFAULT_LIMITS,
        journalKeepMs: 7 * 86_400_000,
      },
      storage: { data: join(dirname(file), 'data/rzd.msk') },
      http: { host: '127.0.0.1', port: 8080 },
      logLevel: 'info',
    });
  });

  it('gives every key to the node in its own units', () => {
    const text = `
node: RZD.MSK
database: postgres://aos@/aos?host=/run/postgresql
listen: { amqp: "[::]:\${PORT}", http: off, allowPlaintext: true }
parent: { node: RZD, urls: ["amqps://a", "amqps://b:1"], password: "\${LINK}-$\${x}" }
children: [{ node: RZD.MSK.TULA, passwordHash: "${HASH}" }]
admins: [{ name: Иван, password: a }]
subscribers:
  - { address: "RZD.SPB:MOVED", login: app, password: b, queue: { maxMessages: 5, maxSize: unlimited } }
queues: [{ name: "заказы, in", readers: [rzd.spb.moved], queue: { maxSize: 9 } }]
topics: [{ name: prices, readers: ["*"], queue: { nodeProperties: false } }]
rest: { pushTargets: ["http://a/in/"] }
routes: [{ prefix: RZD.MSK, via: rzd.msk.tula }]
queueDefaults: { maxSize: 1.5 GB, maxAttempts: 3, retryDelay: 2s, maxRetryDelay: 1m }
limits: { messageSize: 1MiB, storageSize: 2TiB, cacheSize: 8mib, idleTimeout: 2h, linkTimeout: 500ms }
journal: { keep: 90d }
log: { level: warn }`;
    expect(load(text, { PORT: '7', LINK: '#: ${PORT}' })).toEqual({
      settings: {
        node: 'RZD.MSK',
        amqp: { host: '::', port: 7 },
        parent: { node: 'RZD', urls: ['amqps://a', 'amqps://b:1'], password: '#: ${PORT}-${x}' },
        children: [{ node: 'RZD.MSK.TULA', passwordHash: HASH }],
        admins: [{ name: 'Иван', password: 'a' }],
        subscribers: [
          { address: 'RZD.SPB:MOVED', login: 'app', password: 'b', queue: { messagesMax: 5, bytesMax: Infinity } },
        ],
        queues: [{ name: 'заказы, in', readers: ['rzd.spb.moved'], queue: { bytesMax: 9 } }],
        topics: [{ name: 'prices', readers: ['*'], queue: { nodeProperties: false } }],
        pushTargets: ['http://a/in/'],
        routes: [{ prefix: 'RZD.MSK', via: 'rzd.msk.tula' }],
        queueDefaults: {
          bytesMax: 1.5e9,
          messagesMax: Infinity,
          attemptsMax: 3,
          retryDelayMs: 2000,
          retryDelayMaxMs: 60_000,
          nodeProperties: true,
        },
        limits: {
          messageBytesMax: 2 ** 20,
          storageBytesMax: 2 ** 41,
          cacheBytes: 2 ** 23,
          idleTimeoutMs: 7_200_000,
          linkTimeoutMs: 500,
        },
        journalKeepMs: 90 * 86_400_000,
      },
      storage: { database: 'postgres://aos@/aos?host=/run/postgresql' },
      logLevel: 'warn',
    });
  });

  it.each(['0123', '1e5', '0x1F', 'true', 'no', '1.10', '2024-01-02', 'pa$$word'])(
    'keeps the password %s',
    (password) => {
      const { settings } = load(`node: A\nadmins:\n  - name: 007\n    password: ${password}`);
      expect(settings.admins).toEqual([{ name: '007', password }]);
    },
  );

  it('reads a file from Windows, empty sections, anchors and merges', () => {
    const text = `\uFEFFnode: A\nroutes:\nlimits: ~\nsubscribers:
  - &first { address: A.B, password: x, queue: &small { maxMessages: 2 } }
  - { address: A.C, password: y, queue: *small }
  - { address: A.D, <<: *first }\n`;
    expect(load(text.replaceAll('\n', '\r\n')).settings.subscribers).toEqual([
      { address: 'A.B', password: 'x', queue: { messagesMax: 2 } },
      { address: 'A.C', password: 'y', queue: { messagesMax: 2 } },
      { address: 'A.D', password: 'x', queue: { messagesMax: 2 } },
    ]);
  });

  it('holds 42,000 subscribers, and finds the one that repeats', () => {
    const entries = Array.from({ length: 42_000 }, (_, index) => `  - { address: A.S${index}, password: *p }\n`);
    const text = `node: A\nadmins: [{ name: admin, password: &p x }]\nsubscribers:\n${entries.join('')}`;
    expect(load(text).settings.subscribers).toHaveLength(42_000);
    expect(faultsOf(`${text}  - { address: a.s7, password: x }`)).toMatch(
      /^FILE:42004:7: subscribers\[42000\].address: a.s7 is taken by subscribers\[7\].address[^\n]*$/,
    );
  });

  it('is what init writes, also with the commented keys switched on, which then change no default', () => {
    const text = configTemplate('RZD.MSK');
    const plain = load(text).settings;
    const full = load(text.replace(/^# (?=\w+:( \{|$)| {2}(- |(?!database)\w+: ))/gm, ''), {
      LINK_PASSWORD: 'x',
    }).settings;
    expect([full.parent?.node, full.children.length, full.routes.length]).toEqual(['RZD', 1, 1]);
    expect({
      ...full,
      parent: undefined,
      children: [],
      routes: [],
      queues: [],
      topics: [],
    }).toEqual(plain);
    expect(plain.secrets?.key).toMatch(/^[\da-f]{64}$/);
  });
});

describe('a faulty config', () => {
  const b = 'subscribers:\n  - { address: A.B, password: x';
  it.each([
    ['subscriber: []', /^FILE:2:1: subscriber: unknown key; did you mean "subscribers"\?$/],
    ['limits:\n  colour: red', /^FILE:3:3: limits.colour: unknown key; the keys here are messageSize, /],
    ['limits: { idleTimeout: 30 }', /^FILE:2:11: limits.idleTimeout: write a number and one of ms, s/],
    ['limits: { linkTimeout: 30d }', /linkTimeout: use at most 24d/],
    ['limits: { messageSize: 1GiB }', /messageSize: use at most 100MiB/],
    ['queueDefaults: { maxSize: "1,5GB" }', /maxSize: write a number and one of B, KiB/],
    ['queueDefaults: { maxAttempts: 0 }', /maxAttempts: use at least 1/],
    ['queueDefaults: { retryDelay: 1m }', /queueDefaults: retryDelay exceeds maxRetryDelay \(30s\)/],
    [`${b}, queue: { maxRetryDelay: 1ms } }`, /subscribers\[0\].queue: retryDelay exceeds/],
    ['log: { level: loud }', /log.level: write one of trace, debug/],
    ['subscribers: A.B', /subscribers: write a list/],
    ['listen: { amqp: 0.0.0.0:5672 }', /listen.amqp: 0.0.0.0 is beyond loopback.*allowPlaintext: true/],
    ['listen: { http: 127.example.org:80 }', /listen.http: 127.example.org is beyond loopback/],
    ['listen: { stdp: 0.0.0.0:8085 }', /listen.stdp: 0.0.0.0 is beyond loopback.*listen.plain: \[stdp\]/],
    ['listen: { amqp: 8080 }', /listen.http: listen.amqp takes port 8080 too/],
    ['listen: { amqp: 70000 }', /listen.amqp: use at most 65535/],
    ['data: x\ndatabase: postgres://localhost/d', /^FILE:3:1: database: keep either/],
    ['database: postgres://h/d', /^FILE:2:\d+: database: h is beyond loopback.*sslmode=verify-full/],
    ['subscribers:\n  - address: A.B', /^FILE:3:5: subscribers\[0\].password: it is missing, and there is no default/],
    ['admins: [{ name: a, password: null }]', /admins\[0\].password: it is missing/],
    ['admins: [{ name: a, password: "" }]', /admins\[0\].password: it is empty/],
    ['admins: [{ name: a, password: "${NOPE}" }]', /password: the environment variable NOPE is not set/],
    [`${b}, passwordHash: "${HASH}" }`, /passwordHash: keep either/],
    ['subscribers: [{ address: A.В, password: x }]', /address: Bad address.*Cyrillic letter "В".*Latin "B"/],
    [
      `${b} }\n  - { address: "a:b", password: x }`,
      /^FILE:4:7: subscribers\[1\].address: a:b is taken by subscribers\[0\]/,
    ],
    [`${b} }\nchildren: [{ node: a.b, password: x }]`, /A.B is taken by children\[0\].node/],
    [`${b}, login: Root }\nadmins: [{ name: root, password: x }]`, /login: Root is taken by admins\[0\].name/],
    ['subscribers: [{ address: dlq, password: x }]', /taken by the dead-letter queue/],
    ['subscribers: [{ address: a, password: x }]', /taken by this node/],
    ['children: [{ node: AB.C, password: x }]', /children\[0\].node: AB.C does not lie below A/],
    ['parent: { node: B, urls: [amqp://h], password: x }', /parent.node: A does not lie below B/],
    ['parent: { node: B, urls: [https://h], password: x }', /parent.urls\[0\]: write a URL such as/],
    ['routes: [{ prefix: X, via: A.B }]', /routes\[0\].via: A.B is not a neighbour/],
    ['log:\n\tlevel: info', /^FILE:3:1: a tab is used as indentation/],
    ['log:\n\u00a0\u00a0level: info', /^FILE:3:1: a no-break space/],
    ['log:\u00a0{}', /^FILE:2:1: a no-break space/],
    ['```', /^FILE:2:1: a Markdown fence/],
    ['node: B', /^FILE:2:1: this key stands twice/],
    ['---\nnode: B', /a second YAML document/],
    ['__proto__: { data: x }', /__proto__: unknown key/],
  ])('names the cause in %j', (text, expected) => {
    expect(faultsOf(`node: A\n${text}`)).toMatch(expected);
  });

  it.each([
    'admins: [{ name: a, password: ab,SECRET }]',
    'admins: [{ name: a, password:SECRET }]',
    'admins: [{ name: a, password SECRET }]',
    'admins: [{ name: a, password: *SECRET }]',
    'admins: [{ name: a, password: !SECRET x }]',
    'admins: [{ name: a, password: &SECRET }]',
    'admins: [{ name: a, password: "\\SECRET" }]',
    'admins: [{ name: a, password: "SECRET }]',
    'admins: [{ name: a, password: "${SECRET" }]',
    'admins: [{ name: a, password: {SECRET} }]',
    'admins: [{ name: a, pasword: SECRET }]',
    'admins: [{ name: a, passwordHash: SECRET }]',
    'admins:\n  - name: a\n    password: |SECRET',
    'database: mysql://a:SECRET@h/d',
    'database: postgres://a:SECRET/x@h/d',
    'database: postgres://a:SECRET@h/d',
    'parent: { node: B, urls: ["amqp://a:SECRET@h"], password: x }',
  ])('gives a line and no password for %j', (text) => {
    const message = faultsOf(`node: A\n${text}`);
    expect(message).toMatch(/^FILE:[2-4]:\d+: /);
    expect(message).not.toMatch(/SECRET|\\S/);
  });

  it('names an empty file, a missing one and a foreign encoding', () => {
    expect(faultsOf('')).toBe('FILE:1:1: node: it is missing; give it a value');
    expect(() => loadConfig(join(scratchDirectory(), 'none.yaml'))).toThrow(/Cannot read .*none.yaml.*aos2 init/);
    expect(faultsOf(Buffer.from('\uFEFFnode: A', 'utf16le'))).toMatch(/^FILE:1: the text is not UTF-8/);
    expect(faultsOf(Buffer.from('node: A\n# \xf3\xe7\xe5\xeb', 'latin1'))).toMatch(/^FILE:2: the text is not UTF-8/);
  });

  it('lists its faults in the order of the file, up to twenty', () => {
    const lines = faultsOf(`subscribers:\n${'  - { address: A..B }\n'.repeat(30)}node: "A B"`).split('\n');
    expect([lines.length, lines[0].slice(0, 7), lines[20]]).toEqual([21, 'FILE:2:', 'and 11 more']);
  });
});

describe('a reload', () => {
  it('applies the directory and keeps what needs a restart', () => {
    const running = load('node: A\ndata: /x');
    const wanted = load(
      'node: a\ndata: /x\nadmins: [{ name: n, password: p }]\nlisten: { amqp: 1 }\njournal: { keep: 1d }',
    );
    const { next, changes } = planReload(running, wanted);
    expect(changes).toEqual({ applied: ['admins'], needRestart: ['listen.amqp', 'journal'] });
    expect(next.settings).toEqual({ ...running.settings, admins: wanted.settings.admins });
    expect(() => planReload(running, load('node: B'))).toThrow(/names B, but A runs/);
  });
});
