import { SegmentedControl } from '@mantine/core';
import { useInterval } from '@mantine/hooks';
import { type ReactElement, useState } from 'react';
import { type Answer, useApi } from '../api/index.ts';
import { formatDuration } from '../language/index.ts';
import { useQueryParameter } from '../shell/index.ts';
import { Chart, type ChartProps, Columns, Loaded, Panel } from '../ui/index.ts';
import { t } from './texts.ts';

type History = Answer<'GET /api/history'>;
type Point = History['series'][number]['points'][number];

const MINUTE_MS = 60_000;
const PERIODS_MS = new Map(
  [
    ['15m', 15],
    ['1h', 60],
    ['6h', 360],
    ['1d', 1440],
    ['3d', 4320],
  ].map(([name, minutes]) => [String(name), Number(minutes) * MINUTE_MS]),
);
const USUAL_PERIOD = '1h';
const REFRESH_MS = 10_000;

/** The start of the chosen period, which moves on with the clock and so has its readers read again. */
export function useSince(): string {
  const [period] = useQueryParameter('period', USUAL_PERIOD);
  const [now, setNow] = useState(Date.now);
  useInterval(() => document.hidden || setNow(Date.now()), REFRESH_MS, { autoInvoke: true });
  return new Date(now - (PERIODS_MS.get(period) ?? 60 * MINUTE_MS)).toISOString();
}

export function PeriodPicker(): ReactElement {
  const [period, setPeriod] = useQueryParameter('period', USUAL_PERIOD);
  const data = [...PERIODS_MS].map(([value, spanMs]) => ({ value, label: formatDuration(spanMs) }));
  return <SegmentedControl size="xs" aria-label={t.period} data={data} value={period} onChange={setPeriod} />;
}

/** From the first point on. A step without one is `null` for the node, which was not active, and 0 for an idle link. */
function stepsOf({ series, stepMs }: History, missing: 0 | null) {
  const points = new Map(series[0]?.points.map((point) => [Date.parse(point.at), point]));
  const [first = 0, last = -stepMs] = [[...points.keys()][0], [...points.keys()].at(-1)];
  const times = Array.from({ length: Math.round((last - first) / stepMs) + 1 }, (_, step) => first + step * stepMs);
  const values = (read: (point: Point) => number | null): (number | null)[] =>
    times.map((at) => {
      const point = points.get(at);
      return point ? read(point) : missing;
    });
  const rates = (count: 'received' | 'sent' | 'failed'): (number | null)[] =>
    values((point) => (1000 * point[count]) / stepMs);
  return { times, values, rates };
}

function chartsOf(history: History, isPart: boolean): ChartProps[] {
  const { times, values, rates } = stepsOf(history, isPart ? 0 : null);
  const mean = (totalMs: number, count: number): number | null => (count > 0 ? totalMs / count : null);
  return [
    {
      label: t.rate,
      times,
      series: [
        { label: isPart ? t.received : t.accepted, values: rates('received'), color: 'blue' },
        { label: isPart ? t.sent : t.passedOn, values: rates('sent'), color: 'green' },
        { label: t.failed, values: rates('failed'), color: 'red' },
      ],
    },
    {
      label: t.backlog,
      times,
      series: [{ label: t.waiting, values: values(({ waiting }) => waiting), color: 'orange' }],
    },
    {
      label: t.latency,
      times,
      format: formatDuration,
      series: [
        { label: t.deliveryWait, values: values(({ waitedMs, waits }) => mean(waitedMs, waits)) },
        ...(isPart ? [] : [{ label: t.commit, values: values(({ commitMs, commits }) => mean(commitMs, commits)) }]),
      ],
    },
  ];
}

/** Of the picked node, or of one of its links or queues. */
export function HistoryCharts({
  link,
  queue,
}: {
  link?: string;
  queue?: { kind: string; name: string };
}): ReactElement {
  const query = useApi(
    'GET /api/history',
    { query: { kind: queue ? 'queue' : link ? 'link' : 'node', name: queue?.name ?? link, since: useSince() } },
    { keep: true },
  );
  return (
    <Loaded query={query}>
      {(history) => (
        <Columns minWidth={340}>
          {chartsOf(
            { ...history, series: history.series.filter(({ qualifier }) => !queue || qualifier === queue.kind) },
            (queue ?? link) !== undefined,
          ).map((chart) => (
            <Panel key={chart.label} title={chart.label}>
              <Chart {...chart} />
            </Panel>
          ))}
        </Columns>
      )}
    </Loaded>
  );
}
