import type { Logger } from 'pino';
import type { Broker } from '../broker/index.ts';
import type { Alert } from './alerts.ts';
import type { EventLog } from './event-log.ts';
import type { MonitorSettings } from './settings.ts';
import { Webhook } from './webhook.ts';

const UNSENT_MAX = 1000;

/** Tells of each alert that is raised or cleared: the process's log, the event log, the address and the webhook. */
export class Announcer {
  readonly webhook: Webhook;
  private readonly node: string;
  private readonly events: EventLog;
  private readonly log: Logger;
  private to: string | undefined;
  /** Until they have committed, each with the activation that was given it last. */
  private readonly unsent = new Map<string, string | undefined>();
  /** When the latest were queued. */
  private readonly sentAt: number[] = [];

  constructor(node: string, events: EventLog, log: Logger) {
    this.node = node;
    this.events = events;
    this.log = log;
    this.webhook = new Webhook((cause) => {
      log.warn({ cause }, 'the webhook for alerts failed');
      events.record('webhook-failed', `The webhook for alerts failed: ${cause}`);
    });
  }

  configure({ alertsTo, webhook }: MonitorSettings): void {
    this.to = alertsTo;
    if (alertsTo === undefined) this.unsent.clear();
    this.webhook.configure(webhook);
  }

  announce(alert: Alert): void {
    const { kind, subject, state, text, address } = alert;
    const body = JSON.stringify({ node: this.node, at: new Date(), ...alert });
    this.log[state === 'cleared' ? 'info' : 'warn']({ kind, subject, cause: text }, `alert ${state}`);
    this.events.record(`alert-${state}`, `${kind}: ${text}`, address, alert);
    this.webhook.post(body);
    if (this.to === undefined) return;
    this.unsent.set(body, undefined);
    if (this.unsent.size > UNSENT_MAX) this.unsent.delete(this.unsent.keys().next().value as string);
  }

  sendMessages({ letters, store }: Broker): void {
    for (const [body, epoch] of this.unsent) {
      if (epoch === store.epoch) continue;
      this.unsent.set(body, store.epoch);
      letters.alert(this.to as string, body);
      store.committer.afterCommit(() => this.unsent.delete(body));
      if (this.sentAt.push(Date.now()) > UNSENT_MAX) this.sentAt.shift();
    }
  }

  /** How many messages it has queued from that time on. */
  sentSince(time: number): number {
    return this.sentAt.filter((at) => at >= time).length;
  }
}
