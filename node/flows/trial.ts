import { z } from 'zod';
import { type FlowDefinition, isUnder, type TableDefinition } from '../directory/index.ts';
import { type Body, Draft, encodeMessage, Label, unlessRefused, type Value } from '../message/index.ts';
import { address, section } from '../notation/shapes.ts';
import { runSteps } from './chain.ts';
import { NO_RECIPIENT } from './ending.ts';
import { Message } from './message.ts';
import { goingOn, merged } from './pipeline.ts';
import { compile, trialWith } from './program.ts';
import { textOf } from './routing/expressions.ts';
import { read } from './routing/read.ts';
import type { Outcome, Program } from './step.ts';
import { tableOf } from './tables.ts';

const RESULTS_SHOWN_MAX = 20;
const BODY_SHOWN_MAX = 2 ** 16;

export const sampleSchema = section({
  text: z.string().optional(),
  base64: z.base64().optional().describe('The body as data, instead of text'),
  contentType: z.string().optional(),
  from: address.optional().describe('By default the flow itself'),
  to: z.string().optional().describe('The original recipient, for a message that a rule has caught'),
  type: z.string().optional(),
  properties: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).optional(),
}).refine(({ text, base64 }) => (text === undefined) !== (base64 === undefined), 'give exactly one of text and base64');
export type Sample = z.output<typeof sampleSchema>;

const shown = z.object({
  kind: z.enum(['next', 'send', 'drop', 'fault']),
  to: z.string().optional(),
  reason: z.string().optional(),
  contentType: z.string().optional(),
  properties: z.record(z.string(), z.string()).optional(),
  text: z.string().optional(),
  base64: z.string().optional(),
  isCut: z.boolean().optional().describe('Set if only the start of the body is given'),
});
export type Shown = z.output<typeof shown>;

const results = { results: z.array(shown), moreResults: z.int().optional() };

export const trialSchema = z
  .object({
    steps: z.array(z.object({ step: z.string(), ...results })).describe('Those that the sample has reached'),
    outcome: z.object({ failed: z.boolean(), ...results }),
  })
  .meta({ id: 'FlowTrial' });
export type Trial = z.output<typeof trialSchema>;

type Tables = (name: string) => TableDefinition | undefined;

export interface TrialRun {
  readonly program: Program;
  /** Those that the message has reached, with what each has made. */
  readonly steps: readonly { readonly title: string; readonly made: Outcome }[];
  readonly outcome: Outcome;
}

/** Runs a message through a flow one step at a time. Nothing waits, is stored or is sent. Throws as `compile` does. */
export async function runTrial(flow: FlowDefinition, start: Message, tables: Tables): Promise<TrialRun> {
  const { program, steps, session } = await compile(
    flow,
    trialWith((name) => tableOf(tables(name))),
  );
  const reached: TrialRun['steps'][number][] = [];
  let outcome: Outcome = [{ kind: 'next', message: start, step: -1 }];
  try {
    for (const [index, { place, title, kind }] of program.steps.entries()) {
      const messages = goingOn(outcome);
      if (messages.length === 0) break;
      const made = place === 'sandbox' && session ? await session.run(index, index + 1, messages) : [];
      if (place === 'main') for (const message of messages) made.push(await runSteps(steps, index, index + 1, message));
      const all = made.flat();
      if (kind !== read.name || all.some((result) => result.kind === 'fault')) reached.push({ title, made: all });
      let taken = 0;
      outcome = merged(outcome, () => made[taken++] as Outcome);
    }
  } finally {
    await session?.close();
  }
  return { program, steps: reached, outcome };
}

/** As `runTrial`, with each step's results for people to read. */
export async function tryFlow(flow: FlowDefinition, sample: Sample, tables: Tables): Promise<Trial> {
  const start = messageOf(flow, sample);
  const run = await runTrial(flow, start, tables);
  const { to } = start.envelope;
  let taken = 0;
  const leaving = goingOn(run.outcome);
  const outcome = merged(run.outcome, () =>
    isUnder(to, flow.address)
      ? [{ kind: 'fault', cause: NO_RECIPIENT, step: 0 }]
      : [{ kind: 'send', message: leaving[taken++] as Message, to, step: 0 }],
  );
  const steps = run.steps.map(({ title, made }) => ({ step: title, ...listed(made) }));
  return { steps, outcome: { failed: outcome[0]?.kind === 'fault', ...listed(outcome) } };
}

function messageOf(flow: FlowDefinition, sample: Sample): Message {
  const { text, base64 = '', contentType, from = flow.address, to = flow.address, type } = sample;
  const properties = Object.entries(sample.properties ?? {}).map(([name, value]) => {
    if (typeof value !== 'number') return [name, value] as const;
    const number = Number.isSafeInteger(value)
      ? ({ type: 'long', value: BigInt(value) } as const)
      : ({ type: 'double', value } as const);
    return [name, number] as const;
  });
  const body: Body =
    text === undefined ? { kind: 'bytes', bytes: Buffer.from(base64, 'base64') } : { kind: 'text', text };
  const { content } = Draft.parse(encodeMessage({ contentType, properties: new Map<string, Value>(properties) }, body));
  return new Message({ label: new Label({ origin: 'SAMPLE', from, path: [], type }), counter: 1, to }, content);
}

function listed(outcome: Outcome): Pick<Trial['outcome'], 'results' | 'moreResults'> {
  const moreResults = Math.max(outcome.length - RESULTS_SHOWN_MAX, 0) || undefined;
  return { results: outcome.slice(0, RESULTS_SHOWN_MAX).map(show), moreResults };
}

function show(result: Outcome[number]): Shown {
  const { kind } = result;
  if (kind === 'drop') return { kind, reason: result.reason };
  if (kind === 'fault') return { kind, reason: result.cause, to: result.to };
  const { message } = result;
  const { contentType, properties } = message.head;
  const own = [...properties].filter(([name]) => !/^stmq_(id|to|from|path)$/.test(name));
  const text = unlessRefused(() => message.text());
  const bytes = text === undefined ? unlessRefused(() => message.bytes()) : undefined;
  return {
    kind,
    to: kind === 'send' ? result.to : undefined,
    contentType,
    properties: Object.fromEntries(own.map(([name, value]) => [name, textOf(value) ?? ''])),
    text: text?.slice(0, BODY_SHOWN_MAX),
    base64: bytes?.toString('base64', 0, BODY_SHOWN_MAX),
    isCut: (text ?? bytes ?? '').length > BODY_SHOWN_MAX || undefined,
  };
}
