// The nodes and files that the pages take for granted.
import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { freePort } from '../../node/cli/demo/ports.ts';
import { Client, PASSWORD } from '../kit/client.ts';
import { Database } from '../kit/database.ts';
import { ROOT, SpawnedNode } from '../kit/processes.ts';
import { blockWith } from './pages.ts';

export const logins = (...addresses) => addresses.map((address) => ({ address, password: PASSWORD }));

export const logIn = (node, user) => Client.connect(node.amqpPort, user);

/** The keys of the page's own YAML block that holds `mark`. */
export const keysIn = (reader, mark) => parse(blockWith(reader.page, mark).text.replace(/\$\{\w+\}/g, PASSWORD));

/** On the tests' shared PostgreSQL, which spares the making of a private one. */
export async function startNode(name, keys = {}) {
  const database = await Database.create();
  const { user, host, port } = database.config;
  const node = await SpawnedNode.start(name, {
    data: undefined,
    database: `postgres://${user}@/${database.name}?${new URLSearchParams({ host, port })}`,
    admins: [{ name: 'admin', password: PASSWORD }],
    subscribers: logins(`${name}.APP1`, `${name}.APP2`, `${name}.ASOUP`, 'RZD.SPB.DUTY'),
    ...keys,
  });
  return Object.assign(node, { database });
}

/** Makes it the node that the page's commands reach, by their config and by the usual ports. */
export async function useNode(reader, node) {
  reader.usePort(5672, node.amqpPort);
  reader.usePort(8080, node.httpPort);
  await reader.type(`export AOS2_CONFIG='${node.configFile}'`);
  return node;
}

export const withNode = async (reader, keys = {}, name = 'RZD.MSK') => useNode(reader, await startNode(name, keys));

export const childOf = (parent, roles = undefined) => ({
  parent: { node: parent.name, urls: [parent.url], password: PASSWORD, roles },
});

export const children = (...names) => ({ children: names.map((node) => ({ node, password: PASSWORD })) });

/** The `tls` keys of a node that serves as localhost with the reader's folder `pki`. */
export function tlsOf(reader) {
  const [cert, key, ca] = ['RZD.MSK.crt', 'RZD.MSK.key', 'ca.crt'].map((name) => join(reader.folder, 'pki', name));
  return { cert, key, ca };
}

export const MAKE_PKI = 'aos2 pki ca && aos2 pki node RZD.MSK --host localhost,127.0.0.1';

/** The folders of a checkout that a page names. Builds write into copies. */
export function withCheckout(reader, ...folders) {
  for (const name of folders) cpSync(join(ROOT, name), join(reader.folder, name), { recursive: true });
  mkdirSync(join(reader.folder, 'node_modules'));
  symlinkSync(ROOT, join(reader.folder, 'node_modules/aos2'));
  symlinkSync(join(ROOT, 'node_modules/rhea'), join(reader.folder, 'node_modules/rhea'));
}

/** For a page that writes a config with `aos2 init`, and leaves `aos2 start` running in a terminal of its own. */
export async function withOwnTerminal(reader) {
  const [amqp, http] = [await freePort(), await freePort()];
  await reader.type(`aos2() {
    if [ "$1" != start ]; then command aos2 "$@"; return; fi
    sed -i 's/:5672$/:${amqp}/; s/:8080$/:${http}/' aos2.yaml
    env aos2 "$@" > node.log &
    curl --retry 60 --retry-delay 1 --retry-all-errors http://127.0.0.1:${http}/health/ready >&2
  }`);
}
