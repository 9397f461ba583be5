import { Anchor, Button, Group, Stack, Text } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import type { UseQueryResult } from '@tanstack/react-query';
import { type ReactElement, useState } from 'react';
import { type Schemas, useApi } from '../api/index.ts';
import { formatAge, formatBytes, formatDuration, formatExactTime, wordFor } from '../language/index.ts';
import { pathOf, To } from '../shell/index.ts';
import { Columns, Facts, Loaded, Status } from '../ui/index.ts';
import { Body, useMayRead } from './body.tsx';
import { Outcome, recipientsOf, toneOf, useReach } from './outcome.tsx';
import { t } from './texts.ts';
import classes from './way.module.css';
import { Row, type Stop, Way } from './way.tsx';

export type Trace = Schemas['Trace'];
export type Hop = Trace['hops'][number];
type Copy = Schemas['TracedCopy'];

/** How many of a hop's outputs are followed unasked, by the number of flows before. Each is a request. */
const FOLLOWED_OUTPUTS = [3, 2, 1, 1];

/** Reads again for as long as the answer can still change by itself. */
export function useTrace(id: string, to?: string): UseQueryResult<Trace> {
  const [live, setLive] = useState(false);
  const query = useApi('GET /api/messages/{id}', { params: { id }, query: { to } }, { live });
  const isOpen =
    query.data !== undefined &&
    (query.data.state === 'waiting' || query.data.gaps.some(({ kind }) => kind === 'unreachable'));
  if (isOpen !== live) setLive(isOpen);
  return query;
}

export function recipientsIn({ hops }: Trace): string {
  const to = [...new Set(hops[0]?.copies.flatMap((copy) => copy.to))];
  return recipientsOf({ to, moreRecipients: hops[0]?.moreCopies });
}

/** The page of the link, queue or flow that a copy has entered. */
export function placeOf(
  node: string,
  { queue, queueKind, outcome }: Copy,
): { path: string; query: { node: string } } | undefined {
  if (!queue || !queueKind) return undefined;
  const paths: Record<string, string> = { dead: '/dead-letters', link: pathOf`/links/${queue}` };
  if (outcome !== 'waiting') paths.flow = pathOf`/flows/${queue}`;
  return { path: paths[queueKind] ?? pathOf`/queues/${queueKind}/${queue}`, query: { node } };
}

export function TracedWay({ trace, depth }: { trace: Trace; depth: number }): ReactElement {
  const { hops, gaps } = trace;
  const start = Date.parse(hops[0]?.at ?? '');
  const unheard = (side: 'before' | 'after'): Stop[] =>
    gaps
      .filter((gap) => gap.side === side)
      .map(({ node, kind, detail }) => ({
        node,
        cameFrom: hops.find(({ copies }) => copies.some(({ queue }) => queue?.toUpperCase() === node.toUpperCase()))
          ?.node,
        tone: 'warning',
        isGap: true,
        content: <Row badge={<Status tone="warning">{wordFor(t.gaps, kind)}</Status>}>{detail}</Row>,
      }));
  const heard = hops.map((hop, place): Stop => {
    const elapsedMs = Date.parse(hop.at ?? '') - start;
    const elapsed = place > 0 && elapsedMs >= 0 ? ` · +${formatDuration(elapsedMs)}` : '';
    return {
      node: hop.node,
      cameFrom: hop.cameFrom,
      tone: toneOf(hop.outcome),
      note: hop.at && formatExactTime(hop.at) + elapsed,
      content: <Copies trace={trace} hop={hop} depth={depth} />,
    };
  });
  return <Way stops={[...unheard('before'), ...heard, ...unheard('after')]} />;
}

