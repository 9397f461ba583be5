import type { Command } from 'commander';
import { Failure } from '../../notation/index.ts';
import { checkPlaintext } from '../options.ts';
import { Contexts } from './contexts.ts';
import type { Access, CommonOptions } from './options.ts';

const LOGIN_KEYS = ['user', 'password', 'token', 'cert', 'key'] as const;
const WAYS = ['url', 'config', 'context'] as const;

type Source = 'cli' | 'env';

/** An option beats a variable, a variable the current context, and that the default config. */
export function chooseAccess(command: Command): Access {
  const options = command.opts<CommonOptions>();
  const way = chosenWay(command, 'cli') ?? chosenWay(command, 'env');
  if (way === 'url' || way === 'config') return givenAccess(command, way);
  const contexts = new Contexts();
  const name = way ? options.context : contexts.current;
  if (name === undefined) return givenAccess(command, 'config');
  const saved = contexts.get(name);
  if (saved.url === undefined) return localAccess(command, saved.config);
  const typed = loginFrom(command, ['cli']);
  // The variables often hold a subscriber's login, for send and receive. They only fill what a context leaves open.
  const isOthers = options.user !== undefined && options.user !== saved.user;
  const password = typed.password ?? saved.password ?? (isOthers ? undefined : options.password);
  const hasLogin = ({ user, token, cert }: Access): boolean => !!(user || token || cert);
  const login = hasLogin(typed) || !hasLogin(saved) ? loginFrom(command, ['cli', 'env']) : { ...saved, password };
  const ca = command.getOptionValueSource('ca') === 'cli' ? options.ca : (saved.ca ?? options.ca);
  return { ...login, url: saved.url, ca, allowPlaintext: options.allowPlaintext ?? saved.allowPlaintext };
}

export function chosenWay(command: Command, source: Source): (typeof WAYS)[number] | undefined {
  const ways = WAYS.filter((way) => command.getOptionValueSource(way) === source && command.getOptionValue(way) !== '');
  if (ways.length < 2) return ways[0];
  const names = ways.map((way) => (source === 'cli' ? `--${way}` : `AOS2_${way.toUpperCase()}`));
  throw new Failure('badInput', `${names.join(' and ')} may name different nodes; give only one`);
}

export function givenAccess(command: Command, way: 'url' | 'config'): Access {
  const { url, config, ca, allowPlaintext } = command.opts<CommonOptions>();
  if (way === 'config') return localAccess(command, config);
  return { url, ca, allowPlaintext, ...loginFrom(command, ['cli', 'env']) };
}

/** The base of the API's paths. It is checked before any login is sent to it, or saved with it. */
export function baseUrl({ url = '', allowPlaintext, cert }: Access): URL {
  const base = URL.canParse(url) ? new URL(url.replace(/\/?(api\/?)?$/, '/')) : undefined;
  if (!base || !/^https?:$/.test(base.protocol) || base.username || base.password || base.search || base.hash) {
    throw new Failure('badInput', '--url: write a URL such as https://host:8080, with no login or query in it');
  }
  if (base.protocol === 'https:') return base;
  if (cert) throw new Failure('badInput', 'A certificate needs a URL that starts with https://');
  checkPlaintext('http', base.hostname.replace(/^\[|\]$/g, ''), allowPlaintext);
  return base;
}

function localAccess(command: Command, config: string | undefined): Access {
  const [typed] = Object.keys(loginFrom(command, ['cli']));
  if (!typed) return { config };
  const hint = command.options.some(({ long }) => long === '--password-env')
    ? '. A new one goes in --password-env'
    : '';
  throw new Failure(
    'badInput',
    `--${typed} is for your own login at a --url; through its config a node asks for none${typed === 'password' ? hint : ''}`,
  );
}

/** One kind of login: a kind that was typed hides the other kinds' variables. */
function loginFrom(command: Command, sources: readonly Source[]): Access {
  const given = (source: Source): (typeof LOGIN_KEYS)[number][] =>
    LOGIN_KEYS.filter((key) => command.getOptionValueSource(key) === source && command.getOptionValue(key));
  const typed = given('cli');
  const kindOf = (key: string): string => ({ password: 'user', key: 'cert' })[key] ?? key;
  const fits = (key: string): boolean => typed.length === 0 || typed.some((other) => kindOf(other) === kindOf(key));
  const keys = [...typed, ...(sources.includes('env') ? given('env').filter(fits) : [])];
  return Object.fromEntries(keys.map((key) => [key, command.getOptionValue(key)]));
}
