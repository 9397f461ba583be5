import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { planReload } from '../node/config/changes.ts';
import { loadConfig } from '../node/config/load.ts';
import { scratchDirectory } from './kit/scratch.ts';

function load(text) {
  const file = join(scratchDirectory(), 'node.yaml');
  writeFileSync(file, text);
  return loadConfig(file, { ASOUP_PASSWORD: 'secret' });
}

const [NODE, DESK] = ['(11 8000 5)00', '(11 8004 7)15'];
const config = ({ listen = '{ stdp: 8085 }', stdp = '', terminal = `id: "${DESK}", from: [127.0.0.1]` }) => `node: N
data: /data
listen: ${listen}
stdp: { id: "${NODE}", ${stdp} }
subscribers:
  - { address: N.DESK, stdp: { ${terminal} } }`;

it('takes the example of the manual, in which terminals have no password', () => {
  const manual = readFileSync(new URL('../docs/stdp.md', import.meta.url), 'utf8');
  expect(load(/```yaml\n(.*?)```/s.exec(manual)[1]).settings).toMatchObject({
    stdpListener: { host: '0.0.0.0', port: 8085 },
    stdp: { id: NODE, ids: [{ id: NODE, address: 'RZD.MSK.ASOUP' }, { address: 'RZD.SPB.DUTY' }] },
    subscribers: [
      { password: 'secret' },
      { stdp: { id: DESK, from: ['10.1.2.3', '10.1.3.0/24'] } },
      { stdp: { connect: { host: '10.1.0.9', port: 8085 } } },
    ],
  });
});

it('gives every key to the node in its own units', () => {
  const stdp = `defaultSender: ${NODE}, window: 8, testInterval: 1m, answerTimeout: 5s, messageSize: 1KiB`;
  const terminal = `id: "(11 8004 7)Ю ", connect: "host:1", nodeId: ${DESK}, window: 2, closed: true`;
  expect(load(config({ stdp, terminal })).settings).toMatchObject({
    stdp: { defaultSender: NODE, window: 8, testIntervalMs: 60_000, answerTimeoutMs: 5000, messageBytesMax: 1024 },
    subscribers: [{ stdp: { id: '(11 8004 7)Ю ', nodeId: DESK, window: 2, closed: true } }],
  });
});

const from = (network) => ({ terminal: `id: "${DESK}", from: ["${network}"]` });
const id = (text) => ({ terminal: `id: "${text}", from: [127.0.0.1]` });

it.each([
  [id('(11 8004 7)5'), /:6:\d+: subscribers\[0].stdp.id: it has 12 characters; write 13/],
  [id('(11\xa08004 7)15'), /stdp.id: it holds an invisible character or an unusual space/],
  [id('(11 8004 7)1€'), /stdp.id: CCSID 1025 \(IBM1025\) lacks the character "€"/],
  [id(NODE), /stdp.id: .* is the node's own id/],
  [from('desk.example.org'), /:6:\d+: subscribers\[0].stdp.from\[0]: write an IP address or a network/],
  [from('10.0.0.1:8085'), /stdp.from\[0]: write an IP address/],
  [from('10.0.0.0/33'), /stdp.from\[0]: write an IP address/],
  [{ terminal: `id: "${DESK}"` }, /:6:\d+: subscribers\[0].stdp.from: it is missing, and STDP has no password/],
  [{ terminal: `id: "${DESK}", from: []` }, /stdp.from: it is empty/],
  [{ terminal: `id: "${DESK}", form: [::1]` }, /stdp.form: unknown key; did you mean "from"/],
  [{ terminal: `id: "${DESK}", from: ["::1"], connect: "a:1"` }, /stdp.connect: keep either/],
  [{ terminal: `id: "${DESK}", connect: "a:0"` }, /stdp.connect: give the server's port/],
  [{ listen: '{}' }, /stdp.from: the node does not listen for STDP; set listen.stdp/],
  [{ listen: '{ stdp: 8080 }' }, /:3:\d+: listen.stdp: listen.http takes port 8080 too/],
  [{ stdp: 'window: 0' }, /:4:\d+: stdp.window: use at least 1/],
  [{ stdp: `ids: [{ id: "${DESK}", address: N.X }]` }, /stdp.ids\[0].id: .* is taken by subscribers\[0].stdp/],
])('refuses %j', (parts, fault) => {
  expect(() => load(config(parts))).toThrow(fault);
});

it('asks for the id of the node', () => {
  expect(() => load('node: N\nlisten: { stdp: 8085 }')).toThrow(/listen.stdp: the node has no STDP id of its own/);
});

it('reloads all but the listener', () => {
  const running = load(config({}));
  const { next, changes } = planReload(running, load(config({ listen: '{ stdp: 8086 }', stdp: 'window: 2' })));
  expect(changes).toEqual({ applied: ['stdp'], needRestart: ['listen.stdp'] });
  expect(next.settings).toMatchObject({ stdpListener: { port: 8085 }, stdp: { window: 2 } });
});
