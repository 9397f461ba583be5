import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import type { Difference, Job, Outcome } from '../../admin/transfer/index.ts';
import { causeOf, Failure, formatPath, oneLine, type Problem } from '../../notation/index.ts';
import { ProgressLine, print, printJson, remark, write } from '../terminal.ts';
import { ApiFailure, hasStatus, path } from './calls.ts';
import { describeValue } from './fields.ts';
import type { Session } from './session.ts';

/** The keys whose absence allows the most. */
const UNSET: Readonly<Record<string, string>> = {
  roles: '(not set: may do everything)',
  'rights.send': '(not set: anywhere)',
};
const SIGNS = { create: '+', update: '~', delete: '-' };

export interface ExportOptions {
  readonly withConfig?: boolean;
  readonly csv?: boolean;
  readonly delimiter?: string;
}

export interface ImportOptions {
  readonly dryRun?: boolean;
  readonly update?: boolean;
  readonly encoding?: string;
}

export interface ApplyOptions {
  readonly dryRun?: boolean;
  readonly prune?: boolean;
  readonly force?: boolean;
}

type RowProblem = Problem & { readonly row?: number; readonly letter?: string; readonly column?: string };
type Explain = (problems: readonly RowProblem[], count: number) => string;

export async function exportDirectory(session: Session, { withConfig }: ExportOptions, only?: string): Promise<void> {
  const { node, ...lists } = await session.call<Record<string, unknown[]>>('GET', 'export', { query: { withConfig } });
  const wanted = only ? { [only]: lists[only] ?? [] } : lists;
  const directory = { node, ...wanted };
  const text = session.isJson
    ? `${JSON.stringify(directory, null, 2)}\n`
    : (await import('yaml')).stringify(directory, { lineWidth: 0, aliasDuplicateObjects: false });
  // To `apply`, as to the config, "${" starts a variable.
  await write(text.replaceAll('${', () => '$${'));
  if (!withConfig && Object.values(wanted).every((list) => list.length === 0)) {
    remark(`${session.node} has no stored entries; --with-config adds those of its config`);
  }
}

export async function exportSubscribers(session: Session, options: ExportOptions): Promise<void> {
  const { csv, withConfig, delimiter } = options;
  if (!csv) return exportDirectory(session, options, 'subscribers');
  return write((await session.download('export/subscribers.csv', { query: { withConfig, delimiter } })).bytes);
}

export function readInput(file: string): Promise<Buffer> {
  return (file === '-' ? buffer(process.stdin) : readFile(file)).catch((error: unknown) => {
    throw new Failure('badInput', `Cannot read ${file} (${causeOf(error)})`);
  });
}

export async function importCsv(
  session: Session,
  file: string,
  { dryRun, update, encoding }: ImportOptions,
): Promise<void> {
  const body = await readInput(file);
  const call = { body, query: { dryRun, update, encoding }, headers: { 'content-type': 'text/csv' } };
  await follow(session, await session.call<Job>('POST', 'import', call), explainer(file === '-' ? '' : `${file}: `));
}

export async function apply(session: Session, file: string, { dryRun, prune, force }: ApplyOptions): Promise<void> {
  const { Source } = await import('../../config/source.ts');
  const source = new Source(file, process.env, '"aos2 export" writes such a file');
  await (await import('../../config/flow-files.ts')).attachFiles(source, file);
  const explain: Explain = (problems, count) => source.failure(problems, count).message;
  const job = await session
    .call<Job>('POST', 'apply', { body: source.data, query: { dryRun, prune, force } })
    .catch((error: unknown) => {
      if (!hasStatus(error, 400) || !error.answer.problems) throw error;
      throw source.failure(error.answer.problems);
    });
  await follow(session, job, explain);
}

export async function listJobs(session: Session): Promise<void> {
  session.showTable((await session.call<{ items: Job[] }>('GET', 'jobs')).items, {
    ID: ({ id }) => id,
    KIND: ({ kind, dryRun }) => (dryRun ? `${kind}, dry run` : kind),
    ACTOR: ({ actor }) => actor,
    STARTED: ({ startedAt }) => startedAt,
    STATE: ({ state }) => state,
    OUTCOME: ({ outcome, failure, dryRun }) => (outcome ? summaryOf(outcome, dryRun) : failure?.error.split('\n')[0]),
  });
}

