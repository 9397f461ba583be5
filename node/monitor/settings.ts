const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

export interface WebhookSettings {
  /** Its path and query may be a secret too. */
  readonly url: string;
  readonly secret?: string | undefined;
  readonly secretHeader: string;
  readonly timeoutMs: number;
}

export interface MonitorSettings {
  readonly checkEveryMs: number;
  /** Who may scrape without a login. */
  readonly openMetrics: 'nobody' | 'loopback' | 'anyone';
  /** Of the queues, the links, the terminals and the pairs of branches, a scrape names this many each. */
  readonly seriesMax: number;
  readonly historyStepMs: number;
  readonly historyKeepMs: number;
  readonly eventsKeepMs: number;

  readonly alertsTo?: string | undefined;
  readonly webhook?: WebhookSettings | undefined;
  readonly clearAfterMs: number;
  /** The three counts below are within this time. An infinite threshold turns its alert off. */
  readonly faultWindowMs: number;
  readonly unknownAddresses: number;
  readonly deadLetters: number;
  readonly loops: number;
  readonly stuckLinkMs: number;
  readonly slowDeliveryMs: number;
  readonly storagePercent: number;
  readonly diskPercent: number;
  /** Negative infinity turns it off. */
  readonly certificateMs: number;
  readonly databaseMs: number;
}

export const DEFAULT_MONITOR_SETTINGS: MonitorSettings = {
  checkEveryMs: 5000,
  openMetrics: 'loopback',
  seriesMax: 200,
  historyStepMs: MINUTE_MS,
  historyKeepMs: 3 * DAY_MS,
  eventsKeepMs: 90 * DAY_MS,
  clearAfterMs: MINUTE_MS,
  faultWindowMs: 5 * MINUTE_MS,
  unknownAddresses: 1,
  deadLetters: 1,
  loops: 1,
  stuckLinkMs: 2 * MINUTE_MS,
  slowDeliveryMs: 15 * MINUTE_MS,
  storagePercent: 80,
  diskPercent: 90,
  certificateMs: 30 * DAY_MS,
  databaseMs: 10_000,
};
