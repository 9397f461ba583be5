import { type BrokerName, PEERS } from './brokers/broker.ts';
import { BACKLOG, COMPARISONS, type Comparison, peersOf, REST, SELECTOR, STDP } from './cases.ts';
import { whole } from './progress.ts';
import type { Results, RoundTrips } from './results.ts';
import { median } from './statistics.ts';

const NOT_MEASURED = '-';
const FAILED = 'FAILED';

interface Figure {
  readonly value: number;
  readonly text: string;
}

function hasFailed({ failures }: Results, broker: BrokerName, trial: string): boolean {
  return failures.some((failure) => failure.broker === broker && failure.trials.includes(trial));
}

function verdict(target: string, met: boolean | undefined): string {
  return met === undefined ? target : `${target}: ${met ? 'met' : 'MISSED'}`;
}

/** The median is NaN if the broker was left out, or if any of its runs failed. */
function figure(results: Results, broker: BrokerName, name: string, measure: Comparison['measure']): Figure {
  if (hasFailed(results, broker, name)) return { value: Number.NaN, text: FAILED };
  const values = results.runs
    .filter((run) => run.broker === broker && run.trial === name)
    .map((run) => run[measure] ?? Number.NaN);
  const value = median(values);
  if (Number.isNaN(value)) return { value, text: NOT_MEASURED };
  const spread = values.length > 1 ? ` ±${whole((50 * (Math.max(...values) - Math.min(...values))) / value)}%` : '';
  return { value, text: `${whole(value)}${measure === 'rate' ? '/s' : ' µs'}${spread}` };
}

function comparisonRow(results: Results, row: Comparison): string[] {
  const { brokers, seconds = row.ours.seconds } = results.options;
  const moreIsBetter = row.measure === 'rate';
  const ours = figure(results, 'aos2', row.ours.name, row.measure);
  const ofPeer = (peer: BrokerName): Figure => figure(results, peer, row.peers.name, row.measure);
  const peers = brokers.filter((peer) => peersOf(row).includes(peer)).map((peer) => ofPeer(peer).value);
  const ratio = peers.length > 0 ? ours.value / (moreIsBetter ? Math.max(...peers) : Math.min(...peers)) : Number.NaN;
  const judge = (bound: number): string =>
    verdict(`${bound}x`, Number.isNaN(ratio) ? undefined : moreIsBetter ? ratio >= bound : ratio <= bound);
  return [
    row.ours.waiting ? row.title : `${row.title}, ${Math.min(seconds, row.ours.seconds)} s`,
    ours.text,
    ...PEERS.map((peer) => ofPeer(peer).text),
    Number.isNaN(ratio) ? NOT_MEASURED : `${ratio.toFixed(2)}x`,
    judge(row.must),
    judge(row.aim),
  ];
}

/** A case without peers. `text` is undefined if it has no result. */
function loneRow(
  results: Results,
  name: string,
  title: string,
  text: string | undefined,
  verdicts: string[],
): string[] {
  const absent = hasFailed(results, 'aos2', name) ? FAILED : NOT_MEASURED;
  return [title, text ?? absent, ...PEERS.map(() => NOT_MEASURED), NOT_MEASURED, ...verdicts];
}

function baselineRows(results: Results, { ours, baseline }: Comparison): string[][] {
  if (!baseline) return [];
  const base = figure(results, 'aos2', baseline.trial.name, 'rate');
  const share = figure(results, 'aos2', ours.name, 'rate').value / base.value;
  const text = Number.isNaN(share) ? undefined : `${Math.floor(100 * share)}% of ${base.text}`;
  const target = verdict(`${whole(100 * baseline.must)}%`, text === undefined ? undefined : share >= baseline.must);
  return [loneRow(results, baseline.trial.name, baseline.title, text, [target, NOT_MEASURED])];
}

function selectorRow(results: Results): string[] {
  const { scan } = results;
  const worstMs = ({ worstUs }: RoundTrips): string => `${whole(worstUs / 1000)} ms`;
  return loneRow(
    results,
    SELECTOR.name,
    `Selector over ${whole(SELECTOR.messages)}: scan; another queue at worst`,
    scan && `${scan.seconds.toFixed(1)} s; ${worstMs(scan.meanwhile)} (idle ${worstMs(scan.idle)})`,
    [SELECTOR.mustMs, SELECTOR.aimMs].map((ms) => verdict(`${ms} ms`, scan && scan.meanwhile.worstUs <= 1000 * ms)),
  );
}

function rateRow(results: Results, name: string, title: string, must: number | undefined): string[] {
  const { value, text } = figure(results, 'aos2', name, 'rate');
  const target = must && verdict(`${whole(must)}/s`, Number.isNaN(value) ? undefined : value >= must);
  return loneRow(results, name, title, text, [target || NOT_MEASURED, NOT_MEASURED]);
}

function restRow(results: Results): string[] {
  return rateRow(results, REST.name, `REST sends of 500 B over ${REST.connections} connections`, REST.must);
}

function stdpRows(results: Results): string[][] {
  return STDP.trials.map(({ name, window, must }) =>
    rateRow(results, name, `STDP, 100 terminals with a window of ${window}`, must),
  );
}

function backlogRow(results: Results): string[] {
  const { backlog, options } = results;
  const worst = backlog && {
    residentMb: Math.max(...Object.values(backlog).map(({ nodePeakMb }) => nodePeakMb)),
    readySeconds: Math.max(backlog.kill.readySeconds, backlog.term.readySeconds),
  };
  const judge = ({ residentMb, readySeconds }: { residentMb: number; readySeconds: number }): string =>
    verdict(
      `${residentMb} MB, ${readySeconds} s`,
      worst && worst.residentMb <= residentMb && worst.readySeconds <= readySeconds,
    );
  return loneRow(
    results,
    BACKLOG.name,
    `${whole(options.backlog)} waiting: peak memory, restart`,
    worst && `${whole(worst.residentMb)} MB, ${worst.readySeconds.toFixed(2)} s`,
    [BACKLOG.must, BACKLOG.aim].map(judge),
  );
}

function markdownTable(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const widths = header.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)));
  return [header, widths.map((width) => '-'.repeat(width)), ...rows]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`)
    .join('\n');
}

export function formatReport(results: Results): string {
  const { only, runs, brokers, seconds, backlog } = results.options;
  const chosen = COMPARISONS.filter(({ ours }) => only.includes(ours.name));
  const rows = [
    ...chosen.flatMap((row) => [comparisonRow(results, row), ...baselineRows(results, row)]),
    ...(only.includes(SELECTOR.name) ? [selectorRow(results)] : []),
    ...(only.includes(REST.name) ? [restRow(results)] : []),
    ...(only.includes(STDP.name) ? stdpRows(results) : []),
    ...(only.includes(BACKLOG.name) ? [backlogRow(results)] : []),
  ];
  const lacksPeer = chosen.flatMap(peersOf).some((peer) => !brokers.includes(peer));
  const reduced = seconds !== undefined || backlog < BACKLOG.messages || lacksPeer;
  return [
    ...Object.values(results.versions),
    '',
    markdownTable(['Case', 'aos2', ...PEERS, 'To faster peer', 'Must reach', 'Aim for'], rows),
    '',
    `Medians of ${runs} ${runs === 1 ? 'round' : 'rounds, ± half the range'}.`,
    ...(reduced ? ['This run was shortened or lacks a peer, so its verdicts are only a guide.'] : []),
  ].join('\n');
}
