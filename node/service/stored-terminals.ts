import type { Settings } from '../config/settings.ts';
import { checkStoredTerminals } from '../config/stdp-checks.ts';
import type { Directory } from '../directory/index.ts';
import { addressKey } from '../message/index.ts';

/** What the config, checked by itself, may still do wrong to the terminals that are stored. */
export function terminalConflicts({ definition, entries }: Directory): string[] {
  const terminals = [...entries.subscribers].filter(([, { stdp }]) => stdp);
  if (terminals.length === 0) return [];
  const listed = new Set((definition.subscribers ?? []).map(({ address }) => addressKey(address)));
  return checkStoredTerminals(
    definition as Settings,
    terminals.filter(([key]) => !listed.has(key)),
    terminals.filter(([key]) => listed.has(key)),
  ).map(({ path: [key], text }) => `the stored subscriber ${String(key)}: ${text}`);
}
