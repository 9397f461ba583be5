export { ALERT_KINDS, type Alert } from './alerts.ts';
export { Monitor } from './monitor.ts';
export type { LinkReading, QueueReading, Readings, Watched } from './readings.ts';
export { chooseQueues, type Sample, SERIES_KINDS } from './sampler.ts';
export { DEFAULT_MONITOR_SETTINGS, type MonitorSettings } from './settings.ts';
export { choose } from './top.ts';
export type { WebhookStatus } from './webhook.ts';
