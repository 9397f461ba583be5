import type { TerminalSettings } from '../../stdp/settings/index.ts';
import type { Directory, SubscriberDefinition } from '../directory/index.ts';
import { addressKey } from '../message/index.ts';
import { formatPath, type KeyPath, type Problem } from '../notation/index.ts';
import type { ConfigFile } from './schema.ts';
import type { Settings } from './settings.ts';

const NO_OWN_ID = 'the node has no STDP id of its own; add a line such as stdp: { id: "(11 8000 5)00" }';

/** Where an id stands, and what to call that in another's fault. */
interface Holder {
  readonly id: string;
  readonly path: KeyPath;
  readonly name: string;
}

/** By their keys. One that is being removed has no entry. */
type Subscribers = ReadonlyMap<string, SubscriberDefinition | undefined>;

/** The faults that lie between the STDP keys. */
export function* checkStdp(file: ConfigFile): Iterable<Problem> {
  const at = (...path: KeyPath): Omit<Holder, 'id'> => ({ path, name: formatPath(path) });
  const terminals = file.subscribers.flatMap(({ stdp }, index) =>
    stdp ? { ...stdp, ...at('subscribers', index, 'stdp') } : [],
  );
  const listens = file.listen.stdp !== undefined;
  if (listens && !file.stdp && terminals.length === 0) yield { path: ['listen', 'stdp'], text: NO_OWN_ID };
  const taken = new Map<string, string>();
  yield* checkTerminals({ id: file.stdp?.id, listens }, terminals, taken);
  for (const [index, { id }] of file.stdp?.ids?.entries() ?? [])
    yield* claim({ id, ...at('stdp', 'ids', index) }, taken);
}

/**
 * The faults of the `stored` terminals, whose paths start with their keys. They come after the directory's other
 * subscribers, so an id that is taken is their fault. `nameOf` says what to call whoever has it.
 */
export function checkStoredTerminals(
  { definition, entries }: Directory,
  stored: Subscribers,
  nameOf: (key: string) => string = String,
): Problem[] {
  const { stdp, stdpListener } = definition as Settings;
  const terminals = terminalsOf(stored);
  if (terminals.length === 0) return [];
  const taken = new Map((stdp?.ids ?? []).map(({ id }) => [id, "the config's stdp.ids"]));
  for (const { id, name } of terminalsOf(entries.subscribers)) if (!stored.has(name)) taken.set(id, nameOf(name));
  return [...checkTerminals({ id: stdp?.id, listens: stdpListener !== undefined }, terminals, taken)];
}

/** What the config, checked by itself, may still do wrong to the terminals that are stored. */
export function terminalConflicts(directory: Directory): string[] {
  const stored = new Map(directory.entries.subscribers);
  for (const { address } of directory.definition.subscribers ?? []) stored.delete(addressKey(address));
  return checkStoredTerminals(directory, stored).map(
    ({ path: [key], text }) => `the stored subscriber ${String(key)}: ${text}`,
  );
}

function terminalsOf(subscribers: Subscribers): (TerminalSettings & Holder)[] {
  const terminals: (TerminalSettings & Holder)[] = [];
  for (const [name, entry] of subscribers) {
    if (entry?.stdp) terminals.push({ ...(entry.stdp as TerminalSettings), name, path: [name] });
  }
  return terminals;
}

/** The rules for terminals, whether the config or the API brings them. Their ids are added to those `taken`. */
function* checkTerminals(
  node: { readonly id: string | undefined; readonly listens: boolean },
  terminals: readonly (TerminalSettings & Holder)[],
  taken: Map<string, string>,
): Iterable<Problem> {
  if (terminals[0] && node.id === undefined) yield { path: terminals[0].path, text: NO_OWN_ID };
  for (const { id, nodeId = node.id, from, connect, tls, path, name } of terminals) {
    if (id === nodeId) yield { path: [...path, 'id'], text: `${id} is the node's own id; give each its own` };
    if (from && connect) {
      yield { path: [...path, 'connect'], text: 'keep either "from", if it dials the node, or "connect"' };
    } else if (from && !node.listens) {
      yield {
        path: [...path, 'from'],
        text: 'the node does not listen for STDP; set listen.stdp, such as 127.0.0.1:8085',
      };
    } else if (!from && !connect) {
      const remedy =
        'give the addresses that it connects from, such as [10.1.2.3], or "connect" to have the node dial it';
      yield { path: [...path, 'from'], text: `it is missing, and STDP has no password; ${remedy}` };
    }
    if (tls !== undefined && !connect) {
      const text = 'it goes with "connect"; for a terminal that dials the node, "tls" and listen.plain decide';
      yield { path: [...path, 'tls'], text };
    }
    yield* claim({ id, path, name }, taken);
  }
}

function* claim({ id, path, name }: Holder, taken: Map<string, string>): Iterable<Problem> {
  const holder = taken.get(id);
  if (holder) yield { path: [...path, 'id'], text: `${id} is taken by ${holder}; change or remove one` };
  else taken.set(id, name);
}
