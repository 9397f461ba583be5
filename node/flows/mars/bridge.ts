import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { section } from '../../notation/shapes.ts';
import type { Message } from '../message.ts';
import { next, type Result, type StepKind } from '../step.ts';
import { storedName } from './columns.ts';
import { Headers } from './headers.ts';
import { derived, groupedBy, type MarsRow, type Tables } from './tables.ts';

/** Where the Kafka connector says that a record came from. */
const TOPIC = 'kafka_topic';
const NO_ORGANIZATION = 'NULL';

/** MARS's headers under their names in Kafka. */
const IN_KAFKA = {
  HEventId: 'HMessageID',
  HEventMainId: 'HCorrelationMsgID',
  HEventType: 'JMSType',
  HPublisher: 'HSender',
};

const schema = section({
  service: z.string().min(1).default('SRV.BRIDGE'),
  publishers: z
    .record(z.string(), z.array(z.string()))
    .refine(listsEachOnce, 'a topic stands twice; give each one publisher')
    .default({}),
});
type Config = z.output<typeof schema>;

/** A setting counts only while its `DESCRIPTION` is 1. */
const settings = derived('properties', (rows) =>
  groupedBy(
    rows.filter((row) => row.cell('DESCRIPTION') === '1'),
    (row) => JSON.stringify([row.cell('SYS_ID'), row.cell('PROPERTY_NAME')]),
  ),
);

function listsEachOnce(publishers: Record<string, string[]>): boolean {
  const topics = Object.values(publishers).flat();
  return new Set(topics).size === topics.length;
}

function headersIn(route: MarsRow | undefined): [name: string, value: string][] {
  return (route?.list('PROPERTY_VALUE') ?? []).map((pair) => {
    const [, name, value = ''] = /^([^=\s]+)\s*=\s*(.*)$/s.exec(pair) ?? [];
    if (!name) throw new Error(`the setting ${route?.cell('PROPERTY_NAME')} must be Header=value,Header=value`);
    return [name, value];
  });
}

function bridged(message: Message, { service, publishers }: Config, tables: Tables): Result[] {
  const setting = (name: string): MarsRow | undefined => settings(tables).get(JSON.stringify([service, name]))?.[0];
  const headers = new Headers(message);
  const { get } = headers;
  const topic = get(TOPIC);
  const id = get('HEventId') || randomUUID();
  const publisher =
    get('HPublisher') || (Object.keys(publishers).find((name) => publishers[name]?.includes(topic)) ?? '');
  const organization = get('HOrganization') || NO_ORGANIZATION;
  const mapped = new Headers(
    headers.with({
      HSYS_ID: service,
      HBPID: setting(`EMPTY.${get('HBPID')}`)?.cell('PROPERTY_VALUE') === '1' ? '' : get('HBPID'),
      HMessageID: id,
      HCorrelationMsgID: get('HEventMainId'),
      HMainID: get('HEventMainId') || id,
      HPublisher: publisher,
      HSender: publisher,
      HReceiver: get('HReceiver') || service,
      HOrganization: organization,
    }),
  );
  const original = get('HEventType') || topic;
  const listed = setting(`MAP.${original}`)?.list('PROPERTY_VALUE');
  return (listed?.length ? listed : [original]).map((JMSType) => {
    const routed = headersIn(setting(`ROUTE.${JMSType}:${organization}`));
    return next(mapped.withTyped({ JMSType, ...Object.fromEntries(routed) }));
  });
}

/** BRIDGE, from Kafka: gives a record the headers by which `process` finds its row, once for each of its types. */
export const fromKafka: StepKind<Config> = {
  name: 'fromKafka',
  schema,
  place: () => 'main',
  tables: () => [storedName('properties')],
  compile: (config, context) => (message) => bridged(message, config, context.table),
};

/** BRIDGE, to Kafka. */
export const toKafka: StepKind = {
  name: 'toKafka',
  schema: section({}),
  place: () => 'any',
  compile: () => (message) => {
    const headers = new Headers(message);
    const renamed = Object.entries(IN_KAFKA).map(([there, here]) => [there, headers.get(here)]);
    return next(headers.with(Object.fromEntries(renamed)));
  },
};
