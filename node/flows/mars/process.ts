import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { flag, section } from '../../notation/shapes.ts';
import type { Message } from '../message.ts';
import { recipient } from '../routing/recipients.ts';
import { type Context, FAULT_PROPERTY, FAULT_TO, fault, next, type Result, type StepKind, send } from '../step.ts';
import { storedName } from './columns.ts';
import { Headers } from './headers.ts';
import { archived, keepBodies } from './keep.ts';
import { FROM_BROKER, findRow, headersAfter, isMarkedBroker, sendsFor } from './processes.ts';
import { ANY_SYSTEM, bound, type MarsRow, systemAmong, systemsOf, type Tables } from './tables.ts';

export const STOCK_QUEUE = 'MARS.BP_ROUTER.STOCK.TRANSIT';
const ROUTE_TO = 'process to';
const BROKER = /^[\w-]+$/;
const SHOWN_MAX = 100;

const schema = section({
  service: z.string().min(1).optional(),
  brokerSwitch: flag.optional(),
  broker: z.string().regex(BROKER, 'write the name that the tables give this node, such as BROKER1').optional(),
  stock: recipient.default(STOCK_QUEUE),
  hardMode: flag.optional(),
  keepBodies,
});
type Config = z.output<typeof schema>;

/** Who vouches for a message's headers: the flow that last sent it if the table knows that, or else its sender. */
function callerOf(tables: Tables, { from, envelope }: Message): { address: string; systems: string[] } {
  const { via = from } = envelope.label.fields;
  const systems = systemsOf(tables, via);
  return systems.length > 0 ? { address: via, systems } : { address: from, systems: systemsOf(tables, from) };
}

function forbidden(address: string, deed: string): Result {
  return fault(`${address} may not ${deed}; the table mars-systems says who may`, { code: 'forbidden' });
}

function stocked(headers: Headers, { stock, hardMode }: Config, tables: Tables): Result {
  const changes: Record<string, string> = hardMode
    ? { HOrganization: '', HOrganizationOriginal: headers.get('HOrganization') }
    : {};
  return send(headers.with(changes), bound(tables, stock));
}

/** What BROKER-SWITCH does on a reply's way. Gives the queue, at the broker that the request came from. */
function switched(row: MarsRow, changes: Record<string, string>, tables: Tables): string {
  if (row.cell('KEY3') === 'CHANGE_HEADERS') {
    Object.assign(changes, { HCorrelationMsgID: changes.HMessageID, HMessageID: randomUUID() });
  }
  const queue = row.cell('ROUTE_TO');
  const [type = '', broker] = (changes.JMSType ?? '').split(FROM_BROKER);
  if (row.cell('JMS_TYPE') !== '' || !broker) return queue;
  changes.JMSType = type;
  if (queue.includes(':')) return queue;
  // An adapter has sent the type back, and must not choose where its reply goes.
  if (!BROKER.test(broker) || !isMarkedBroker(tables, broker)) {
    throw new Error('the type names a broker after FROM_BROKER that no JMS_TYPE of mars-processes has');
  }
  changes.HRoute_To = `${broker}:${queue}`;
  return changes.HRoute_To;
}

function hop(message: Message, config: Config, context: Context): Result {
  const tables = context.table;
  const headers = new Headers(message);
  const { address, systems } = callerOf(tables, message);
  const isBelieved = systems.includes(ANY_SYSTEM);
  // A service takes the process from the headers, so they must come from a flow that has checked them.
  if (config.service && !isBelieved) return forbidden(address, `send straight to the service ${config.service}`);
  const claimed = headers.get('HSYS_ID');
  const system = config.service ?? systemAmong(systems, claimed);
  if (system === undefined) return forbidden(address, `act as the system "${claimed.slice(0, SHOWN_MAX)}"`);
  const method = headers.get('HBPID') ? 'getMeta' : 'getBp';
  const row = findRow(tables, method, system, headers.get);
  const sender = row?.cell('SENDER') || headers.get('HSender');
  if (!isBelieved && !sendsFor(tables, system, sender)) {
    return forbidden(address, `send for "${sender.slice(0, SHOWN_MAX)}"`);
  }
  if (!row) return stocked(headers, config, tables);
  const changes: Record<string, string> = headersAfter(row, method, headers.get);
  changes.HMessageID = headers.get('HMessageID') || randomUUID();
  const queue = config.brokerSwitch ? switched(row, changes, tables) : row.cell('ROUTE_TO');
  const priority = Number(row.cell('PRIORITY') || message.head.priority);
  const faultTo = row.cell('FAULT_ROUTE_TO');
  return next(
    headers
      .withTyped({ ...changes, HSYS_ID: '' })
      .withHead({ priority })
      .withVariables({
        ...archived(config.keepBodies, changes.WRITE_BODY === '1'),
        [ROUTE_TO]: bound(tables, queue, config.broker),
        [FAULT_TO]: faultTo ? bound(tables, faultTo, config.broker) : undefined,
        [`${FAULT_PROPERTY}HFault_Hop`]: row.cell('FAULT_HOP') || undefined,
      }),
  );
}

/** One hop: it finds the message's row and sets the headers. A service's own steps follow, and then `finish`. */
export const processHop: StepKind<Config> = {
  name: 'process',
  schema,
  place: () => 'main',
  tables: () => (['systems', 'processes', 'bindings'] as const).map(storedName),
  compile: (config, context) => (message) => hop(message, config, context),
};

export const finish: StepKind = {
  name: 'finish',
  schema: section({}),
  place: () => 'any',
  compile: () => (message) => {
    const to = message.variables[ROUTE_TO];
    return to ? send(message, to) : fault('no step "process" has found the queue; put one before "finish"');
  },
};

/** For a flow that catches what is sent to an adapter's queue. */
export const processGuard: StepKind = {
  name: 'processGuard',
  schema: section({}),
  place: () => 'main',
  tables: () => [storedName('systems')],
  compile: (_, context) => (message) => {
    const { address, systems } = callerOf(context.table, message);
    return systems.includes(ANY_SYSTEM) ? next(message) : forbidden(address, `send straight to ${message.envelope.to}`);
  },
};
