import { ADDRESS, COLUMNS, inSlices, type Row, Sheet } from '../../config/csv/index.ts';
import { isAddress } from '../../message/index.ts';
import { type Document, isObject, toDocument } from '../documents.ts';
import type { ApiRequest } from '../route.ts';
import { Faults, type Outcome, type Progress } from './jobs.ts';
import { type Fault, Plan } from './plan.ts';

/** `Total` is an address, and the count beside it would be its password. */
const ONE_WORD = /^\p{L}*$/u;

export interface ImportOptions {
  readonly dryRun: boolean;
  readonly update: boolean;
  readonly encoding: string | undefined;
}

export async function importSubscribers(
  request: ApiRequest,
  options: ImportOptions,
  progress: Progress,
): Promise<Outcome> {
  const plan = new Plan<number>(request, (row) => `row ${row}`);
  const sheet = await Sheet.read(request.bytes, options.encoding);
  await inSlices(sheet.rows, (row, index) => {
    const address = row.values.get(ADDRESS);
    const existing = plan.existing('subscribers', address);
    if (existing && !options.update) {
      const text = `${address} exists; remove the row, or give --update (in the API, ?update=true) to change it`;
      plan.fault({ place: row.row, status: 409, path: ['address'], text });
    } else if (!existing && ONE_WORD.test(String(address ?? ''))) {
      const text =
        'it is empty or one word, as in a row of totals or of units; remove the row, or give a whole address';
      plan.fault({ place: row.row, status: 400, path: ['address'], text });
    } else
      plan.put(row.row, 'subscribers', documentOf(sheet, row, existing ? toDocument('subscribers', existing) : {}));
    progress('checking', index + 1, sheet.rows.length);
  });
  const isFaulty = sheet.problemCount + plan.faults.length > 0;
  await plan.keepUnchangedPasswords(progress);
  // The good rows of a faulty file are tried too, so that one run shows all that is wrong.
  const outcome = await plan.carryOut({ dryRun: options.dryRun || isFaulty }, progress);
  if (outcome && !isFaulty) return outcome;
  throw faultsOf(sheet, plan);
}

/** A column that the file lacks keeps its value, and an empty cell clears it. */
function documentOf({ columns }: Sheet, { values }: Row, existing: Document): Document {
  const document = { ...existing };
  for (const column of columns) {
    if (!column) continue;
    const { name, section } = column;
    const value = values.get(column);
    const keys = section && document[section];
    if (!section) document[name] = value;
    else if (value !== undefined || isObject(keys)) document[section] = { ...(keys as object), [name]: value };
  }
  const isSet = (value: unknown): boolean => value !== undefined;
  const pairs = Object.entries(document).map(([key, value]) => {
    if (!isObject(value)) return [key, value];
    const inner = Object.entries(value).filter(([, each]) => isSet(each));
    return [key, inner.length > 0 ? Object.fromEntries(inner) : undefined];
  });
  return Object.fromEntries(pairs.filter(([, value]) => isSet(value)));
}

function faultsOf(sheet: Sheet, plan: Plan<number>): Faults {
  const status = sheet.problemCount > 0 && plan.status !== 403 ? 400 : plan.status;
  const rows = new Map(sheet.rows.map((row) => [row.row, row]));
  for (const fault of plan.faults) {
    const column = COLUMNS.find(({ name, section }) => name === fault.path[section ? 1 : 0]);
    sheet.report(fault.place ?? 0, column, withoutStrayText(fault, rows.get(fault.place ?? 0)));
  }
  const problems = sheet.problems
    .toSorted((left, right) => left.row - right.row)
    .map((problem) => ({ ...problem, path: problem.column ? [problem.column] : [] }));
  const count = sheet.problemCount;
  const message = `The file has ${count === 1 ? 'a fault' : `${count} faults`}, so nothing was imported`;
  return new Faults(status, message, problems, count);
}

/** What is no address may be a password that has slipped into the wrong column. */
function withoutStrayText({ path, text }: Fault<number>, row: Row | undefined): string {
  const address = row?.values.get(ADDRESS);
  if (path[0] !== 'address' || typeof address !== 'string' || isAddress(address)) return text;
  return text.replace(/^Bad address ".*?(?<!\\)": /s, 'it is no address: ');
}
