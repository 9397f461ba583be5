export type KeyPath = readonly PropertyKey[];

/** A fault in a config. Its text gives the cause and the remedy, and never quotes a value that may be a password. */
export interface Problem {
  readonly path: KeyPath;
  readonly text: string;
  /** Where it is in the file's text, if the path does not tell. */
  readonly offset?: number | undefined;
}

export function formatPath(path: KeyPath): string {
  return path
    .map((key, depth) => (typeof key === 'number' ? `[${key}]` : `${depth ? '.' : ''}${String(key)}`))
    .join('');
}
