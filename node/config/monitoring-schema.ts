import { z } from 'zod';
import type { MonitorSettings } from '../monitor/index.ts';
import { isLoopback, parseDuration, parseWhole } from '../notation/index.ts';
import { address, flag, scalar, section, timeout } from '../notation/shapes.ts';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const WEBHOOK_TIMEOUT_MS = 10_000;
/** The node sets these itself. */
const RESERVED_HEADER = /^(host|connection|content-.*|transfer-encoding|expect|upgrade)$/i;

function duration(minMs: number, maxMs: number): z.ZodType<number, string> {
  return scalar((text) => parseDuration(text, minMs, maxMs));
}

/** `never` is the value that no measure reaches. */
function threshold(parse: (text: string) => number, never = Number.POSITIVE_INFINITY): z.ZodType<number, string> {
  return scalar((text) => (/^(off|false)$/.test(text) ? never : parse(text)));
}

const count = threshold(parseWhole);
const age = threshold((text) => parseDuration(text, 1, 366 * DAY_MS));
const percent = threshold((text) => {
  if (!/^\d+%$/.test(text)) throw new Error('write a whole percentage, such as 80%, or off');
  return parseWhole(text.slice(0, -1), 1, 100);
});

const webhook = section({
  url: z.string().refine((text) => /^https?:\/\/[^@/?#]+([/?]|$)/i.test(text) && URL.canParse(text), {
    error: 'write a URL such as https://host/alerts, with no login in it; that goes into "secret"',
    abort: true,
  }),
  secret: z
    .string()
    .regex(/^[ -~]+$/, 'write Latin letters, digits and punctuation only')
    .optional(),
  secretHeader: z
    .string()
    .regex(/^[\w-]+$/, "write a header's name, such as X-Api-Key")
    .refine((name) => !RESERVED_HEADER.test(name), 'the node sets this header itself; name another')
    .default('Authorization'),
  timeout: timeout.default(WEBHOOK_TIMEOUT_MS),
  allowPlaintext: flag.optional(),
})
  .refine(({ url, allowPlaintext }) => allowPlaintext || isProtected(url), {
    path: ['url'],
    error:
      'http:// beyond loopback would show alerts and the secret to the network; use https://, or set allowPlaintext: true',
  })
  .transform(({ url, secret, secretHeader, timeout: timeoutMs }) => ({ url, secret, secretHeader, timeoutMs }));

export const monitoringSchema = section({
  checkEvery: duration(100, 60_000),
  metrics: section({
    openTo: z.enum(['nobody', 'loopback', 'anyone']),
    series: scalar((text) => parseWhole(text, 10, 5000)),
  }).partial(),
  history: section({ step: duration(1000, HOUR_MS), keep: duration(HOUR_MS, 92 * DAY_MS) }).partial(),
  events: section({ keep: duration(HOUR_MS, 3660 * DAY_MS) }).partial(),
  alerts: section({
    to: address,
    webhook,
    clearAfter: duration(0, DAY_MS),
    window: duration(100, DAY_MS),
    unknownAddresses: count,
    deadLetters: count,
    loops: count,
    stuckLink: age,
    slowDelivery: age,
    storage: percent,
    disk: percent,
    certificate: threshold((text) => parseDuration(text, 1, 3660 * DAY_MS), Number.NEGATIVE_INFINITY),
    database: age,
  }).partial(),
})
  .partial()
  .transform(({ checkEvery, metrics = {}, history = {}, events = {}, alerts = {} }): Partial<MonitorSettings> => {
    const settings: { [Key in keyof MonitorSettings]: MonitorSettings[Key] | undefined } = {
      checkEveryMs: checkEvery,
      openMetrics: metrics.openTo,
      seriesMax: metrics.series,
      historyStepMs: history.step,
      historyKeepMs: history.keep,
      eventsKeepMs: events.keep,
      alertsTo: alerts.to,
      webhook: alerts.webhook,
      clearAfterMs: alerts.clearAfter,
      faultWindowMs: alerts.window,
      unknownAddresses: alerts.unknownAddresses,
      deadLetters: alerts.deadLetters,
      loops: alerts.loops,
      stuckLinkMs: alerts.stuckLink,
      slowDeliveryMs: alerts.slowDelivery,
      storagePercent: alerts.storage,
      diskPercent: alerts.disk,
      certificateMs: alerts.certificate,
      databaseMs: alerts.database,
    };
    return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
  });

function isProtected(url: string): boolean {
  const { protocol, hostname } = new URL(url);
  return protocol === 'https:' || isLoopback({ host: hostname.replace(/^\[|\]$/g, ''), port: 0 });
}
