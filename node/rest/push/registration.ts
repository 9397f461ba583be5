import type { XmlElement } from 'libxml2-wasm';
import { parseSelector } from '../../message/index.ts';
import type { Destination } from '../destination.ts';
import { badRequest } from '../errors.ts';
import { rawBytes } from '../mapping/header-text.ts';
import { Parameters } from '../parameters.ts';
import { element, escaped, readXml } from '../xml.ts';

export const RETRY_WAIT_MS_MAX = 3_600_000;
export const TEMPLATE = /\{[^{}]*\}/;

const SESSIONS_MAX = 32;
const ROOTS = { queue: 'push-registration', topic: 'push-topic-registration' } as const;
const SETTINGS = ['durable', 'enabled', 'maxRetries', 'retryWaitMillis', 'disableOnFailure', 'sessionCount'] as const;
const ELEMENTS = [...SETTINGS, 'selector', 'link', 'header', 'authentication', 'destination', 'topic'];
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
/** These decide where a request goes and where it ends. */
const FRAMING = /^(host|connection|content-length|transfer-encoding|te|trailer|upgrade|expect|keep-alive)$/i;
const SECRET = /auth|cookie|credential|key|pass|secret|signature|token/i;
const HIDDEN = '********';

/** What a subscriber asked for. */
export interface Registration {
  readonly id: string;
  /** The subscriber's address. */
  readonly owner: string;
  readonly destination: Destination;
  readonly link: { readonly href: string; readonly method: string; readonly rel?: string; readonly type?: string };
  readonly headers: readonly (readonly [name: string, value: string])[];
  readonly basicAuth: { readonly username: string; readonly password: string } | undefined;
  readonly selector: string | undefined;
  readonly durable: boolean;
  enabled: boolean;
  /** All attempts, the first included. If it is not stated, an outage of the target uses up none. */
  readonly maxRetries: number | undefined;
  readonly retryWaitMillis: number;
  readonly disableOnFailure: boolean;
  readonly sessionCount: number;
  /** It had some, and the vault has not given them back. */
  readonly lacksSecrets?: boolean;
}

export function isSecretHeader(name: string): boolean {
  return SECRET.test(name);
}

export function hasSecrets({ basicAuth, headers, link }: Registration): boolean {
  const names = [...headers.map(([name]) => name), ...firstUrl({ link }).searchParams.keys()];
  return basicAuth !== undefined || names.some(isSecretHeader);
}

export function filledIn(template: string, id: string): string {
  return template.replace(TEMPLATE, () => id);
}

/** Where the first request about a message goes. */
export function firstUrl({ link }: Pick<Registration, 'link'>, messageId = 'id'): URL {
  return new URL(link.rel === 'template' ? filledIn(link.href, messageId) : link.href);
}

export function parseRegistration(
  xml: Buffer,
  identity: Pick<Registration, 'id' | 'owner' | 'destination'>,
): Promise<Registration> {
  return readXml(xml, (root) => {
    const wanted = ROOTS[identity.destination.kind];
    if (root.name !== wanted) throw badRequest(`The root element must be <${wanted}>`);
    const stray = childrenOf(root).find(({ name }) => !ELEMENTS.includes(name));
    if (stray) throw badRequest(`<${stray.name}> is unknown; a registration may hold ${ELEMENTS.join(', ')}`);
    const settings = new Parameters((name) => childOf(root, name)?.content);
    const selector = settings.text('selector') ?? childOf(root, 'selector')?.attr('string')?.value;
    return {
      ...identity,
      link: readLink(childOf(root, 'link')),
      headers: childrenOf(root, 'header').map(readHeader),
      basicAuth: readAuthentication(childOf(root, 'authentication')),
      selector: parseSelector(selector ?? '')?.text,
      durable: settings.flag('durable') ?? false,
      enabled: settings.flag('enabled') ?? true,
      maxRetries: settings.integer('maxRetries', 1, 2 ** 31 - 1),
      retryWaitMillis: settings.integer('retryWaitMillis', 0, RETRY_WAIT_MS_MAX) ?? 1000,
      disableOnFailure: settings.flag('disableOnFailure') ?? false,
      sessionCount: settings.integer('sessionCount', 1, SESSIONS_MAX) ?? 1,
    };
  });
}

