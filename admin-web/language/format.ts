import { locale, texts } from './texts.ts';

type Moment = string | number | Date;

const t = texts({
  en: { bytes: ['B', 'KiB', 'MiB', 'GiB', 'TiB'], perSecond: '/s', times: ['ms', 's', 'min', 'h', 'd'] },
  ru: { bytes: ['Б', 'КиБ', 'МиБ', 'ГиБ', 'ТиБ'], perSecond: '/с', times: ['мс', 'с', 'мин', 'ч', 'дн.'] },
});

const TIME_UNITS_MS = [1, 1000, 60_000, 3_600_000, 86_400_000];
const whole = new Intl.NumberFormat(locale, { maximumFractionDigits: 0 });
const tenths = new Intl.NumberFormat(locale, { maximumFractionDigits: 1 });
const compact = new Intl.NumberFormat(locale, { notation: 'compact' });
const dateAndTime = new Intl.DateTimeFormat(locale, { dateStyle: 'short', timeStyle: 'medium' });
const clock = new Intl.DateTimeFormat(locale, { timeStyle: 'medium' });
const exactClock = new Intl.DateTimeFormat(locale, {
  hour: '2-digit',
  minute: '2-digit',
  second: '2-digit',
  fractionalSecondDigits: 3,
});

export const formatNumber = (value: number): string => (Math.abs(value) < 10 ? tenths : whole).format(value);
/** Within five characters or so. */
export const formatShort = (value: number): string => (value < 10_000 ? formatNumber(value) : compact.format(value));
export const formatRate = (perSecond: number): string => formatShort(perSecond) + t.perSecond;
export const formatDateTime = (at: Moment): string => dateAndTime.format(new Date(at));
export const formatTime = (at: Moment): string => clock.format(new Date(at));
export const formatExactTime = (at: Moment): string => exactClock.format(new Date(at));
export const formatAge = (at: Moment): string => formatDuration(Math.max(Date.now() - new Date(at).getTime(), 0));

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), t.bytes.length - 1);
  return `${formatNumber(bytes / 1024 ** power)}\u00a0${t.bytes[power]}`;
}

export function formatDuration(durationMs: number): string {
  const unit = TIME_UNITS_MS.findLastIndex((unitMs) => unitMs <= Math.max(Math.abs(durationMs), 1));
  return `${formatNumber(durationMs / (TIME_UNITS_MS[unit] ?? 1))}\u00a0${t.times[unit]}`;
}
