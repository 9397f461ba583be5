import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { EVERYTHING, permits } from '../../directory/index.ts';
import type { Problem } from '../../notation/index.ts';
import { ApiError, apiErrorOf, errorSchema } from '../errors.ts';
import type { Actor, ApiRequest } from '../route.ts';
import type { AdministeredNode } from '../server.ts';

const RUNNING_MAX = 2;
const KEPT_MAX = 20;

export const differenceSchema = z.strictObject({
  action: z.enum(['create', 'update', 'delete']),
  collection: z.string(),
  name: z.string(),
  fields: z.array(
    z.strictObject({
      path: z.string(),
      before: z.unknown().optional(),
      after: z.unknown().optional(),
      secret: z.literal(true).optional().describe('It changes, and its values are not shown'),
    }),
  ),
});

const outcomeSchema = z.strictObject({
  created: z.number(),
  updated: z.number(),
  deleted: z.number(),
  unchanged: z.number(),
  changes: z.array(differenceSchema).describe('Up to 1,000 of them, deletions first'),
});

export const jobSchema = z
  .strictObject({
    id: z.string(),
    kind: z.enum(['import', 'apply']),
    actor: z.string(),
    startedAt: z.string(),
    dryRun: z.boolean(),
    state: z.enum(['running', 'done', 'failed']),
    phase: z.enum(['reading', 'checking', 'comparing', 'hashing', 'storing']),
    done: z.number().describe('Entries or passwords, in this phase'),
    total: z.number(),
    warnings: z.array(z.string()).optional(),
    outcome: outcomeSchema.optional(),
    failure: errorSchema.extend({ status: z.number(), problemCount: z.number().optional() }).optional(),
  })
  .meta({ id: 'Job' });

/** Counts the faults past those that an answer may list. */
export class Faults extends ApiError {
  readonly count: number;

  constructor(status: number, message: string, problems: readonly Problem[], count: number) {
    super(status, message, problems);
    this.count = count;
  }
}

export type Job = z.output<typeof jobSchema>;
export type Outcome = z.output<typeof outcomeSchema>;
export type Difference = z.output<typeof differenceSchema>;
export type Progress = (phase: Job['phase'], done?: number, total?: number) => void;

/** Changes that outlast their request, so that their outcome does not depend on the client's connection. */
export class Jobs {
  private static readonly byNode = new WeakMap<AdministeredNode, Jobs>();
  private readonly jobs = new Map<string, Job>();
  private readonly roles = new WeakMap<Job, Actor['roles']>();
  private readonly endedIds: string[] = [];

  static of(node: AdministeredNode): Jobs {
    const jobs = Jobs.byNode.get(node) ?? new Jobs();
    Jobs.byNode.set(node, jobs);
    return jobs;
  }

  start(request: ApiRequest, kind: Job['kind'], dryRun: boolean, work: (progress: Progress) => Promise<Outcome>): Job {
    const { actor, active, node } = request;
    if (this.jobs.size - this.endedIds.length >= RUNNING_MAX) {
      throw new ApiError(429, `${RUNNING_MAX} imports or applies are running; repeat this one when one has ended`);
    }
    const origin = { id: randomUUID(), kind, actor: actor.name, startedAt: new Date().toISOString(), dryRun };
    const job: Job = { ...origin, state: 'running', phase: 'reading', done: 0, total: 0 };
    this.jobs.set(job.id, job);
    this.roles.set(job, actor.roles);
    work((phase, done = 0, total = 0) => Object.assign(job, { phase, done, total })).then(
      (outcome) => this.end(job, { state: 'done', outcome, warnings: request.warnings }),
      (cause: unknown) =>
        this.end(job, { state: 'failed', failure: failureOf(cause, request, node.active === active) }),
    );
    return job;
  }

  /**
   * The latest first. A job shows entries of its actor's branch, so only those who see every branch see others'. A name
   * with other roles may be another's by now.
   */
  seenBy({ name, roles }: Actor): Job[] {
    const seesAll = permits(roles, 'administrator', EVERYTHING);
    const isOwn = (job: Job): boolean => job.actor === name && isDeepStrictEqual(this.roles.get(job), roles);
    return [...this.jobs.values()].filter((job) => seesAll || isOwn(job)).reverse();
  }

  private end(job: Job, ending: Partial<Job>): void {
    Object.assign(job, ending);
    if (this.endedIds.push(job.id) > KEPT_MAX) this.jobs.delete(this.endedIds.shift() as string);
  }
}

function failureOf(cause: unknown, { log }: ApiRequest, isStillActive: boolean): Job['failure'] {
  let error = apiErrorOf(cause);
  if (!error && !isStillActive) error = new ApiError(503, 'The node has lost its database. All is stored, or nothing');
  if (!error) log.error({ err: cause }, 'an import or apply failed');
  const { status, reply } = error ?? new ApiError(500, "It has failed; the node's log has the cause");
  return { ...JSON.parse(String(reply.body)), status, problemCount: cause instanceof Faults ? cause.count : undefined };
}
