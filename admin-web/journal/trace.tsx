import { Alert, Button, Group, Text } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import type { ReactElement, ReactNode } from 'react';
import { ApiError } from '../api/index.ts';
import { formatBytes, formatDateTime, formatNumber, wordFor } from '../language/index.ts';
import { pathOf, To, usePathParameter, useQueryParameter, useWho } from '../shell/index.ts';
import { Facts, Filter, Loaded, Page, Panel, Status } from '../ui/index.ts';
import { Body, useMayRead } from './body.tsx';
import { type Hop, placeOf, recipientsIn, type Trace, TracedWay, useTrace } from './hops.tsx';
import { Outcome, useReach } from './outcome.tsx';
import { t } from './texts.ts';

const FINDINGS_SHOWN = 3;

export default function TracePage(): ReactElement {
  const id = usePathParameter('id');
  const [to] = useQueryParameter('to');
  const query = useTrace(id, to);
  const isUnknown = query.error instanceof ApiError && query.error.status === 404;
  return (
    <Page title={`${t.message} ${id}`}>
      {(isUnknown || to) && <Filter parameter="to" label={t.oldHint} maw={520} />}
      <Loaded query={query}>{(trace) => <Details trace={trace} />}</Loaded>
    </Page>
  );
}

function Details({ trace }: { trace: Trace }): ReactElement {
  const { state, complete, from, type, notice, ref, replayOf, bytes, counts, hops } = trace;
  const link = (id: string | undefined): ReactNode => id && <To path={pathOf`/trace/${id}`}>{id}</To>;
  const tally = Object.entries(counts);
  const ended = hops.flatMap(({ copies }) => copies).filter((copy) => copy.state);
  // The node calls that delivered, though the outputs may still wait.
  const isTransformed =
    state === 'delivered' && ended.length > 0 && ended.every(({ outcome }) => outcome === 'transformed');
  return (
    <>
      {hops
        .filter(({ counts: { waiting, dead, expired } }) => waiting || dead || expired)
        .slice(0, FINDINGS_SHOWN)
        .map((hop) => (
          <Finding key={`${hop.node} ${hop.at}`} hop={hop} />
        ))}
      <Panel>
        <Facts
          inRow
          of={[
            [
              t.state,
              <Group key="state" gap="xs">
                <Outcome of={isTransformed ? 'transformed' : state} />
                {!complete && <Status tone="warning">{t.incomplete}</Status>}
              </Group>,
            ],
            [
              t.from,
              <To key="from" path="/search" query={{ text: from }}>
                {from}
              </To>,
            ],
            [t.to, recipientsIn(trace)],
            [t.time, hops[0]?.at && formatDateTime(hops[0].at)],
            [t.type, type],
            [t.notice, notice],
            [notice ? t.about : t.madeOf, link(ref)],
            [t.replayOf, link(replayOf)],
            [t.size, formatBytes(bytes)],
            [
              t.copies,
              tally.reduce((sum, [, count]) => sum + count, 0) > 1 &&
                tally.map(([each, count]) => `${wordFor(t.outcomes, each)}: ${formatNumber(count)}`).join(' · '),
            ],
          ]}
        />
        <OwnBody trace={trace} />
      </Panel>
      <Panel title={t.path}>
        <TracedWay trace={trace} depth={0} />
        <Text size="xs" c="dimmed">
          {t.clocks}
        </Text>
      </Panel>
    </>
  );
}

/** Says first what the reader has come for. */
function Finding({ hop }: { hop: Hop }): ReactNode {
  const reaches = useReach();
  const copy =
    hop.copies.find(({ state }) => state === 'waiting') ??
    hop.copies.find(({ state }) => state === 'dead' || state === 'expired');
  if (!copy) return null;
  const isWaiting = copy.state === 'waiting';
  const cause = reaches(hop.node) && placeOf(hop.node, copy);
  const why = copy.reason ? wordFor(t.reasons, copy.reason) : wordFor(t.outcomes, copy.outcome);
  return (
    <Alert
      color={isWaiting ? 'yellow' : 'red'}
      title={`${isWaiting ? t.waitsAt(hop.node) : t.endedAt(hop.node)}: ${copy.to.join(', ')}`}
    >
      {copy.detail && !copy.reason ? copy.detail : `${why}${copy.detail ? ` (${copy.detail})` : ''}`}.{' '}
      {cause && (
        <To {...cause} c="inherit" underline="always">
          {t.toCause}
        </To>
      )}
    </Alert>
  );
}

function OwnBody({ trace }: { trace: Trace }): ReactNode {
  const [isShown, { open }] = useDisclosure();
  const own = useWho().node;
  const reaches = useReach();
  const hop =
    trace.hops.find(({ node, counts }) => reaches(node) && (counts.waiting || counts.dead || counts.expired)) ??
    trace.hops.find(({ node }) => node === own) ??
    trace.hops.find(({ node }) => reaches(node));
  if (!useMayRead(hop?.node) || !hop) return null;
  if (isShown) return <Body trace={trace} node={hop.node} />;
  return (
    <Button variant="default" size="xs" w="fit-content" title={t.audited} onClick={open}>
      {t.showBody}
    </Button>
  );
}
