import { ROW } from './columns.ts';
import { branchOf, type HeaderReader } from './headers.ts';
import { derived, groupedBy, type MarsRow, type Tables } from './tables.ts';

/** The headers that each method needs beside the system, and the columns that they must equal. */
export const METHODS = {
  getBp: { JMSType: 'JMS_TYPE', HSender: 'SENDER', HReceiver: 'RECEIVER', HOrganization: 'ORGANIZATION' },
  getMeta: { HBPID: 'BP_ID', HROUTE_HOP: 'ROUTE_HOP', HOrganization: 'ORGANIZATION' },
} as const;
export type Method = keyof typeof METHODS;

export const FROM_BROKER = ':FROM_BROKER:';

/** A blank cell among these keeps what the header has. */
const RESULTS = {
  HBPID: 'BP_ID',
  JMSType: 'JMS_TYPE',
  HSender: 'SENDER',
  HReceiver: 'RECEIVER',
  HOrganization: 'ORGANIZATION',
  HRoute_To: 'ROUTE_TO',
  HKey1: 'KEY1',
  HKey2: 'KEY2',
  HKey3: 'KEY3',
  HTrans_Hop: 'TRANS_HOP',
};

const byNumber = (column: string) => (left: MarsRow, right: MarsRow) =>
  Number(left.cell(column)) - Number(right.cell(column));

const index = derived('processes', (rows) => {
  const working = rows.filter((row) => row.cell('WORK_FLAG') !== '0').sort(byNumber(ROW));
  const keyed = (method: Method, sorted: MarsRow[]): Map<string, MarsRow[]> =>
    groupedBy(sorted, (row) =>
      JSON.stringify(['SYS_ID', ...Object.values(METHODS[method])].map((name) => row.cell(name))),
    );
  return {
    getBp: keyed('getBp', working.toSorted(byNumber('TRANS_HOP'))),
    getMeta: keyed('getMeta', working),
    senders: new Set(working.map((row) => JSON.stringify([row.cell('SYS_ID'), row.cell('SENDER')]))),
    brokers: new Set(rows.map((row) => row.cell('JMS_TYPE').split(FROM_BROKER)[1])),
  };
});

export function missingHeader(method: Method, header: HeaderReader): string | undefined {
  return Object.keys(METHODS[method]).find((name) => header(name) === '');
}

/** A row for the very branch goes before one for any. Throws if the row is faulty. */
export function findRow(tables: Tables, method: Method, system: string, header: HeaderReader): MarsRow | undefined {
  if (missingHeader(method, header)) return undefined;
  const rows = index(tables)[method].get(JSON.stringify([system, ...Object.keys(METHODS[method]).map(header)])) ?? [];
  const forBranch = (key: string): MarsRow | undefined => rows.find((row) => row.cell('ROUTE_HOP_KEY') === key);
  const [exact, general] = [forBranch(branchOf(header)), forBranch('')];
  const isGeneralEarlier = method === 'getBp' && exact && general && byNumber('TRANS_HOP')(general, exact) < 0;
  return (isGeneralEarlier ? general : (exact ?? general))?.checked();
}

/** Whether some working row lets the system send for that sender. */
export function sendsFor(tables: Tables, system: string, sender: string): boolean {
  return sender === '' || index(tables).senders.has(JSON.stringify([system, sender]));
}

/** Whether some row marks requests as coming from that broker. It may have been switched off since they left. */
export function isMarkedBroker(tables: Tables, broker: string): boolean {
  return index(tables).brokers.has(broker);
}

/** The headers after the row's hop. A process starts with no keys, so that a sender cannot choose a mapping. */
export function headersAfter(row: MarsRow, method: Method, header: HeaderReader): Record<string, string> {
  const isStart = method === 'getBp' || row.cell('ROUTE_HOP') === '0';
  const kept = (name: string): string => (isStart && name.startsWith('HKey') ? '' : header(name));
  const writesBody = row.cell('WRITE_BODY') || '0';
  return {
    ...Object.fromEntries(Object.entries(RESULTS).map(([name, column]) => [name, row.cell(column) || kept(name)])),
    HROUTE_HOP: String(Number(row.cell('ROUTE_HOP')) + 1),
    WRITE_BODY: writesBody,
    HWriteBody: writesBody,
  };
}
