import {
  type Broker,
  checkSize,
  HOPS_MAX,
  LOCAL,
  LOCAL_TEST,
  type Outlook,
  outlookOf,
  type Plan,
} from '../broker/index.ts';
import type { FlowDefinition } from '../directory/index.ts';
import { addressKey, attempt, type Content, type Copy, type Label, Refusal } from '../message/index.ts';
import { RESULTS_MAX } from './chain.ts';
import { Message } from './message.ts';
import { outputLabel } from './output-label.ts';
import { FAULT_PROPERTY, FAULT_TO, type Outcome, type Program } from './step.ts';

const CAUSE_LENGTH_MAX = 1000;

export const NO_RECIPIENT = 'the message has passed the last step and has no recipient; end the flow with "to"';

export interface Output {
  readonly label: Label;
  readonly to: string;
  readonly content: Content;
  readonly outlook: Outlook;
  readonly plan: Plan;
}

export interface Failure {
  readonly step: string;
  readonly cause: string;
  readonly code: string;
  /** All of that for people, but without a cause that may quote the message. */
  readonly reason: string;
  /** With such a cause. */
  readonly fullReason: string | undefined;
}

/** With a failure, the only output is the original for the fault address. If there is none, it is a dead letter. */
export interface Ending {
  readonly outputs: readonly Output[];
  readonly drops: readonly string[];
  readonly failure?: Failure;
}

/** A message that the steps are done with. */
interface Finished {
  readonly taken: { readonly delivery: { readonly entry: Copy }; readonly content: Content };
  readonly whole: Content;
  readonly outcome: Outcome;
}

type Faulted = Omit<Extract<Outcome[number], { kind: 'fault' }>, 'kind'>;

/** Holds what the steps have made of a message to the routes as they are now. Nothing is recorded. */
export function endingOf(broker: Broker, flow: FlowDefinition, program: Program, job: Finished): Ending {
  const { taken, outcome } = job;
  const { label, counter, to: named } = taken.delivery.entry;
  const titleOf = (step: number): string => program.steps[step]?.title as string;
  const fail = (fault: Faulted): Ending => {
    const { variables = {}, to = variables[FAULT_TO] ?? flow.fault?.to } = fault;
    const failure = failureOf(flow, titleOf(fault.step), fault);
    if (to === undefined || fault.code === 'loop') return { outputs: [], drops: [], failure };
    const original = new Message({ label, counter, to: named }, taken.content);
    const output = attempt(() => outputOf(broker, flow, job, marked(original, variables), to, failure));
    if (!(output instanceof Refusal)) return { outputs: [output], drops: [], failure };
    const further = `. The fault address takes nothing: ${output.message}`;
    return { outputs: [], drops: [], failure: failureOf(flow, failure.step, fault, further) };
  };
  const loop = loopIn(label, addressKey(flow.address));
  if (loop) return fail({ cause: loop, code: 'loop', isPublic: true, step: 0 });
  const outputs: Output[] = [];
  const drops: string[] = [];
  for (const result of outcome) {
    const { step } = result;
    if (result.kind === 'fault') return fail(result);
    if (result.kind === 'drop') {
      drops.push(`step ${titleOf(step)}: ${result.reason.slice(0, CAUSE_LENGTH_MAX)}`);
      continue;
    }
    if (result.kind === 'next' && !isCaught(broker, flow, named))
      return fail({ cause: NO_RECIPIENT, code: 'no-route', isPublic: true, step });
    const to = result.kind === 'send' ? result.to : named;
    const output = attempt(() => outputOf(broker, flow, job, result.message, to));
    if (output instanceof Refusal) {
      const { message: cause, code } = output;
      // A module may give any text as the recipient.
      const isPublic = program.steps[step]?.kind !== 'module';
      return fail({ cause, code, isPublic, step, variables: result.message.variables });
    }
    outputs.push(output);
  }
  return { outputs, drops };
}

function failureOf({ address }: FlowDefinition, step: string, fault: Faulted, further = ''): Failure {
  const { code = 'failed', isPublic } = fault;
  const cause = fault.cause.slice(0, CAUSE_LENGTH_MAX);
  const told = (text: string): string => `the flow ${address} failed at step ${step}: ${text}${further}`;
  if (isPublic) return { step, cause, code, reason: told(cause), fullReason: undefined };
  const reason = told(`the code is "${code}", and the cause takes the right to read bodies`);
  return { step, cause, code, reason, fullReason: told(cause) };
}

/** It asks for no receipt, as the sender would take the fault address's for a success. */
function marked(original: Message, variables: Message['variables']): Message {
  const marks = Object.entries(variables)
    .filter(([name]) => name.startsWith(FAULT_PROPERTY))
    .map(([name, value]) => [name.slice(FAULT_PROPERTY.length), value] as const);
  if (original.content.receipt) marks.push(['stmq_receipt', undefined]);
  return marks.length === 0 ? original : original.withProperties(marks);
}

function isCaught({ directory }: Broker, { address }: FlowDefinition, to: string): boolean {
  const own = { kind: 'flow', name: addressKey(address) } as const;
  return directory.localNames.has(to) || !directory.routes.leadsTo({ key: addressKey(to) }, own);
}

/** A loop that makes several messages of each would fill the node long before its last round. */
function loopIn({ fields: { flows = [], fan = 1 } }: Label, key: string): string | undefined {
  const isLoop = flows.length >= HOPS_MAX || (fan > RESULTS_MAX && flows.includes(key));
  return isLoop ? `the message goes round in a loop: ${flows.join(',')}` : undefined;
}

/** Throws a refusal if it cannot go there. */
function outputOf(
  broker: Broker,
  flow: FlowDefinition,
  job: Finished,
  message: Message,
  to: string,
  failure?: Failure,
): Output {
  const { router, directory } = broker;
  const { entry } = job.taken.delivery;
  const isUntouched = message.content === job.whole || message.content === job.taken.content;
  const label = outputLabel(broker, flow.address, entry, {
    type: message.envelope.label.fields.type,
    reason: failure?.reason,
    fullReason: failure?.fullReason,
    isUntouched,
    results: job.outcome.length,
  });
  const { test } = label.fields;
  let content = isUntouched ? job.taken.content : message.content;
  if (!isUntouched) checkSize(broker.sizeLimits, content.bodyAt, content.bytes);
  const outlook = test === undefined ? LOCAL : test === '' ? LOCAL_TEST : outlookOf({ test }, true);
  const plan = router.plan(to, router.outlookFor(outlook, { label, counter: 0, to }, content));
  if (plan.hasBroadcast) throw new Refusal('unauthorized', 'a flow cannot broadcast; send to a group');
  const refused = plan.failures.find(({ isNamed }) => isNamed);
  if (refused) throw new Refusal(refused.code, refused.reason);
  if (directory.localNames.size > 0 && plan.copies.some(({ queue }) => queue.kind === 'link')) {
    // A local name means nothing at another node.
    const local = directory.localNames.get(message.head.replyTo ?? '');
    if (local && local.address !== local.name) content = message.withHead({ replyTo: local.address }).content;
  }
  return { label, to, content, outlook, plan };
}