function Copies({ trace, hop, depth }: { trace: Trace; hop: Hop; depth: number }): ReactElement {
  const outputs = hop.copies.flatMap(({ sequels = [] }) => sequels).filter(({ kind }) => kind === 'transformed');
  return (
    <>
      {hop.copies.map((copy) => (
        <CopyRow key={`${copy.queue} ${copy.queuedAt} ${copy.to}`} node={hop.node} copy={copy} />
      ))}
      {hop.moreCopies && (
        <Text size="sm" c="dimmed">
          {t.more(hop.moreCopies)}
        </Text>
      )}
      {outputs.map(({ by, id = '' }, place) => (
        <Output
          key={id}
          id={id}
          flow={by}
          input={trace}
          node={hop.node}
          depth={depth}
          isFollowed={place < (FOLLOWED_OUTPUTS[depth] ?? 0)}
        />
      ))}
    </>
  );
}

function CopyRow({ node, copy }: { node: string; copy: Copy }): ReactElement {
  const { outcome, via, queue, queueKind, queuedAt, endedAt, reason, detail, redeliveries, sequels = [] } = copy;
  const place = useReach()(node) && placeOf(node, copy);
  const span =
    queuedAt &&
    (endedAt
      ? t.after(formatDuration(Date.parse(endedAt) - Date.parse(queuedAt)))
      : copy.state === 'waiting' && t.since(formatAge(queuedAt)));
  const kind = queueKind === 'link' || queueKind === 'flow' ? t[queueKind] : t.queue;
  const aside = (
    <>
      {queue && (
        <>
          {kind}{' '}
          {place ? (
            <To {...place} underline="always" c="inherit">
              {queue}
            </To>
          ) : (
            queue
          )}
        </>
      )}
      {[via && `${t.via} ${via}`, span, redeliveries && t.redelivered(redeliveries)]
        .filter(Boolean)
        .map((text) => ` · ${text}`)
        .join('')}
    </>
  );
  const ends = sequels
    .filter((sequel) => sequel.kind !== 'transformed')
    .map((sequel) =>
      [sequel.kind === 'dropped' ? t.droppedBy : t.handedTo, sequel.by, sequel.id, sequel.reason]
        .filter(Boolean)
        .join(' '),
    );
  const why = [reason && wordFor(t.reasons, reason), detail, ...ends].filter(Boolean).join(' · ');
  return (
    <div>
      <Row badge={<Outcome of={outcome} />} aside={aside}>
        {recipientsOf(copy)}
      </Row>
      {why && (
        <Text size="sm" mt={2}>
          {why}
        </Text>
      )}
    </div>
  );
}

interface OutputProps {
  id: string;
  flow: string;
  input: Trace;
  /** The flow's. */
  node: string;
  depth: number;
}

function Output({ isFollowed, ...props }: OutputProps & { isFollowed: boolean }): ReactElement {
  const [isOpen, { open }] = useDisclosure(isFollowed);
  return (
    <div className={classes.output}>
      <Group gap="sm">
        <b>{t.output(props.flow)}</b>
        <To path={pathOf`/trace/${props.id}`}>{props.id}</To>
        {!isOpen && (
          <Anchor component="button" size="sm" ml="auto" onClick={open}>
            {t.followOutput}
          </Anchor>
        )}
      </Group>
      {isOpen && <Transformation {...props} />}
    </div>
  );
}

function Transformation({ id, input, node, depth }: OutputProps): ReactElement {
  const [hasBodies, { open }] = useDisclosure();
  const mayRead = useMayRead(node);
  const side = (title: string, trace: Trace): ReactElement => (
    <Stack gap={6} miw={0}>
      <Text size="xs" fw={600} c="dimmed" tt="uppercase">
        {title}
      </Text>
      <Facts
        of={[
          [t.to, recipientsIn(trace)],
          [t.type, trace.type],
          [t.size, formatBytes(trace.bytes)],
        ]}
      />
      {hasBodies && <Body trace={trace} node={node} />}
    </Stack>
  );
  return (
    <Loaded query={useTrace(id)}>
      {(output) => (
        <>
          <Columns minWidth={300}>
            {side(t.before, input)}
            {side(t.afterwards, output)}
          </Columns>
          {mayRead && !hasBodies && (
            <Button variant="default" size="xs" w="fit-content" title={t.audited} onClick={open}>
              {t.showBodies}
            </Button>
          )}
          <TracedWay trace={output} depth={depth + 1} />
        </>
      )}
    </Loaded>
  );
}
