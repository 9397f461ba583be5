import { tableOf } from '../../flows/index.ts';
import {
  findRow,
  headersAfter,
  type Method,
  missingHeader,
  propertiesBySystem,
  systemAmong,
  systemsOf,
  type Tables,
} from '../../flows/mars/index.ts';
import { Authority } from '../authority.ts';
import { ApiError } from '../errors.ts';
import { type ApiRequest, Reply } from '../route.ts';

type Lookup = ApiRequest<unknown, Record<string, string | undefined>>;

const PLAIN = /^[ -~]+$/;

export function tablesOf({ node }: ApiRequest): Tables {
  return (name) => tableOf(node.directory.entries.tables.get(name));
}

/** MARS sends HTTP headers. The query serves for what they cannot hold, and across links. */
function headerOf({ query, http }: Lookup, name: string): string {
  return (query[name] ?? String(http?.headers[name.toLowerCase()] ?? '')).trim();
}

function systemOf(request: Lookup): string {
  const { actor, node } = request;
  const claimed = headerOf(request, 'HSYS_ID') || headerOf(request, 'hsys-id');
  if (actor.kind !== 'subscriber') Authority.of(request).require('auditor', node.directory.node.key);
  const system = actor.kind === 'subscriber' ? systemAmong(systemsOf(tablesOf(request), actor.name), claimed) : claimed;
  if (system === undefined) {
    throw new ApiError(403, `${actor.name} may not act as that system; the table mars-systems says who may`);
  }
  if (system === '') throw new ApiError(400, 'Give the header HSYS_ID');
  return system;
}

export function lookUp(request: Lookup, method: Method): Reply {
  const system = systemOf(request);
  const header = (name: string): string => headerOf(request, name);
  const missing = missingHeader(method, header);
  if (missing) throw new ApiError(400, `Give the header ${missing}`);
  let row: ReturnType<typeof findRow>;
  try {
    row = findRow(tablesOf(request), method, system, header);
  } catch (error) {
    throw new ApiError(409, `No row can be given: ${(error as Error).message}`);
  }
  if (!row) throw new ApiError(404, 'No working row of the table mars-processes has these values');
  const found = Object.entries(headersAfter(row, method, header)).filter(([, value]) => value !== '');
  return Reply.json(200, Object.fromEntries(found), Object.fromEntries(found.filter(([, value]) => PLAIN.test(value))));
}

export function propertiesOf(request: Lookup): {
  sysId: string;
  properties: { name: string; value: string; key1: string; description: string }[];
} {
  const sysId = systemOf(request);
  const rows = propertiesBySystem(tablesOf(request)).get(sysId) ?? [];
  const properties = rows
    .filter((row) => !row.problem)
    .map((row) => ({
      name: row.cell('PROPERTY_NAME'),
      value: row.cell('PROPERTY_VALUE'),
      key1: row.cell('KEY1'),
      description: row.cell('DESCRIPTION'),
    }));
  return { sysId, properties };
}
