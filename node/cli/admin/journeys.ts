import type { Probe, Trace } from '../../journal/index.ts';
import { oneLine } from '../../notation/index.ts';
import { table } from '../terminal.ts';

type TracedCopy = Trace['hops'][number]['copies'][number];
type Row = readonly string[];

export function describeTrace(trace: Trace): string {
  const { id, from, type, notice, ref, replayOf, bytes, hops, gaps } = trace;
  const kind = [
    type && `type ${type}`,
    notice && `a notice: ${notice}`,
    ref && `about ${ref}`,
    replayOf && `a replay of ${replayOf}`,
    `${bytes} B`,
  ];
  const rows = hops.flatMap(({ node, copies, moreCopies }): Row[] => [
    ...copies.map((copy) => [copy.queuedAt ?? '', node, copy.queue ?? '', recipientsText(copy), outcomeText(copy)]),
    ...(moreCopies ? [['', node, '', `and ${moreCopies} more`]] : []),
  ]);
  return [
    oneLine(`${id}: ${verdictOf(trace)}`),
    oneLine([`from ${from}`, ...kind.filter(Boolean)].join(', ')),
    '',
    table([['AT', 'NODE', 'QUEUE', 'TO', 'OUTCOME'], ...rows]),
    ...gaps.map(({ node, kind, detail }) => oneLine(`Missing: ${node}, ${kind}: ${detail}`)),
  ].join('\n');
}

export function describeProbe(probe: Probe): string {
  const rows = probe.hops.flatMap(({ node, steps, moreSteps, ends, moreEnds, links }) => {
    const lines: Row[] = [
      ...steps.map(({ rule, address, text }) => [rule, address, text]),
      ...(moreSteps ? [['', `and ${moreSteps} more`]] : []),
      ...ends.map((end) => [end.state, recipientsText(end), join(end.reason, end.detail)]),
      ...(moreEnds ? [['', `and ${moreEnds} more`]] : []),
      ...links.map(({ node, state, roundTripMs, waiting, reason, detail, gap }) => {
        const condition = `${state}, ${roundTripMs === undefined ? '' : `round trip ${roundTripMs} ms, `}${waiting} waiting`;
        return ['link', node, state === 'down' ? join(condition, detail) : join(condition, reason, detail, gap)];
      }),
    ];
    return lines.map((line, place) => [place === 0 ? node : '', ...line]);
  });
  return [oneLine(`From ${probe.from} to ${probe.to}: ${verdictOf(probe)}`), '', table(rows)].join('\n');
}

export function recipientsText({ to, moreRecipients }: Pick<TracedCopy, 'to' | 'moreRecipients'>): string {
  return `${to.join()}${moreRecipients ? ` and ${moreRecipients} more` : ''}`;
}

function verdictOf({ state, complete, counts }: Trace | Probe): string {
  const parts = Object.entries(counts);
  const isMany = parts.length > 1 || parts.some(([, count]) => count > 1);
  const copies = isMany ? ` (${parts.map(([name, count]) => `${count} ${name}`).join(', ')})` : '';
  return `${state}${copies}${complete ? '' : ', as far as is known'}`;
}

function outcomeText({
  outcome,
  queuedAt,
  endedAt,
  via,
  redeliveries,
  reason,
  detail,
  sequels = [],
}: TracedCopy): string {
  const tookMs = queuedAt && endedAt ? Date.parse(endedAt) - Date.parse(queuedAt) : undefined;
  const when = tookMs !== undefined && tookMs < 60_000 ? `after ${tookMs} ms` : endedAt && `at ${endedAt}`;
  const words = [
    outcome,
    sequels
      .map(
        ({ kind, by, id }) =>
          `${kind === 'handed-over' ? 'to' : kind === 'dropped' && outcome !== kind ? 'in part dropped by' : 'by'} ${by}${id ? ` as ${id}` : ''}`,
      )
      .join(', '),
    when,
    via && `(via ${via})`,
    redeliveries && `(handed back ${redeliveries} times)`,
  ];
  return join(words.filter(Boolean).join(' '), reason, detail);
}

function join(...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join(': ');
}
