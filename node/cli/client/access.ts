import type { ClientOptions } from '../../../clients/typescript/index.ts';
import type { Config } from '../../config/config.ts';
import { addressKey } from '../../message/index.ts';
import type { Endpoint } from '../../notation/index.ts';
import { causeOf, Failure, formatEndpoint, parseAmqpUrl, parseEndpoint } from '../../notation/index.ts';
import { commonNameOf } from '../../socket/index.ts';
import { checkPlaintext } from '../options.ts';
import { readTlsOptions, type TlsFileOptions, trustInOwnNode } from './tls.ts';

export interface AccessOptions extends TlsFileOptions {
  readonly config: string;
  readonly url?: string;
  readonly user?: string;
  readonly password?: string;
  readonly allowPlaintext?: boolean;
}

/** The node and the login, from the options. Without a URL, the config gives whatever they leave out. */
export async function resolveAccess(options: AccessOptions): Promise<ClientOptions & { readonly address: string }> {
  const { url = '' } = options;
  if (!options.user && !options.cert) throw noUser();
  const config = url
    ? undefined
    : (await import('../../config/load.ts')).loadConfig(options.config, process.env, { readsCertificates: false });
  const secure = config ? Boolean(config.settings.tlsListeners?.includes('amqp')) : endpointOf(url).secure;
  const {
    chain: [own],
    pem,
  } = readTlsOptions(options, secure);
  const user = options.user || (own && commonNameOf(own));
  if (!user) throw noUser();
  const isUser = (name: string | undefined): boolean => name !== undefined && addressKey(name) === addressKey(user);
  const subscriber = config?.settings.subscribers.find(({ address, login }) => isUser(address) || isUser(login));
  const entry = subscriber ?? config?.settings.admins.find(({ name }) => isUser(name));
  const password = options.password || (own ? undefined : entry?.password);
  if (!password && !own) {
    const where = config ? `${options.config} holds no password for ${user}` : '--url needs a password';
    throw new Failure(
      'badInput',
      `${where}; give it in AOS2_PASSWORD or with --password${secure ? ', or use --cert' : ''}`,
    );
  }
  const endpoint = config ? await listenerOf(config, options.config) : endpointOf(url);
  if (!config && !secure) checkPlaintext('amqp', endpoint.host, options.allowPlaintext);
  const tls = secure ? { ...(config && trustInOwnNode(config.settings.tls)), ...pem } : undefined;
  const urls = `${secure ? 'amqps' : 'amqp'}://${formatEndpoint(endpoint)}`;
  return { urls, user, password, tls, address: subscriber?.address ?? user };
}

function noUser(): Failure {
  return new Failure('badInput', "Give the subscriber's address or login with --user or AOS2_USER");
}

function endpointOf(url: string): ReturnType<typeof parseAmqpUrl> {
  try {
    return parseAmqpUrl(url);
  } catch (error) {
    throw new Failure('badInput', `--url: ${causeOf(error)}`);
  }
}

/** Only the running node knows which port it got for 0. */
async function listenerOf({ settings }: Config, file: string): Promise<Endpoint> {
  if (settings.amqp.port !== 0) return settings.amqp;
  const { Control } = await import('../../service/control.ts');
  const bound = (await new Control(file).ask('status')).find(({ amqp }) => amqp)?.amqp;
  if (!bound) throw new Error(`${settings.node} is not active; "aos2 status" tells why`);
  return parseEndpoint(bound);
}
