type Units = Readonly<Record<string, number>>;

const DURATION_UNITS: Units = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const BINARY_UNITS: Units = { B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40 };
const SIZE_UNITS: Units = Object.fromEntries(
  Object.entries({ '': 1, ...BINARY_UNITS, KB: 1e3, MB: 1e6, GB: 1e9, TB: 1e12 }).map(([unit, bytes]) => [
    unit.toLowerCase(),
    bytes,
  ]),
);

/** Node's timers overflow a little beyond this. */
export const TIMER_MS_MAX = 24 * 86_400_000;

export function parseDuration(text: string, minMs: number = 0, maxMs: number = TIMER_MS_MAX): number {
  const value = measure(text, DURATION_UNITS);
  if (value === undefined) throw new Error('write a number and one of ms, s, m, h, d, such as 30s');
  return within(value, minMs, maxMs, formatDuration);
}

export function parseSize(text: string, min: number, max: number): number {
  const value = measure(text.toLowerCase(), SIZE_UNITS);
  if (value === undefined) throw new Error('write a number and one of B, KiB, MiB, GiB, TiB, such as 64MiB');
  return within(value, min, max, formatSize);
}

export function parseWhole(text: string, min: number = 1, max: number = Number.MAX_SAFE_INTEGER): number {
  if (!/^\d+$/.test(text)) throw new Error('write a whole number, in digits only');
  return within(Number(text), min, max, String);
}

export function formatDuration(milliseconds: number): string {
  return format(milliseconds, DURATION_UNITS);
}

export function formatSize(bytes: number): string {
  return format(bytes, BINARY_UNITS);
}

function measure(text: string, units: Units): number | undefined {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/.exec(text) ?? [];
  return unit !== undefined && Object.hasOwn(units, unit) ? Math.round(Number(amount) * (units[unit] ?? 1)) : undefined;
}

function within(value: number, min: number, max: number, show: (bound: number) => string): number {
  if (value < min) throw new Error(`use at least ${show(min)}`);
  if (value > max) throw new Error(`use at most ${show(max)}`);
  return value;
}

function format(value: number, units: Units): string {
  const [unit, scale] = Object.entries(units).findLast(([, size]) => size <= Math.max(value, 1)) ?? ['', 1];
  return `${Number((value / scale).toFixed(1))}${unit}`;
}
