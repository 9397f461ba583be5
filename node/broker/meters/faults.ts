import type { Label } from '../../message/index.ts';

export type FaultKind = 'unknown-address' | 'loop' | 'dead-letters';

/** The type of the messages that carry alerts. */
export const ALERT_TYPE = 'aos2.alert';

const SUBJECTS_MAX = 1000;

export interface Fault {
  readonly kind: FaultKind;
  /** The key of the address concerned. */
  readonly address: string;
  count: number;
  /** Of the latest. */
  reason: string;
}

/** Only a node sends under its own address, so a subscriber cannot silence its faults with this type. */
export function isAlert({ fields }: Label): boolean {
  return fields.type === ALERT_TYPE && fields.from === fields.path[0];
}

/** Messages that went wrong, gathered by the address concerned until the monitor takes them. */
export class Faults {
  /** Since the process started. */
  readonly totals: Record<FaultKind, number> = { 'unknown-address': 0, loop: 0, 'dead-letters': 0 };
  private gathered = new Map<string, Fault>();

  /** Past the bound, the faults of further addresses count as those of `node`. */
  record(kind: FaultKind, concerned: string, node: string, reason: string): void {
    const hasRoom = this.gathered.size < SUBJECTS_MAX || this.gathered.has(`${kind} ${concerned}`);
    const address = hasRoom ? concerned : node;
    const fault = this.gathered.get(`${kind} ${address}`) ?? { kind, address, count: 0, reason };
    this.gathered.set(`${kind} ${address}`, fault);
    fault.count++;
    fault.reason = reason;
    this.totals[kind]++;
  }

  take(): Iterable<Fault> {
    const { gathered } = this;
    this.gathered = new Map();
    return gathered.values();
  }
}
