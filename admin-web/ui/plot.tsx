import 'uplot/dist/uPlot.min.css';
import { useComputedColorScheme } from '@mantine/core';
import { useElementSize, useMergedRef } from '@mantine/hooks';
import { type ReactElement, useEffect, useEffectEvent, useRef } from 'react';
import uPlot from 'uplot';
import { formatDateTime, formatShort, locale } from '../language/index.ts';
import type { ChartProps } from './chart.tsx';
import { t } from './texts.ts';
import classes from './ui.module.css';

const COLORS = { blue: '#228be6', green: '#2f9e44', red: '#f03e3e', orange: '#f08c00' };
const CHARACTER_WIDTH = 7;
/** The formats keep one decimal, so they would round finer steps, and those of 0.25. */
const TICK_STEPS = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** (power - 1))).flat();
const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

function tickOf(at: number, stepMs: number): string {
  if (stepMs >= DAY_MS) return new Date(at).toLocaleDateString(locale, { day: 'numeric', month: 'short' });
  return new Date(at).toLocaleTimeString(locale, { timeStyle: stepMs < MINUTE_MS ? 'medium' : 'short' });
}

function optionsOf(
  { series, format = formatShort, height = 180 }: ChartProps,
  width: number,
  isDark: boolean,
): uPlot.Options {
  const grid = { stroke: isDark ? '#3b3d41' : '#e9ecef', width: 1 };
  const axis = {
    stroke: isDark ? '#a6abb3' : '#59626c',
    grid,
    ticks: { show: false },
    font: `11px ${getComputedStyle(document.body).fontFamily}`,
  };
  return {
    width,
    height,
    ms: 1,
    padding: [10, 22, 0, 0],
    cursor: { y: false, drag: { x: false } },
    scales: { y: { range: (_plot, _least, most) => [0, Math.max(most * 1.1, 1)] } },
    axes: [
      {
        ...axis,
        size: 28,
        space: 64,
        values: (_plot, ticks, _axis, _space, stepMs) => ticks.map((at) => tickOf(at, stepMs)),
      },
      {
        ...axis,
        incrs: TICK_STEPS,
        size: (_plot, labels) => 12 + CHARACTER_WIDTH * Math.max(2, ...(labels ?? []).map(({ length }) => length)),
        values: (_plot, ticks) => ticks.map(format),
      },
    ],
    // Away from the pointer, the legend has the latest point.
    series: [
      { label: t.time, value: (plot, at) => formatDateTime(at ?? plot.data[0].at(-1) ?? 0) },
      ...series.map(({ label, color }, index): uPlot.Series => {
        const stroke = color ? COLORS[color] : Object.values(COLORS)[index % 4];
        const value: uPlot.Series.Value = (plot, pointed, place, point) => {
          const shown = point === null ? plot.data[place]?.at(-1) : pointed;
          return typeof shown === 'number' ? format(shown) : '–';
        };
        return { label, stroke, fill: `${stroke}18`, width: 1.5, value, points: { size: 3, fill: stroke } };
      }),
    ],
  };
}

export default function Plot(props: ChartProps): ReactElement {
  const { label, times, series } = props;
  const { ref, width } = useElementSize<HTMLDivElement>();
  const isDark = useComputedColorScheme() === 'dark';
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(undefined);
  const data = [times, ...series.map(({ values }) => values)] as uPlot.AlignedData;
  const labels = series.map((each) => each.label).join();
  const draw = useEffectEvent(() => new uPlot(optionsOf(props, width, isDark), data, frame.current as HTMLElement));
  // biome-ignore lint/correctness/useExhaustiveDependencies: a plot cannot change its colours or its series
  useEffect(() => {
    const drawn = draw();
    plot.current = drawn;
    return () => drawn.destroy();
  }, [width, isDark, labels]);
  useEffect(() => plot.current?.setData(data));
  return <div ref={useMergedRef(ref, frame)} className={classes.chart} role="img" aria-label={label} />;
}
