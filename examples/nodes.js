// Runs an example's nodes from a temporary copy of its folder, and removes them afterwards.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client } from '../dist/clients/typescript/index.js';
import { NodeProcess } from '../dist/node/cli/demo/node-process.js';
import { freePort } from '../dist/node/cli/demo/ports.js';

const MAIN = fileURLToPath(new URL('../dist/node/cli/main.js', import.meta.url));

/** `names` are the config files without `.yaml`, parents first. Each reads `PASSWORD` and its `NAME_PORT`. */
export async function withNodes(folder, names, act) {
  const copy = mkdtempSync(join(tmpdir(), 'aos2-example-'));
  cpSync(folder, copy, { recursive: true });
  const variable = (name) => `${name.toUpperCase()}_PORT`;
  process.env.PASSWORD = randomUUID();
  for (const name of names) process.env[variable(name)] = await freePort();
  const nodes = names.map((name) => new NodeProcess(MAIN, join(copy, `${name}.yaml`), join(copy, `${name}.log`)));
  const clients = [];
  try {
    await Promise.all(nodes.map((node) => node.linked()));
    await act({
      aos2(name, ...words) {
        console.log(`$ aos2 ${words.join(' ')} -c ${name}.yaml`);
        execFileSync(process.execPath, [MAIN, ...words, '-c', `${name}.yaml`], { cwd: copy, stdio: 'inherit' });
      },
      async logIn(name, user) {
        const urls = `amqp://127.0.0.1:${process.env[variable(name)]}`;
        clients.push(await Client.connect({ urls, user, password: process.env.PASSWORD, reconnect: false }));
        return clients.at(-1);
      },
    });
  } finally {
    await Promise.allSettled(clients.map((client) => client.close()));
    await Promise.all(nodes.map((node) => node.stop()));
    rmSync(copy, { recursive: true, force: true });
  }
}

/** Takes the next message and prints it. */
export async function take(who, client, from = undefined) {
  const message = await client.receive({ from, timeoutMs: 30_000 });
  if (!message) throw new Error(`Nothing has come for ${who}`);
  message.acknowledge();
  console.log(`${who} got ${message.type ?? 'a message'} from ${message.from}:\n  ${message.text.trim()}`);
  return message;
}
