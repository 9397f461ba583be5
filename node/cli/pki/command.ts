import { randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import { domainToASCII } from 'node:url';
import { type Command, Option } from 'commander';
import { parseDuration } from '../../notation/index.ts';
import { addressText, checked } from '../options.ts';
import { print } from '../terminal.ts';
import type { Issued, PkiFolder } from './folder.ts';

const DAY_MS = 86_400_000;
const CA_VALID_MS = 3650 * DAY_MS;
/** The longest that Apple's systems accept of a server. */
const VALID_MS = 825 * DAY_MS;
const VALID_MS_MAX = 36_500 * DAY_MS;
/** RFC 5280, ub-common-name. */
const NAME_LENGTH_MAX = 64;
const HOST_NAME = /^(?=.{1,253}$)(\*\.)?([a-z\d]([a-z\d-]{0,61}[a-z\d])?(\.(?!$)|$))+$/;

interface PkiOptions {
  readonly dir: string;
  readonly valid?: number;
  readonly host?: readonly string[];
}

export function addPkiCommands(program: Command): void {
  const pki = program.command('pki').description('make a CA, and certificates for nodes, subscribers and admins');
  const login = checked((text) =>
    fitting(loginText(text), 'give it a shorter "login" in the config, and certify that'),
  );
  const client = (name: string, options: PkiOptions): Promise<void> =>
    run(options, (folder) => folder.issue('client', name, options.valid ?? VALID_MS));
  subcommand(pki, 'ca', 'make a certificate authority', '3650d')
    .argument('[name]', 'its name in certificates', checked(titleText))
    .action((name: string | undefined, options: PkiOptions) => {
      // Two CAs of one name are mistaken for each other.
      const title = name ?? `AOS-2 CA ${randomBytes(4).toString('hex')}`;
      return run(options, (folder) => folder.createAuthority(title, options.valid ?? CA_VALID_MS));
    });
  subcommand(pki, 'node', "make a node's certificate, for its listeners and its link to the parent", '825d')
    .argument('<node>', "the node's address", checked(nodeText))
    .requiredOption('--host <names>', 'host names and IP addresses by which it is reached', checked(addHosts))
    .action((name: string, options: PkiOptions) =>
      run(options, (folder) => folder.issue('node', name, options.valid ?? VALID_MS, options.host)),
    );
  subcommand(pki, 'subscriber', 'make a certificate with which a subscriber logs in', '825d')
    .argument('<name>', 'its address or login', login)
    .action(client);
  subcommand(pki, 'admin', 'make a certificate with which an admin logs in', '825d')
    .argument(
      '<name>',
      "the admin's name",
      checked((text) => fitting(loginText(text), 'give the admin a shorter one')),
    )
    .action(client);
  subcommand(pki, 'renew', 'certify the same key and names anew, and keep the old files beside', '825d, CA 3650d')
    .argument('<name>', 'as it was given, or "ca"')
    .action((name: string, options: PkiOptions) =>
      run(options, (folder) => folder.renew(name, options.valid ?? (name === 'ca' ? CA_VALID_MS : VALID_MS))),
    );
}

function subcommand(pki: Command, name: string, description: string, valid: string): Command {
  return pki
    .command(name)
    .description(description)
    .addOption(new Option('-d, --dir <folder>', "the CA's folder").env('AOS2_PKI_DIR').default('pki'))
    .option(
      '--valid <duration>',
      `how long it lasts (default: ${valid})`,
      checked((text) => parseDuration(text, 1000, VALID_MS_MAX)),
    );
}

async function run({ dir }: PkiOptions, work: (folder: PkiFolder) => Issued): Promise<void> {
  const { files, expiresAt, fingerprint } = work(new (await import('./folder.ts')).PkiFolder(dir));
  print(`Wrote ${files.join(', ')}\nValid until ${expiresAt.toISOString().slice(0, 19)}Z\nFingerprint ${fingerprint}`);
}

function fitting(name: string, remedy: string): string {
  const { length } = [...name];
  if (length <= NAME_LENGTH_MAX) return name;
  throw new Error(`it has ${length} characters, and X.509 allows a name ${NAME_LENGTH_MAX}; ${remedy}`);
}

function titleText(text: string): string {
  if (!/^\P{C}+$/u.test(text)) throw new Error('use visible characters');
  return fitting(text, 'shorten it');
}

function nodeText(text: string): string {
  return fitting(addressText(text).replace(':', '.'), 'certify a shorter one, and give the link a password');
}

/** The colon is that of a legacy address. */
function loginText(text: string): string {
  if (text.includes(':')) return addressText(text).replace(':', '.');
  if (!/^[^\s\p{C}]+$/u.test(text)) throw new Error('use visible characters, and no space');
  return text;
}

function addHosts(text: string, previous: string[] | undefined): string[] {
  const hosts = text.split(',').map((given) => {
    const word = given.trim();
    if (['0.0.0.0', '::'].includes(word)) throw new Error(`clients do not dial ${word}; give the address that they do`);
    // Forge reads IPv6 in hexadecimal groups only, which is how a URL spells it.
    if (isIP(word) === 6 && !word.includes('%')) return new URL(`http://[${word}]`).hostname.slice(1, -1);
    const name = /[/:?#]/.test(word) ? '' : domainToASCII(word);
    if (HOST_NAME.test(name)) return name;
    throw new Error('write host names or IP addresses with no port, such as msk.example.org,10.1.0.5');
  });
  return [...new Set([...(previous ?? []), ...hosts])];
}
