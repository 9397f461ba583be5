import { createContext, use } from 'react';
import type { Answer, Schemas } from '../api/client.ts';
import { useApi } from '../api/hooks.ts';

export type Who = Answer<'GET /api/whoami'>;
type Need = Schemas['Grant']['role'] | 'readBodies';

const RANKS: readonly Need[] = ['auditor', 'operator', 'administrator'];

export const WhoContext = createContext<Who | undefined>(undefined);

/** Who has logged in, and at which node. */
export function useWho(): Who {
  return use(WhoContext) as Who;
}

export function isUnder(address: string, branch: string): boolean {
  const keyOf = (text: string): string => `${text.replace(':', '.').toUpperCase()}.`;
  return branch === '*' || keyOf(address).startsWith(keyOf(branch));
}

/** Whether to offer an action at a node, by default the picked one, on an address or on any. The node decides in the end. */
export function useMay(node?: string): (need: Need, address?: string) => boolean {
  const roles = useApi('GET /api/whoami', node ? { node } : {}).data?.roles ?? [];
  return (need, address) =>
    roles.some(
      ({ role, branch = '*', readBodies }) =>
        (need === 'readBodies' ? readBodies : RANKS.indexOf(role) >= RANKS.indexOf(need)) &&
        (address === undefined || isUnder(address, branch)),
    );
}
