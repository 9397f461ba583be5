import { Button, Group, Text, TextInput } from '@mantine/core';
import type { ReactElement } from 'react';
import { useLocation, useSearch } from 'wouter';
import { type Schemas, useApi } from '../api/index.ts';
import { formatDuration, wordFor } from '../language/index.ts';
import { useHref, useQueryParameter } from '../shell/index.ts';
import { Empty, Loaded, Page, Panel, Status, submitting, type Tone } from '../ui/index.ts';
import { Outcome, recipientsOf, toneOf } from './outcome.tsx';
import { titles } from './pages.ts';
import { t } from './texts.ts';
import { Row, type Stop, Way } from './way.tsx';

type Hop = Schemas['ProbeHop'];

export default function ProbePage(): ReactElement {
  const [to] = useQueryParameter('to');
  const [from] = useQueryParameter('from');
  const [type] = useQueryParameter('type');
  const [text] = useQueryParameter('text');
  const query = useApi('GET /api/probe', { query: { to, from, type, text } }, { enabled: to !== '' });
  const [, navigate] = useLocation();
  const href = useHref();
  return (
    <Page title={titles.probe} about={t.probeAbout}>
      <form
        key={useSearch()}
        onSubmit={submitting((form) => {
          const asked = Object.fromEntries(form) as Record<string, string>;
          if (JSON.stringify(asked) === JSON.stringify({ to, from, type, text })) query.refetch();
          else navigate(href('/probe', asked));
        })}
      >
        <Group gap="sm" align="flex-end">
          <TextInput name="to" label={t.to} defaultValue={to} required w={240} />
          <TextInput name="from" label={t.from} defaultValue={from} placeholder={t.probeFrom} w={220} />
          <TextInput name="type" label={t.type} defaultValue={type} w={100} />
          <TextInput name="text" label={t.sample} defaultValue={text} flex="1 1 260px" />
          <Button type="submit" loading={query.isFetching}>
            {t.check}
          </Button>
        </Group>
      </form>
      {to === '' ? (
        <Empty>{t.probeHint}</Empty>
      ) : (
        <Loaded query={query}>
          {({ state, complete, hops }) => (
            <Panel
              title={t.path}
              actions={
                <>
                  {t.wouldBe} <Outcome of={state} />
                  {!complete && <Status tone="warning">{t.incomplete}</Status>}
                </>
              }
            >
              <Way stops={hops.flatMap(stopsOf)} />
            </Panel>
          )}
        </Loaded>
      )}
    </Page>
  );
}

function stopsOf(hop: Hop): Stop[] {
  const { node, cameFrom, ends, links } = hop;
  const tones = [
    ...ends.map(({ state }) => toneOf(state)),
    ...links.map(({ reason }): Tone => (reason ? 'warning' : 'neutral')),
  ];
  const tone = (['bad', 'warning', 'good'] as const).find((each) => tones.includes(each)) ?? 'neutral';
  const gaps = links
    .filter(({ gap }) => gap)
    .map(
      (link): Stop => ({
        node: link.node,
        cameFrom: node,
        tone: 'warning',
        isGap: true,
        content: <span lang="en">{link.gap}</span>,
      }),
    );
  return [{ node, cameFrom, tone, content: <Plan hop={hop} /> }, ...gaps];
}

function Plan({ hop: { steps, moreSteps = 0, links, ends, moreEnds = 0 } }: { hop: Hop }): ReactElement {
  const why = ({ reason, detail }: { reason?: string; detail?: string }, ...more: (string | false)[]): string =>
    [reason && wordFor(t.reasons, reason), detail, ...more].filter(Boolean).join(' · ');
  return (
    <>
      {steps.map(({ rule, address, text }) => (
        <Row
          key={`${rule} ${address} ${text}`}
          badge={<Status tone="neutral">{wordFor(t.rules, rule)}</Status>}
          aside={<span lang="en">{text}</span>}
        >
          {address}
        </Row>
      ))}
      {links.map((link) => (
        <Row
          key={link.node}
          badge={<Status tone={link.state === 'up' ? 'info' : 'bad'}>{t.linkStates[link.state]}</Status>}
          aside={why(
            link,
            link.roundTripMs !== undefined && t.roundTrip(formatDuration(link.roundTripMs)),
            link.waiting > 0 && t.queued(link.waiting),
          )}
        >
          {link.node}
        </Row>
      ))}
      {ends.map((end) => (
        <Row key={`${end.queue} ${end.to}`} badge={<Outcome of={end.state} />} aside={why(end)}>
          {recipientsOf(end)}
        </Row>
      ))}
      {moreSteps + moreEnds > 0 && (
        <Text size="sm" c="dimmed">
          {t.more(moreSteps + moreEnds)}
        </Text>
      )}
    </>
  );
}
