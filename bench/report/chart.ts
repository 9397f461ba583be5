import { init } from 'echarts';
import { GROUPS } from '../cases.ts';
import { formatRatio, GROUP_TITLES, type Outcome } from './outcomes.ts';

const WIDTH = 860;
const ROW_HEIGHT = 21;
const MARGIN = { top: 84, bottom: 34, left: 350, right: 30 };
/** The picture has a background of its own, so it reads the same on a light and on a dark page. */
const COLOURS = {
  paper: '#ffffff',
  ink: '#1f2328',
  faint: '#59636e',
  grid: '#e1e5ea',
  win: '#2b6cb0',
  loss: '#c2410c',
};
/** In doublings: what a bar's label needs beyond its end. */
const LABEL_ROOM = 0.6;

/** The axis counts doublings, so that bars grow from 1x in both directions. */
function bar(ratio: number): object {
  const isLoss = ratio < 1;
  const color = isLoss ? COLOURS.loss : COLOURS.win;
  const label = { position: isLoss ? 'left' : 'right', color, fontWeight: isLoss ? 'bold' : 'normal' };
  return {
    value: Math.log2(ratio),
    itemStyle: { color },
    label: { ...label, show: true, formatter: formatRatio(ratio) },
  };
}

/** An SVG of every case that has a ratio to a peer. */
export function drawChart(outcomes: readonly Outcome[], subtitle: string): string {
  const rows = GROUPS.flatMap((group) => {
    const members = outcomes.flatMap(({ group: own, title, ratio }) =>
      own === group && ratio ? [{ label: title.replaceAll('`', ''), ratio }] : [],
    );
    return members.length > 0 ? [{ label: `{group|${GROUP_TITLES[group]}}`, ratio: undefined }, ...members] : [];
  });
  const doublings = rows.flatMap(({ ratio }) => (ratio ? [Math.log2(ratio)] : []));
  if (doublings.length === 0) throw new Error('These results have no case in which a peer ran beside the node.');
  const scale = {
    type: 'value',
    min: Math.floor(Math.min(0, ...doublings) - LABEL_ROOM),
    max: Math.ceil(Math.max(0, ...doublings) + LABEL_ROOM),
    interval: 1,
    axisLabel: {
      color: COLOURS.faint,
      formatter: (power: number) => (power < 0 ? `1/${2 ** -power}` : `${2 ** power}x`),
    },
    axisLine: { show: false },
    splitLine: { lineStyle: { color: COLOURS.grid } },
  };
  const height = MARGIN.top + MARGIN.bottom + ROW_HEIGHT * rows.length;
  const chart = init(null, null, { renderer: 'svg', ssr: true, width: WIDTH, height });
  chart.setOption({
    animation: false,
    backgroundColor: COLOURS.paper,
    textStyle: { fontFamily: 'Helvetica, Arial, sans-serif' },
    title: {
      text: 'AOS-2, in times as fast as the faster peer. Bars to the left are losses.',
      subtext: subtitle,
      left: 14,
      top: 12,
      textStyle: { color: COLOURS.ink, fontSize: 15 },
      subtextStyle: { color: COLOURS.faint },
    },
    grid: { ...MARGIN, outerBoundsMode: 'none' },
    xAxis: [scale, scale],
    yAxis: {
      type: 'category',
      inverse: true,
      data: rows.map(({ label }) => label),
      axisTick: { show: false },
      axisLine: { lineStyle: { color: COLOURS.ink } },
      axisLabel: { color: COLOURS.ink, interval: 0, rich: { group: { fontWeight: 'bold', fontSize: 13 } } },
    },
    series: [{ type: 'bar', barWidth: 13, data: rows.map(({ ratio }) => (ratio ? bar(ratio) : null)) }],
  });
  const svg = chart.renderToSVGString();
  chart.dispose();
  return `${svg}\n`;
}
