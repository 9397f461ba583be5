import { z } from 'zod';
import { CONNECTOR_STATES } from '../connectors/index.ts';

const summary = {
  state: z.enum(CONNECTOR_STATES),
  since: z.iso.datetime(),
  cause: z.string().optional(),
  waiting: z.int().describe("In the node's queue for a target; at a source, as far as its kind can tell"),
  sent: z.int().describe('Confirmed by the other side, since the node became active'),
  received: z.int(),
  refused: z.int().describe('Refusals by the other side, and what it brought that became dead letters'),
};

export const endStatusSchema = z
  .strictObject({
    connector: z.string().describe("The connector's name, or the outbound service's address"),
    kind: z.enum(['amqp', 'rabbitmq', 'kafka', 'service']),
    direction: z.enum(['in', 'out']),
    remote: z.string().optional().describe('The queue or topic at the other broker'),
    address: z.string(),
    ...summary,
  })
  .meta({ id: 'ConnectorEnd' });

export const connectorStatusSchema = z
  .strictObject({ ...summary, since: summary.since.optional(), ends: z.array(endStatusSchema) })
  .meta({ id: 'ConnectorStatus', description: 'The state of its worst target or source, and the sums of all' });
