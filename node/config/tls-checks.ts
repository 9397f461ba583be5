import { addressKey } from '../message/index.ts';
import type { Problem } from '../notation/index.ts';
import { isLoopback, parseAmqpUrl } from '../notation/index.ts';
import { commonNameOf, loadTls, TlsFault, type TlsFiles } from '../socket/index.ts';
import type { Config } from './config.ts';
import type { ConfigFile } from './schema.ts';
import { hasCertificate } from './settings.ts';

const IN_THE_CLEAR = 'is beyond loopback, and without TLS passwords would cross the network in the clear';

/** The faults of the certificates, and of whatever needs TLS and lacks it. */
export function* checkTls(file: ConfigFile, config: Config, readsFiles: boolean): Iterable<Problem> {
  const { tls } = config.settings;
  const faults = tls ? [...checkKeys(tls)] : [];
  yield* faults;
  if (tls && readsFiles && faults.length === 0) yield* checkFiles(tls, file);
  yield* checkPlainListeners(file, config);
  yield* checkParent(file);
}

function* checkKeys({ cert, key, pkcs12, password, ca }: TlsFiles): Iterable<Problem> {
  if (pkcs12 && (cert || key)) yield { path: ['tls', 'pkcs12'], text: 'keep either "pkcs12", or "cert" and "key"' };
  else if (!cert !== !key) {
    yield { path: ['tls', cert ? 'key' : 'cert'], text: 'it is missing; "cert" and "key" go together' };
  } else if (!cert && !pkcs12 && (!ca || password !== undefined)) {
    yield { path: ['tls', 'cert'], text: 'it is missing; give "cert" and "key", or "pkcs12"; "aos2 pki" makes them' };
  }
}

function* checkFiles(tls: TlsFiles, { node, parent }: ConfigFile): Iterable<Problem> {
  try {
    const [own] = loadTls(tls).chain;
    const name = own && (commonNameOf(own) ?? 'no single name');
    if (!name || !parent?.urls || parent.password !== undefined || addressKey(name) === addressKey(node)) return;
    const text = `it is missing, and the certificate cannot log in, as it is for ${name}; give one, or certify ${node}`;
    yield { path: ['parent', 'password'], text };
  } catch (error) {
    if (!(error instanceof TlsFault)) throw error;
    yield { path: ['tls', error.key], text: error.message };
  }
}

/** STDP carries no password, and most terminals know no TLS, so naming it in `listen.plain` is permission enough. */
function* checkPlainListeners({ listen }: ConfigFile, { settings, http }: Config): Iterable<Problem> {
  for (const [name, endpoint] of [['amqp', settings.amqp] as const, ['http', http] as const]) {
    if (!endpoint || listen.allowPlaintext || settings.tlsListeners?.includes(name) || isLoopback(endpoint)) continue;
    const remedy = hasCertificate(settings.tls) ? 'take it out of listen.plain' : 'give a certificate in "tls"';
    const text = `${endpoint.host} ${IN_THE_CLEAR}; ${remedy}, use 127.0.0.1, or set listen.allowPlaintext: true`;
    yield { path: ['listen', name], text };
  }
  const { stdpListener: stdp, tlsListeners } = settings;
  const isChosen = listen.allowPlaintext || listen.plain?.includes('stdp') || tlsListeners?.includes('stdp');
  if (!stdp || isChosen || isLoopback(stdp)) return;
  const cause = `${stdp.host} is beyond loopback, and without TLS messages would cross the network in the clear`;
  yield { path: ['listen', 'stdp'], text: `${cause}; give a certificate in "tls", or set listen.plain: [stdp]` };
}

function* checkParent({ parent, tls }: ConfigFile): Iterable<Problem> {
  if (!parent || parent.mq) return;
  const endpoints = (parent.urls ?? []).map(parseAmqpUrl);
  if (parent.password === undefined && !(hasCertificate(tls) && endpoints.every(({ secure }) => secure))) {
    const text = 'it is missing; give it a value, or use amqps:// URLs only and a certificate in "tls"';
    yield { path: ['parent', 'password'], text };
  }
  for (const [index, endpoint] of endpoints.entries()) {
    if (endpoint.secure || parent.allowPlaintext || isLoopback(endpoint)) continue;
    const text = `${endpoint.host} ${IN_THE_CLEAR}; use amqps://, or set parent.allowPlaintext: true`;
    yield { path: ['parent', 'urls', index], text };
  }
}
