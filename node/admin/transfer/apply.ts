import { z } from 'zod';
import { inSlices } from '../../config/csv/index.ts';
import { addressKey } from '../../message/index.ts';
import { formatPath } from '../../notation/index.ts';
import { address, section } from '../../notation/shapes.ts';
import { DOCUMENTED, type Documented } from '../documents.ts';
import { ApiError } from '../errors.ts';
import type { ApiRequest } from '../route.ts';
import { Faults, type Outcome, type Progress } from './jobs.ts';
import { Plan } from './plan.ts';

const ENTRIES_MAX = 200_000;

const entries = z.array(z.unknown()).max(ENTRIES_MAX, `give at most ${ENTRIES_MAX}`).optional();

export const directorySchema = section({
  node: address.optional().describe('If given, no other node takes the document'),
  ...(Object.fromEntries(DOCUMENTED.map((name) => [name, entries])) as Record<Documented, typeof entries>),
}).meta({ id: 'Directory', description: "Each collection's entries, as its own routes take them" });

export type DirectoryDocument = z.output<typeof directorySchema>;

export interface ApplyOptions {
  readonly dryRun: boolean;
  readonly prune: boolean;
  readonly force: boolean;
}

export async function apply(
  request: ApiRequest,
  document: DirectoryDocument,
  { prune, ...options }: ApplyOptions,
  progress: Progress,
): Promise<Outcome> {
  const { node } = request.broker.directory;
  if (document.node !== undefined && addressKey(document.node) !== node.key) {
    const text = `the file is for ${document.node}, and this is ${node.text}; choose that node, or remove the key`;
    throw ApiError.of(409, [{ path: ['node'], text }]);
  }
  if (DOCUMENTED.every((collection) => !document[collection])) {
    throw ApiError.of(400, [{ path: [], text: `there is nothing to apply; give any of ${DOCUMENTED.join(', ')}` }]);
  }
  const plan = new Plan<[Documented, number]>(request, formatPath);
  for (const collection of DOCUMENTED) {
    const listed = document[collection];
    await inSlices(listed ?? [], (entry, index) => {
      plan.put([collection, index], collection, entry);
      progress('checking', index + 1, listed?.length);
    });
    if (listed && prune) await plan.prune(collection);
  }
  if (plan.faults.length === 0) await plan.keepUnchangedPasswords(progress);
  const outcome = plan.faults.length === 0 && (await plan.carryOut(options, progress));
  if (outcome) return outcome;
  const problems = plan.faults.map(({ place, path, text }) => ({ path: place ? [...place, ...path] : [], text }));
  throw new Faults(plan.status, ApiError.of(plan.status, problems).message, problems, problems.length);
}
