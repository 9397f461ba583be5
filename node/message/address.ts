import { Refusal } from './refusal.ts';

export const ADDRESS_LENGTH_MAX = 255;
export const RECIPIENTS_MAX = 1000;

export interface Address {
  /** As its author spelled it. */
  readonly text: string;
  /** Upper case, dots only. Two addresses are the same when their keys are. */
  readonly key: string;
}

const CYRILLIC_LOOKALIKES = 'АВЕКМНОРСТУХІаеорсухі';
const LATIN_ORIGINALS = 'ABEKMHOPCTYXIaeopcyxi';

/** Reads `RZD.MSK.ASOUP` or the legacy `RZD.MSK:ASOUP`; throws a refusal that names the fault. */
export function parseAddress(text: string): Address {
  if (text.length > ADDRESS_LENGTH_MAX) {
    throw badAddress(`${text.slice(0, 40)}...`, `it is longer than ${ADDRESS_LENGTH_MAX} characters`);
  }
  const stray = /[^A-Za-z0-9_.:-]/u.exec(text);
  if (stray) throw badAddress(text, describeStray(stray[0], stray.index + 1));
  if (text === '') throw badAddress(text, 'it is empty');
  const gap = /^[.:]|(?<=[.:])[.:]|[.:]$/.exec(text);
  if (gap) throw badAddress(text, `a name is missing beside "${gap[0]}" at position ${gap.index + 1}`);
  if (text.indexOf(':') !== text.lastIndexOf(':')) {
    throw badAddress(text, `a second ":" stands at position ${text.indexOf(':', text.indexOf(':') + 1) + 1}`);
  }
  return { text, key: addressKey(text) };
}

/** The key of an address, or of a user name, which compares in the same way. */
export function addressKey(text: string): string {
  return text.replace(':', '.').toUpperCase();
}

export function isAddress(text: string): boolean {
  return text.length <= ADDRESS_LENGTH_MAX && /^[\w-]+(\.[\w-]+)*$/.test(text.replace(':', '.'));
}

/** Whether the text is the address of a temporary queue or topic, at any node. */
export function isTemporaryAddress(text: string): boolean {
  return /\.TMP[\dA-F]{24}$/.test(text) && isAddress(text);
}

/** Reads an address, or a broadcast such as `RZD.MSK.*`. */
export function parseRecipient(text: string): Address {
  const branch = /^(.+)[.:]\*$/s.exec(text)?.[1];
  return branch === undefined ? parseAddress(text) : { text, key: `${parseAddress(branch).key}.*` };
}

/** The key of the branch, if the recipient is a broadcast. */
export function broadcastBranch({ key }: Address): string | undefined {
  return key.endsWith('.*') ? key.slice(0, -2) : undefined;
}

/** Reads a comma-separated list. An address that repeats, in any spelling, counts once. A local name has no key. */
export function parseRecipients(list: string, isLocalName?: (name: string) => boolean): Address[] {
  if (isLocalName?.(list)) return [{ text: list, key: '' }];
  const parts = list.split(',', RECIPIENTS_MAX + 1);
  if (parts.length > RECIPIENTS_MAX) {
    throw new Refusal('limit-exceeded', `A message may name at most ${RECIPIENTS_MAX} recipients`);
  }
  const recipients = new Map<string, Address>();
  for (const part of parts) {
    const text = part.trim();
    const address = isLocalName?.(text) ? { text, key: '' } : parseRecipient(text);
    const key = address.key || ` ${text}`;
    if (!recipients.has(key)) recipients.set(key, address);
  }
  return [...recipients.values()];
}

/** The key itself, and then the key of each branch that it lies in, narrowest first. */
export function branchesOf(key: string): string[] {
  const branches: string[] = [];
  for (let end = key.length; end > 0; end = key.lastIndexOf('.', end - 1)) branches.push(key.slice(0, end));
  return branches;
}

/** Whether `address` is `branch` itself or lies below it, by whole names. */
export function isWithin(address: Address, branch: Address): boolean {
  return address.key === branch.key || address.key.startsWith(`${branch.key}.`);
}

function describeStray(character: string, position: number): string {
  const code = `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`;
  const script = /\p{Script=Cyrillic}/u.test(character) ? 'the Cyrillic letter' : 'the character';
  const latin = LATIN_ORIGINALS[CYRILLIC_LOOKALIKES.indexOf(character)];
  const remedy = latin ? `type the Latin "${latin}" instead` : 'names take Latin letters, digits, "_" and "-"';
  return `${script} ${JSON.stringify(character)} (${code}) stands at position ${position}; ${remedy}`;
}

function badAddress(text: string, cause: string): Refusal {
  return new Refusal('bad-address', `Bad address ${JSON.stringify(text)}: ${cause}`);
}