export async function showJob(session: Session, id: string): Promise<void> {
  await follow(session, await session.call<Job>('GET', path`jobs/${id}`), explainer(''));
}

export function explainer(prefix: string): Explain {
  return (problems, count) => {
    const lines = problems.map(({ row, letter, column, path, text }) => {
      const cell = letter && column ? `${letter} (${column})` : (letter ?? column);
      const place = row ? `row ${row}${cell ? `, column ${cell}` : ''}` : formatPath(path);
      return oneLine(`${prefix}${place}${place && ': '}${text}`);
    });
    return [...lines, ...(count > lines.length ? [`and ${count - lines.length} more`] : [])].join('\n');
  };
}

async function follow(session: Session, started: Job, explain: Explain): Promise<void> {
  const progress = new ProgressLine();
  const look = async (): Promise<Job | undefined> => {
    const job = await session.call<Job>('GET', path`jobs/${started.id}`);
    if (job.state !== 'running') return job;
    progress.show(job.total > 0 ? `${job.phase}: ${job.done} of ${job.total}` : job.phase);
    return undefined;
  };
  const remedy = `The ${started.kind} may go on; "aos2 job show ${started.id}" tells how it has ended`;
  const interrupted = (): void => {
    progress.end();
    remark(`${session.node}: ${remedy}`);
    process.kill(process.pid, 'SIGINT');
  };
  process.once('SIGINT', interrupted);
  const job = await session.watch(look, remedy).finally(() => progress.end());
  process.off('SIGINT', interrupted);
  const { outcome, failure, dryRun, kind } = job;
  if (outcome) {
    if (!session.isJson && (dryRun || kind === 'apply')) printChanges(outcome);
    session.report(summaryOf(outcome, dryRun), job);
    for (const warning of job.warnings ?? []) remark(oneLine(`Warning: ${warning}`));
  } else if (failure) {
    if (session.isJson) printJson(job);
    const { status, problems, problemCount = problems?.length ?? 0 } = failure;
    const message = problems ? `${explain(problems, problemCount)}\n${session.node}: nothing was changed` : undefined;
    throw new ApiFailure(status, failure, message);
  }
}

function printChanges({ changes, created, updated, deleted }: Outcome): void {
  const lines = changes.flatMap((change) => [
    `${SIGNS[change.action]} ${change.collection} ${change.name}`,
    ...change.fields.map((field) => `    ${field.path}: ${describeField(field, change.action)}`),
  ]);
  const more = created + updated + deleted - changes.length;
  if (more > 0) lines.push(`and ${more} more`);
  if (lines.length > 0) print(lines.map(oneLine).join('\n'));
}

function describeField(
  { path, before, after, secret }: Difference['fields'][number],
  action: Difference['action'],
): string {
  if (secret) return action === 'create' ? '(set)' : '(changed)';
  if (action === 'create') return describeValue(after);
  if (Array.isArray(before) && Array.isArray(after)) {
    const [was, is] = [new Set(before.map(describeValue)), new Set(after.map(describeValue))];
    const gone = [...was].filter((item) => !is.has(item)).map((item) => `- ${item}`);
    const come = [...is].filter((item) => !was.has(item)).map((item) => `+ ${item}`);
    return [...gone, ...come].join(', ') || '(in another order)';
  }
  return [before, after]
    .map((value) => (value === undefined ? (UNSET[path] ?? '(not set)') : describeValue(value)))
    .join(' -> ');
}

function summaryOf({ created, updated, deleted, unchanged }: Outcome, dryRun: boolean): string {
  if (!dryRun) return `created ${created}, updated ${updated}, deleted ${deleted}; ${unchanged} unchanged`;
  return `a dry run: would create ${created}, update ${updated}, delete ${deleted}; ${unchanged} unchanged`;
}
