import { z } from 'zod';
import { type ConnectorDefinition, isPattern, REMOTE_NAME } from '../directory/index.ts';
import { address, section } from '../notation/shapes.ts';
import { amqpShape } from './amqp/schema.ts';
import { checkDialling, diallingKeys, duration, type Fault, faultsInto, senders } from './dialling.ts';
import { kafkaShape } from './kafka/schema.ts';
import type { KindShape } from './kind.ts';
import { rabbitmqShape } from './rabbitmq/schema.ts';

const URLS_MAX = 16;
const ENDS_MAX = 256;

const SHAPES: Readonly<Record<ConnectorDefinition['kind'], KindShape>> = {
  amqp: amqpShape,
  rabbitmq: rabbitmqShape,
  kafka: kafkaShape,
};

type Level = 'keys' | 'targetKeys' | 'sourceKeys';

function keysOfAll(level: Level): object {
  return Object.assign({}, ...Object.values(SHAPES).map((shape) => shape[level]));
}

const NAME_RULE = 'use 1 to 190 characters, with no space, comma, semicolon, "=" or "*"';

const target = section({
  name: z.string().refine((name) => REMOTE_NAME.test(name.replace(/\*$/, '_')), `${NAME_RULE} but a closing one`),
  address: address.optional(),
  senders: senders.optional(),
  ...keysOfAll('targetKeys'),
});

const source = section({
  name: z.string().regex(REMOTE_NAME, NAME_RULE),
  to: z.string().regex(/^\P{C}{1,255}$/u, 'write an address or a local name'),
  ...keysOfAll('sourceKeys'),
});

export const connectorKeys = {
  name: z.string().regex(/^[\w-]{1,64}$/, 'use 1 to 64 Latin letters, digits, "_" and "-"'),
  kind: z.enum(['amqp', 'rabbitmq', 'kafka']),
  address: address.optional(),
  urls: z.array(z.string().max(1000)).min(1, 'give at least one URL').max(URLS_MAX, `give at most ${URLS_MAX}`),
  ...diallingKeys,
  timeout: duration.optional(),
  targets: z.array(target).max(ENDS_MAX, `give at most ${ENDS_MAX}`).optional(),
  sources: z.array(source).max(ENDS_MAX, `give at most ${ENDS_MAX}`).optional(),
  ...keysOfAll('keys'),
};

export function checkConnector(connector: ConnectorDefinition, context: z.RefinementCtx): void {
  const fault = faultsInto(context);
  const shape = SHAPES[connector.kind];
  const { urls, targets = [], sources = [] } = connector;
  checkDialling(
    connector,
    urls.map((url, place) => [['urls', place], url] as const),
    shape.schemes,
    fault,
  );
  if (targets.length + sources.length === 0) {
    fault(['targets'], 'it is missing; list the queues that messages may go to, or give "sources"');
  }
  checkKeys(connector, connector, 'keys', fault);
  for (const [list, ends, level] of [
    ['targets', targets, 'targetKeys'],
    ['sources', sources, 'sourceKeys'],
  ] as const) {
    for (const [place, end] of ends.entries()) {
      const inner: Fault = (path, text) => fault([list, place, ...path], text);
      checkKeys(connector, end, level, inner);
      if (ends.findIndex(({ name }) => name === end.name) < place)
        inner(['name'], `${end.name} stands twice; remove one`);
    }
  }
  for (const [place, each] of targets.entries()) {
    if (!isPattern(each)) continue;
    if (each.address) fault(['targets', place, 'address'], 'an address leads to one queue; list that by its name');
    if (!each.senders)
      fault(['targets', place, 'senders'], 'it is missing; a pattern must say who may use it, or "*" for all');
  }
  shape.check?.(connector, fault);
}

function checkKeys({ kind }: ConnectorDefinition, part: object, level: Level, fault: Fault): void {
  for (const key of Object.keys(keysOfAll(level))) {
    const isForeign = Reflect.get(part, key) !== undefined && !(key in SHAPES[kind][level]);
    if (isForeign) fault([key], `a connector of the kind ${kind} does not take it; remove it`);
  }
}
