import { badRequest } from './errors.ts';

/** Named texts from a query, a form or a registration. An empty one counts as absent. */
export class Parameters {
  private readonly lookUp: (name: string) => string | null | undefined;

  constructor(lookUp: Parameters['lookUp']) {
    this.lookUp = lookUp;
  }

  /** The first of a repeated name decides. Without `known`, other names are ignored, as in Artemis. */
  static parse(form: string, known?: readonly string[]): Parameters {
    const fields = new URLSearchParams(form);
    for (const [name, value] of fields) {
      if (known?.includes(name) === false) {
        throw badRequest(
          `The parameter ${JSON.stringify(name.slice(0, 80))} is unknown; there are ${known.join(', ')}`,
        );
      }
      if (value.includes('\ufffd')) throw badRequest(`The parameter ${name} is not UTF-8`);
    }
    return new Parameters((name) => fields.get(name));
  }

  text(name: string): string | undefined {
    return this.lookUp(name)?.trim() || undefined;
  }

  flag(name: string): boolean | undefined {
    const text = this.text(name);
    return text === undefined ? undefined : parseFlag(name, text);
  }

  integer(name: string, least: number, most: number): number | undefined {
    const text = this.text(name);
    return text === undefined ? undefined : parseInteger(name, text, least, most);
  }
}

export function parseFlag(name: string, text: string): boolean {
  if (/^(true|false)$/i.test(text)) return text.length === 4;
  throw badRequest(`${name} must be true or false`);
}

export function parseInteger(name: string, text: string, least: number, most: number): number {
  const value = Number(text);
  if (/^[+-]?\d+$/.test(text) && value >= least && value <= most) return value;
  throw badRequest(`${name} must be a whole number from ${least} to ${most}`);
}

export function percentDecoded(text: string): string {
  try {
    return text.includes('%') ? decodeURIComponent(text) : text;
  } catch {
    throw badRequest(`${JSON.stringify(text.slice(0, 80))} is not percent-encoded UTF-8`);
  }
}

/** Goes through a buffer, since `encodeURIComponent` throws on half of a surrogate pair. */
export function percentEncoded(text: string, unsafe: RegExp = /[^\w.~-]+/g): string {
  if (text.search(unsafe) < 0) return text;
  return text.replace(unsafe, (run) => Buffer.from(run).toString('hex').toUpperCase().replace(/../g, '%$&'));
}
