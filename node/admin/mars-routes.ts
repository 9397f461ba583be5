import { z } from 'zod';
import { MARS_TABLES, type MarsTableName, type Method } from '../flows/mars/index.ts';
import { flag, section } from '../notation/shapes.ts';
import { Authority } from './authority.ts';
import { lookUp, propertiesOf } from './mars/lookups.ts';
import { type Route, route } from './route.ts';

const FILE_BYTES_MAX = 2 ** 24;
const COMMON = ['HSYS_ID', 'HOrganization', 'JMSType', 'HSender', 'HReceiver', 'HROUTE_HOP_KEY'];

function headers(...names: string[]): z.ZodType<Record<string, string | undefined>> {
  return section(Object.fromEntries(names.map((name) => [name, z.string().optional().describe('Or as a header')])));
}

function method(name: Method, summary: string, ...more: string[]): Route {
  return route({
    method: 'GET',
    path: `/api/mars/${name}`,
    summary,
    access: ['auditor', 'subscriber'],
    query: headers(...COMMON, ...more),
    answer: z.record(z.string(), z.string()),
    handle: (request) => lookUp(request, name),
  });
}

export const marsRoutes: readonly Route[] = [
  method('getBp', 'The business process that a message starts, as the headers of its first hop'),
  method('getMeta', "The headers of a business process's hop", 'HBPID', 'HROUTE_HOP', 'HKey1', 'HKey2', 'HKey3'),
  route({
    method: 'GET',
    path: '/api/mars/getProperties',
    summary: "A system's properties",
    access: ['auditor', 'subscriber'],
    query: headers('HSYS_ID'),
    answer: z.strictObject({
      sysId: z.string(),
      properties: z.array(
        z.strictObject({ name: z.string(), value: z.string(), key1: z.string(), description: z.string() }),
      ),
    }),
    handle: propertiesOf,
  }),
  route({
    method: 'PUT',
    path: '/api/mars/tables/{table}',
    summary: 'Replace a MARS table from CSV and add its queues, all or nothing. Faults have a row, letter and column',
    access: ['administrator'],
    params: z.strictObject({ table: z.enum(Object.keys(MARS_TABLES) as MarsTableName[]) }),
    query: section({
      dryRun: flag.default(false).describe('Check it, but change nothing'),
      encoding: z.string().max(40, 'name an encoding, such as windows-1251').default('utf-8'),
    }),
    rawBody: ['text/csv'],
    bodyBytesMax: FILE_BYTES_MAX,
    answer: z.strictObject({
      table: z.string(),
      rows: z.int(),
      queues: z.array(z.string()).describe('The local queues that it has added'),
      unbound: z.array(z.string()).describe('Names at other brokers that lead nowhere yet'),
    }),
    async handle(request) {
      Authority.of(request).require('administrator', request.node.directory.node.key);
      const { importTable } = await import('./mars/import.ts');
      return importTable(request, request.params.table, request.query);
    },
  }),
];
