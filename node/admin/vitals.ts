import { z } from 'zod';
import { addressKey } from '../message/index.ts';
import type { LinkReading, QueueReading, Sample } from '../monitor/index.ts';
import { alertSchema } from './alert-schema.ts';
import { Authority } from './authority.ts';
import { ApiError } from './errors.ts';
import type { ApiRequest } from './route.ts';

const linkSchema = z
  .object({
    node: z.string().describe('The neighbour'),
    role: z.enum(['parent', 'child', 'twin', 'subscriber']),
    state: z.enum(['up', 'down']),
    since: z.iso.datetime(),
    cause: z.string().optional(),
    held: z.boolean().describe('Whether an operator has paused, held or suspended it'),
    sentPerSecond: z.number(),
    receivedPerSecond: z.number(),
    waiting: z.int().describe('At this end'),
    oldestMs: z.number(),
  })
  .meta({ id: 'LinkVitals' });

export const vitalsSchema = z
  .object({
    acceptedPerSecond: z.number().optional().describe('For an auditor of the whole node'),
    deadLetters: z.int().optional().describe('The same'),
    waiting: z.int().describe("In all queues but the links' and the dead letters"),
    slowest: z
      .object({ kind: z.string(), name: z.string(), waiting: z.int(), oldestMs: z.number(), full: z.boolean() })
      .optional()
      .describe('A full queue, or else the one with the oldest message among those that are being read'),
    links: z.array(linkSchema),
    alerts: z.array(alertSchema),
  })
  .meta({ id: 'Vitals' });

export type Vitals = z.input<typeof vitalsSchema>;

/** Rates and queues are those of the monitor's last check, so that a map costs no survey. Links' states are present ones. */
export function vitalsOf(request: ApiRequest): Vitals {
  const { broker, node } = request;
  const samples = node.monitor.current();
  if (!samples) throw new ApiError(503, 'The node is not active');
  const authority = Authority.of(request);
  const isWhole = authority.over('auditor', broker.directory.node.key);
  const isVisible = (address: string): boolean => isWhole || authority.over('auditor', address);
  const perSecond = (count = 0): number => (1000 * count) / Math.max(samples.readings.at - samples.since, 1);
  const sampled = new Map<string, [LinkReading, Sample]>([...samples.links].map((each) => [each[0].node, each]));
  const links = node.status(false).links.filter((link) => isVisible(addressKey(link.node)));
  const queues = samples.readings.queues.filter(
    ({ queue }) => queue.stored.messages > 0 && (isWhole || isVisible(broker.addressOf(queue))),
  );
  const own = queues.filter(({ queue }) => queue.kind !== 'link' && queue.kind !== 'dead');
  return {
    ...(isWhole && {
      acceptedPerSecond: perSecond(samples.node.received),
      deadLetters: depthOf(queues.filter(({ queue }) => queue.kind === 'dead')),
    }),
    waiting: depthOf(own),
    slowest: slowestOf(request, own),
    links: links.map(({ node: neighbour, role, state, since, cause, waiting, oldestWaitingMs = 0 }) => {
      const [reading, sample] = sampled.get(neighbour) ?? [];
      return {
        ...{ node: neighbour, role, state, since, cause, waiting },
        held: Boolean(reading?.queue?.paused || reading?.queue?.held),
        sentPerSecond: perSecond(sample?.sent),
        receivedPerSecond: perSecond(sample?.received),
        oldestMs: oldestWaitingMs,
      };
    }),
    alerts: node.monitor.alerts.list().filter(({ address }) => isVisible(address)),
  };
}

function depthOf(readings: readonly QueueReading[]): number {
  return readings.reduce((sum, { queue }) => sum + queue.stored.messages, 0);
}

/** A subscriber that is merely away is no bottleneck. If it stays away, an alert says so. */
function slowestOf({ broker }: ApiRequest, readings: readonly QueueReading[]): Vitals['slowest'] {
  let slowest: Vitals['slowest'];
  for (const { queue, oldestMs } of readings) {
    const full = broker.capacity.isFull(queue);
    if (!full && (queue.consumers.length === 0 || queue.paused || queue.held)) continue;
    if (slowest && (full === slowest.full ? oldestMs <= slowest.oldestMs : slowest.full)) continue;
    slowest = { kind: queue.kind, name: queue.name, waiting: queue.stored.messages, oldestMs, full };
  }
  return slowest;
}
