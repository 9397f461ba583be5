import type { TerminalSettings } from '../../stdp/settings/index.ts';
import { type ChangeOptions, type ChangeProblem, ChangeRefusal } from '../broker/index.ts';
import { checkTerminals } from '../cli/config/index.ts';
import type { Change } from '../directory/index.ts';
import { Authority } from './authority.ts';
import { ApiError } from './errors.ts';
import type { ApiRequest } from './route.ts';
import type { ActiveNode } from './server.ts';

/**
 * Makes the changes as the request's actor, all or none. Throws a 403 or a `ChangeRefusal`; the problems of both have
 * the `index` of their change.
 */
export function applyChanges(
  request: ApiRequest,
  changes: readonly Change[],
  options: Omit<ChangeOptions, 'actor'> = {},
): Promise<Change[]> {
  const { active, actor } = request;
  const precondition = (): void => {
    const authority = new Authority(actor, active.broker.directory);
    const denied = changes.flatMap((change, index) => authority.problems(change).map((each) => ({ ...each, index })));
    if (denied.length > 0) throw ApiError.of(403, denied);
    options.precondition?.();
    const faults = [...terminalProblems(active, changes), ...ldapProblems(request, changes)];
    if (faults.length > 0) throw new ChangeRefusal(faults);
  };
  return active.broker.registry.change(changes, { ...options, actor: actor.name, precondition });
}

function ldapProblems({ node }: ApiRequest, changes: readonly Change[]): ChangeProblem[] {
  if (node.authenticator.settings.ldap) return [];
  const text = 'it needs the section "ldap" in the config; add that';
  return changes.flatMap(({ entry }, index) =>
    entry && 'ldap' in entry && entry.ldap ? { index, kind: 'invalid', path: ['ldap'], text } : [],
  );
}

/** The new terminals come last, so an id that is taken is their fault. */
function terminalProblems({ broker, settings }: ActiveNode, changes: readonly Change[]): ChangeProblem[] {
  const fresh = changes.flatMap(({ collection, key, entry }, index) =>
    collection === 'subscribers' && entry?.stdp
      ? { ...(entry.stdp as TerminalSettings), name: key, path: [index, 'stdp'] }
      : [],
  );
  if (fresh.length === 0) return [];
  const changed = new Set(changes.flatMap(({ collection, key }) => (collection === 'subscribers' ? key : [])));
  const holders = [
    ...(settings.stdp?.ids ?? []).map(({ id }) => ({ id, name: "the config's stdp.ids" })),
    ...[...broker.directory.entries.subscribers].flatMap(([key, { stdp }]) =>
      stdp && !changed.has(key) ? { id: (stdp as TerminalSettings).id, name: key } : [],
    ),
  ];
  const node = { id: settings.stdp?.id, listens: settings.stdpListener !== undefined };
  return [...checkTerminals(node, fresh, new Map(holders.map(({ id, name }) => [id, name])))].map(
    ({ path: [index, ...path], text }) => ({ index: index as number, kind: 'invalid', path: path as string[], text }),
  );
}
