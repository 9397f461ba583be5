import type { Icon } from '@tabler/icons-react';
import type { ComponentType } from 'react';

export const SECTIONS = ['own', 'network', 'messages', 'directory', 'integration', 'records'] as const;

/** A folder adds pages by exporting a list of these as `pages` from its `pages.ts`. */
export interface PageEntry {
  /** Below /console, with `:name` for a parameter. */
  readonly path: string;
  /** Made with `onDemand`. */
  readonly view: ComponentType;
  /** Admins, unless given. */
  readonly audience?: 'admin' | 'subscriber' | 'both';
  /** The first entry of the navigation is where a login lands. */
  readonly navigation?: {
    readonly label: string;
    readonly icon: Icon;
    readonly section: (typeof SECTIONS)[number];
    readonly order: number;
  };
}

const entries = Object.values(
  import.meta.glob<readonly PageEntry[]>('../*/pages.ts', { eager: true, import: 'pages' }),
);

export function pagesFor(kind: 'admin' | 'subscriber'): PageEntry[] {
  return entries.flat().filter(({ audience = 'admin' }) => audience === kind || audience === 'both');
}
