import { createHash, createHmac, pbkdf2Sync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import rhea from 'rhea';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { loadConfig } from '../../node/config/load.ts';
import { basic } from '../rest-kit.ts';
import { RawPeer, SASL_HEADER } from './raw-peer.ts';
import { scratchDirectory } from './scratch.ts';

export const unauthorized = { condition: 'amqp:unauthorized-access' };

/** The settings that a config with these keys gives. */
export function settingsOf(keys) {
  const file = join(scratchDirectory(), 'node.yaml');
  writeFileSync(file, stringify({ node: 'N', ...keys }));
  return loadConfig(file, {}).settings;
}

/** A logger that keeps all its lines. */
export function keptLog() {
  const lines = [];
  return { lines, log: pino({ level: 'trace' }, { write: (line) => lines.push(line) }) };
}

/** `as` is a name and a password, an access token, or null. A body is sent as JSON. */
export async function ask(node, as, path, body = undefined, method = body ? 'POST' : 'GET') {
  const headers = as ? { Authorization: Array.isArray(as) ? basic(...as) : `Bearer ${as}` } : {};
  const response = await fetch((await node.http()) + path, { method, headers, body: body && JSON.stringify(body) });
  const text = await response.text();
  const isJson = response.headers.get('content-type')?.includes('json');
  return { status: response.status, headers: response.headers, text, json: isJson ? JSON.parse(text) : undefined };
}

export const statusOf = async (node, as, path = '/api/status') => (await ask(node, as, path)).status;

/** Makes an identity token as the admin, and buys a pair with it. */
export async function buyTokens(node, subject, terms = {}) {
  const made = await ask(node, ['admin'], '/api/tokens', { subject, ...terms });
  expect(made.status, made.text).toBe(201);
  const { json } = await ask(node, null, '/auth-common/auth', { ident_token: made.json.token });
  return { id: made.json.id, identity: made.json.token, access: json.access_token, refresh: json.refresh_token };
}

/** A peer that has read the offer of mechanisms. */
export async function greeted(node) {
  const peer = await RawPeer.connect(node.port);
  peer.socket.write(SASL_HEADER);
  return { peer, mechanisms: [(await peer.next('mechanisms')).fields[0]].flat() };
}

/** Logs in by SCRAM, and gives the salt and count that the node named, with the outcome's code and data. */
export async function scram(node, name, password) {
  const { peer } = await greeted(node);
  const bare = `n=${name},r=nonce`;
  peer.send('init', [rhea.types.wrap_symbol('SCRAM-SHA-256'), Buffer.from(`n,,${bare}`)]);
  const challenge = (await peer.next('challenge')).fields[0].toString();
  const [nonce, salt, iterations] = challenge.split(',').map((part) => part.slice(2));
  const salted = pbkdf2Sync(password, Buffer.from(salt, 'base64'), Number(iterations), 32, 'sha256');
  const key = createHmac('sha256', salted).update('Client Key').digest();
  const signature = createHmac('sha256', createHash('sha256').update(key).digest())
    .update(`${bare},${challenge},c=biws,r=${nonce}`)
    .digest();
  const proof = key.map((byte, at) => byte ^ signature[at]).toString('base64');
  peer.send('response', [Buffer.from(`c=biws,r=${nonce},p=${proof}`)]);
  const [code, data] = (await peer.next('outcome')).fields;
  return { salt, iterations, code, data: data.toString() };
}
