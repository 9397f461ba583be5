import type { ReactElement } from 'react';
import { onDemand } from './on-demand.tsx';
import { Empty } from './states.tsx';
import { t } from './texts.ts';

export interface ChartProps {
  label: string;
  /** In milliseconds, rising. */
  times: readonly number[];
  /** A `null` is a gap. */
  series: readonly { label: string; values: readonly (number | null)[]; color?: 'blue' | 'green' | 'red' | 'orange' }[];
  format?: (value: number) => string;
  height?: number;
}

const Plot = onDemand(() => import('./plot.tsx'));

export function Chart(props: ChartProps): ReactElement {
  if (props.series.every(({ values }) => values.every((value) => value === null))) return <Empty>{t.noPoints}</Empty>;
  return <Plot {...props} />;
}
