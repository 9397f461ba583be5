import type { Owned } from '../directory/index.ts';
import { top } from './top.ts';

export const ALERT_KINDS = [
  'unknown-address',
  'dead-letters',
  'loop',
  'stuck-link',
  'stuck-connector',
  'slow-delivery',
  'storage',
  'disk',
  'certificate',
  'database',
] as const;
export type AlertKind = (typeof ALERT_KINDS)[number];

/** The subject of the one alert that stands for all of its kind beyond the first few. */
export const OTHERS = '*';

const NAMED_MAX = 5;
/** An alert that returns within this time takes twice as long to clear as it did before. */
const RELAPSE_MS = 3_600_000;
const DOUBLINGS_MAX = 6;

/** Something that is wrong at this moment. */
export interface Finding extends Owned {
  readonly kind: AlertKind;
  readonly subject: string;
  /** The key of the address concerned. */
  readonly address: string;
  readonly severity: 'warning' | 'critical';
  readonly text: string;
}

export interface Alert extends Finding {
  /** ISO 8601. With the kind and the subject, it tells this alert from any other. */
  readonly raisedAt: string;
  /** It is `clearing` while its cause has gone, and might yet return. */
  readonly state: 'raised' | 'clearing' | 'cleared';
}

/** What one check has found. There may be a great many suspects, so only the few that are shown are described. */
export interface Verdict<Suspect = unknown> {
  readonly kind: AlertKind;
  /** By subject. */
  readonly suspects: ReadonlyMap<string, Suspect>;
  /** Above zero; the worst weighs most, and a critical one more than any other. */
  weigh(suspect: Suspect): number;
  describe(suspect: Suspect): Omit<Finding, 'kind' | 'subject'>;
}

interface Open {
  readonly alert: Alert;
  readonly doublings: number;
  /** Since when its cause has been gone. */
  readonly goneAt?: number | undefined;
}

/** Turns what the checks find into a few alerts that do not flap. */
export class Alerts {
  private readonly node: string;
  private readonly open = new Map<string, Open>();
  private readonly cleared = new Map<string, { readonly at: number; readonly doublings: number }>();

  constructor(nodeKey: string) {
    this.node = nodeKey;
  }

  /** Oldest first. */
  list(): Alert[] {
    return [...this.open.values()].map(({ alert }) => alert);
  }

  /** Takes over the alerts of an earlier process, so that they are cleared and not raised again. */
  adopt(alerts: readonly Alert[]): void {
    for (const alert of alerts) {
      if (ALERT_KINDS.includes(alert.kind) && !this.open.has(keyOf(alert))) {
        this.open.set(keyOf(alert), { alert, doublings: 0 });
      }
    }
  }

  /** Leaves all other kinds to another process. */
  keepOnly(kind: AlertKind): void {
    for (const [key, { alert }] of this.open) if (alert.kind !== kind) this.open.delete(key);
  }

  /** Returns the alerts that are raised, made critical or cleared by it. `now` is by a clock that is never set. */
  judge(verdict: Verdict, now: number, clearAfterMs: number): Alert[] {
    const findings = new Map(this.findingsOf(verdict).map((finding) => [keyOf(finding), finding]));
    const changes = [...findings.values()].flatMap((finding) => this.confirm(finding) ?? []);
    for (const [key, { at }] of this.cleared) if (now - at > RELAPSE_MS) this.cleared.delete(key);
    for (const [key, { alert, doublings, goneAt = now }] of this.open) {
      if (alert.kind !== verdict.kind || findings.has(key)) continue;
      if (now - goneAt < clearAfterMs * 2 ** doublings) {
        this.open.set(key, { alert: { ...alert, state: 'clearing' }, doublings, goneAt });
      } else {
        this.open.delete(key);
        this.cleared.set(key, { at: now, doublings });
        changes.push({ ...alert, state: 'cleared' });
      }
    }
    return changes;
  }

  /** A subject that has an alert keeps it. The worst of the rest get those that are free, and the others share one. */
  private findingsOf({ kind, suspects, weigh, describe }: Verdict): Finding[] {
    const named = this.list().flatMap((alert) =>
      alert.kind === kind && alert.subject !== OTHERS ? alert.subject : [],
    );
    const worst = top(suspects, 2 * NAMED_MAX, ([subject, suspect]) => (named.includes(subject) ? 0 : weigh(suspect)));
    const newcomers = worst.splice(0, Math.max(NAMED_MAX - named.length, 0)).map(([subject]) => subject);
    const findings = [...named, ...newcomers]
      .filter((subject) => suspects.has(subject))
      .map((subject): Finding => ({ kind, subject, ...describe(suspects.get(subject)) }));
    const [first] = worst;
    if (!first) return findings;
    const examples = worst.slice(0, NAMED_MAX).map(([subject]) => subject);
    const text = `${suspects.size - findings.length} more have the alert ${kind}; the worst: ${examples.join(', ')}`;
    const { severity } = describe(first[1]);
    return [...findings, { kind, subject: OTHERS, address: this.node, severity, text }];
  }

  /** Returns the alert if it is news. */
  private confirm(finding: Finding): Alert | undefined {
    const key = keyOf(finding);
    const before = this.open.get(key);
    const doublings = before?.doublings ?? Math.min((this.cleared.get(key)?.doublings ?? -1) + 1, DOUBLINGS_MAX);
    // It never falls, or a value at the border would be announced again and again.
    const severity = before?.alert.severity === 'critical' ? 'critical' : finding.severity;
    const raisedAt = before?.alert.raisedAt ?? new Date().toISOString();
    const alert: Alert = { ...finding, severity, raisedAt, state: 'raised' };
    this.open.set(key, { alert, doublings });
    return severity === before?.alert.severity ? undefined : alert;
  }
}

function keyOf({ kind, subject }: Finding): string {
  return `${kind} ${subject}`;
}