function childrenOf(parent: XmlElement, name?: string): XmlElement[] {
  return (parent.find('*') as XmlElement[]).filter((child) => name === undefined || child.name === name);
}

function childOf(parent: XmlElement, name: string): XmlElement | undefined {
  const [child, second] = childrenOf(parent, name);
  if (second) throw badRequest(`<${name}> may stand only once`);
  return child;
}

function readLink(source: XmlElement | undefined): Registration['link'] {
  const attribute = (name: string): string | undefined => source?.attr(name)?.value.trim() || undefined;
  if (attribute('class')) throw badRequest("The node cannot run a link's Java class");
  const method = attribute('method')?.toUpperCase() ?? 'POST';
  const link = { href: attribute('href') ?? '', method, rel: attribute('rel'), type: attribute('type') };
  if (!URL.canParse(filledIn(link.href, 'id')) || (link.rel !== 'template' && !URL.canParse(link.href))) {
    throw badRequest('A registration needs <link href="URL"/>, with a whole URL');
  }
  const { username, password } = firstUrl({ link });
  if (username || password) throw badRequest('Put the login into <authentication><basic-auth>, not into the URL');
  if (link.rel === 'template' && !TEMPLATE.test(link.href)) throw badRequest("A template's href needs {id}");
  if (!/^(POST|PUT|PATCH)$/.test(method)) throw badRequest("A link's method must be POST, PUT or PATCH");
  if (link.type && !/^[ -~]+$/.test(link.type)) throw badRequest("A link's type must be a media type");
  return link;
}

function readHeader(header: XmlElement): [string, string] {
  const name = header.attr('name')?.value ?? '';
  const value = header.content.trim();
  if (!TOKEN.test(name) || FRAMING.test(name))
    throw badRequest(`A <header> cannot have the name ${JSON.stringify(name)}`);
  if (rawBytes(value) === undefined) throw badRequest(`The header ${name} holds a line break or a control character`);
  return [name, value];
}

function readAuthentication(authentication: XmlElement | undefined): Registration['basicAuth'] {
  if (!authentication) return undefined;
  const basic = childOf(authentication, 'basic-auth');
  const [username, password] = ['username', 'password'].map((name) => basic && childOf(basic, name)?.content);
  if (username !== undefined && password !== undefined) return { username, password };
  throw badRequest('<authentication> takes only <basic-auth>, with <username> and <password>');
}

/** Leaves out the password, and the values of headers and query parameters whose names suggest a secret. */
export function formatRegistration(registration: Registration): string {
  const { id, destination, link, headers, basicAuth, selector } = registration;
  const text = (name: string, value: unknown): string => element(name, escaped(String(value)));
  const login = basicAuth && element('basic-auth', text('username', basicAuth.username) + text('password', HIDDEN));
  const href = link.href.replace(/(?<=[?&])([^=&#]*=)[^&#]*/g, (pair, name) =>
    SECRET.test(name) ? name + HIDDEN : pair,
  );
  const children = [
    element('link', '', { ...link, href }),
    text('destination', destination.kind === 'topic' ? subscriptionNameOf(registration) : destination.name),
    destination.kind === 'topic' ? text('topic', destination.name) : '',
    ...SETTINGS.map((name) => (registration[name] === undefined ? '' : text(name, registration[name]))),
    selector === undefined ? '' : text('selector', selector),
    ...headers.map(([name, value]) => element('header', isSecretHeader(name) ? HIDDEN : escaped(value), { name })),
    login ? element('authentication', login) : '',
  ];
  return element(ROOTS[destination.kind], children.join(''), { id });
}

export function subscriptionNameOf({ id }: Registration): string {
  return `push-${id}`;
}
