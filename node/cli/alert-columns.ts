import type { Alert } from '../monitor/index.ts';

export const ALERT_COLUMNS: Readonly<Record<string, (alert: Alert) => string>> = {
  ALERT: ({ kind }) => kind,
  SEVERITY: ({ state, severity }) => (state === 'raised' ? severity : state),
  SINCE: ({ raisedAt }) => raisedAt,
  OWNER: ({ owner, contacts = [] }) => [owner ?? [], contacts].flat().join(', ') || '-',
  CAUSE: ({ text }) => text,
};
