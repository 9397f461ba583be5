import { BROKERS, type BrokerName } from '../brokers/broker.ts';
import { BACKLOG, type Case, GROUPS, SELECTOR } from '../cases.ts';
import { whole } from '../progress.ts';
import type { Results, RoundTrips } from '../results.ts';
import { formatRatio, GROUP_TITLES, hasFailed, type Outcome, outcomesOf } from './outcomes.ts';

const NAMES: Record<BrokerName, string> = { aos2: 'AOS-2', artemis: 'Artemis', rabbitmq: 'RabbitMQ' };
const FAILED = 'FAILED';

type Rows = readonly (readonly string[])[];

/** A case whose result is no single figure. */
interface Finding {
  readonly title: string;
  readonly text: string;
  readonly verdicts: readonly string[];
}

function rounded(value: number): string {
  return value.toLocaleString('en-US', { maximumSignificantDigits: 3 });
}

function formatValue(value: number, measure: Case['measure']): string {
  if (measure === 'rate') return `${rounded(value)}/s`;
  if (value < 1000) return `${rounded(value)} µs`;
  return value < 1e6 ? `${rounded(value / 1000)} ms` : `${rounded(value / 1e6)} s`;
}

function cell({ figures, measure }: Outcome, broker: BrokerName): string {
  const figure = figures[broker];
  if (typeof figure !== 'object') return figure ? FAILED : '';
  return formatValue(figure.median, measure) + (figure.spread === undefined ? '' : ` ±${whole(100 * figure.spread)}%`);
}

/** Losses are bold. */
function ratioCell({ ratio }: Outcome): string {
  if (ratio === undefined) return '';
  return ratio < 1 ? `**${formatRatio(ratio)}**` : formatRatio(ratio);
}

function verdict(target: string, met: boolean | undefined): string {
  return met === undefined ? target : `${target}: ${met ? 'met' : 'MISSED'}`;
}

function judge({ peers, ratio, figures: { aos2 } }: Outcome, bound: number | undefined): string {
  if (bound === undefined) return '';
  if (peers.length > 0) return verdict(`${bound}x`, ratio === undefined ? undefined : ratio >= bound);
  return verdict(`${whole(bound)}/s`, typeof aos2 === 'object' ? aos2.median >= bound : undefined);
}

function selectorFinding({ scan }: Results): Omit<Finding, 'title'> | undefined {
  if (!scan) return undefined;
  const worst = ({ worstUs }: RoundTrips): string => formatValue(worstUs, 'p50Us');
  return {
    text: `${scan.seconds.toFixed(1)} s; another queue ${worst(scan.meanwhile)} at worst, otherwise ${worst(scan.idle)}`,
    verdicts: [SELECTOR.mustMs, SELECTOR.aimMs].map((ms) => verdict(`${ms} ms`, scan.meanwhile.worstUs <= 1000 * ms)),
  };
}

function backlogFinding({ backlog }: Results): Omit<Finding, 'title'> | undefined {
  if (!backlog) return undefined;
  const steps = Object.values(backlog);
  const peakMb = Math.max(...steps.map(({ nodePeakMb }) => nodePeakMb));
  const postgresMb = Math.max(...steps.map((step) => step.postgresMb));
  const seconds = Math.max(backlog.kill.readySeconds, backlog.term.readySeconds);
  return {
    text: `${whole(peakMb)} MB at the peak, PostgreSQL ${whole(postgresMb)} MB; ready in ${seconds.toFixed(2)} s`,
    verdicts: [BACKLOG.must, BACKLOG.aim].map(({ residentMb, readySeconds }) =>
      verdict(`${residentMb} MB, ${readySeconds} s`, peakMb <= residentMb && seconds <= readySeconds),
    ),
  };
}

/** Each from the last run that has it. */
function findingsOf(runs: readonly Results[]): Finding[] {
  const kinds = [
    [SELECTOR.name, selectorFinding, () => `A selector over ${whole(SELECTOR.messages)} waiting messages`],
    [BACKLOG.name, backlogFinding, ({ options }: Results) => `${whole(options.backlog)} waiting messages, restarted`],
  ] as const;
  return kinds.flatMap(([name, find, title]) => {
    const run = runs.findLast((each) => find(each) || hasFailed(each, 'aos2', name));
    return run ? [{ title: title(run), ...(find(run) ?? { text: FAILED, verdicts: ['', ''] }) }] : [];
  });
}

/** For the terminal, columns are padded. */
function table(header: readonly string[], rows: Rows, padded = false): string {
  const widths = header.map((title, column) =>
    padded ? Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)) : 0,
  );
  const line = (row: readonly string[]): string =>
    `| ${row.map((text, column) => text.padEnd(widths[column] ?? 0)).join(' | ')} |`;
  const rule = `|${widths.map((width) => '-'.repeat(Math.max(width + 2, 3))).join('|')}|`;
  return [line(header), rule, ...rows.map(line)].join('\n');
}

function groupTable(title: string, outcomes: readonly Outcome[]): string {
  const brokers = BROKERS.filter((broker) => outcomes.some(({ figures }) => figures[broker]));
  const ifCompared = (text: string): string[] => (brokers.length > 1 ? [text] : []);
  return table(
    [title, ...brokers.map((broker) => NAMES[broker]), ...ifCompared('Times as fast')],
    outcomes.map((row) => [row.title, ...brokers.map((broker) => cell(row, broker)), ...ifCompared(ratioCell(row))]),
  );
}

/** The tables of docs/performance.md. */
export function formatTables(runs: readonly Results[]): string {
  const outcomes = outcomesOf(runs);
  const tables = GROUPS.flatMap((group) => {
    const rows = outcomes.filter((row) => row.group === group);
    return rows.length > 0 ? [groupTable(GROUP_TITLES[group], rows)] : [];
  });
  const findings = findingsOf(runs).map(({ title, text }) => [title, text]);
  return [...tables, ...(findings.length > 0 ? [table(['One run of', 'AOS-2'], findings)] : [])].join('\n\n');
}

/** What a run prints at its end. */
export function formatVerdicts(results: Results): string {
  const { runs, brokers, seconds, backlog } = results.options;
  const outcomes = outcomesOf([results]);
  const rows = outcomes.map((row) => [
    row.name,
    ...BROKERS.map((broker) => cell(row, broker)),
    ratioCell(row),
    ...[row.must, row.aim].map((bound) => judge(row, bound)),
  ]);
  const lacksPeer = outcomes.some(({ peers }) => peers.some((peer) => !brokers.includes(peer)));
  const reduced = seconds !== undefined || backlog < BACKLOG.messages || lacksPeer;
  return [
    ...Object.values(results.versions),
    ...(rows.length > 0 ? ['', table(['Case', ...BROKERS, 'Times as fast', 'Must reach', 'Aim for'], rows, true)] : []),
    '',
    ...findingsOf([results]).map(({ title, text, verdicts }) => [`${title}: ${text}`, ...verdicts].join(' | ')),
    `Medians of ${runs} ${runs === 1 ? 'round' : 'rounds, ± half the range'}.`,
    ...(reduced ? ['This run was shortened or lacks a peer, so its verdicts are only a guide.'] : []),
  ].join('\n');
}
