export const EXIT = { failed: 1, badInput: 2, refused: 3, timedOut: 4 } as const;

/** Ends a command with a message fit to print and an exit status that tells scripts the kind of fault. */
export class Failure extends Error {
  readonly kind: keyof typeof EXIT;

  constructor(kind: keyof typeof EXIT, message: string) {
    super(message);
    this.name = 'Failure';
    this.kind = kind;
  }
}

/** Node reports a host with several addresses, none of which answers, as an error with a code and no message. */
export function causeOf(error: unknown): string {
  return error instanceof Error ? error.message || String((error as NodeJS.ErrnoException).code) : String(error);
}
