import { type Broker, firstLabel, LOCAL, LOCAL_TEST } from '../../broker/index.ts';
import type { FlowDefinition, TriggerDefinition } from '../../directory/index.ts';
import { addressKey, type Copy, Draft, encodeMessage, Refusal } from '../../message/index.ts';
import type { Outcome } from '../step.ts';

export interface Impulse extends Pick<TriggerDefinition, 'type' | 'text' | 'properties'> {
  readonly cause: 'cron' | NonNullable<TriggerDefinition['on']>;
  readonly timeMs: number;
  /** The operator. */
  readonly by?: string;
}

/** It lies below the flow, so whoever may store the flow gains no other sender's name. */
export function starterOf({ address }: FlowDefinition): string {
  return `${address}.STARTER`;
}

/** Records the message that starts a flow, and gives its id. Throws a refusal if the flow takes nothing now. */
export function startFlow(broker: Broker, flow: FlowDefinition, impulse: Impulse): string {
  const { router, directory, capacity } = broker;
  const { cause, timeMs, by, type, text = '' } = impulse;
  const key = addressKey(flow.address);
  const { suspended, test } = directory.statesOf(key);
  if (suspended) throw new Refusal('unauthorized', `${flow.address} is suspended`);
  const queue = broker.queue('flow', key);
  capacity.checkStorage();
  capacity.check(queue, false);
  const properties = new Map(Object.entries(impulse.properties ?? {}));
  properties.set('trigger', cause).set('triggerTime', new Date(timeMs).toISOString());
  if (by !== undefined) properties.set('triggerBy', by);
  const { content } = Draft.parse(encodeMessage({ properties }, { kind: 'text', text }));
  content.durable = true;
  const outlook = test ? LOCAL_TEST : LOCAL;
  const label = firstLabel(broker, { from: starterOf(flow), type, test: outlook.test });
  const counter = broker.nextCounter();
  router.acceptInto(queue, label, counter, flow.address, content);
  return label.id(counter);
}

/** What comes back to the starter must not run the steps, or a flow would start itself for ever. */
export function outcomeOfAnswer({ label }: Copy): Outcome {
  const { notice, ref } = label.fields;
  if (notice) return [{ kind: 'drop', reason: `it is the notice "${notice}" about the start ${ref}`, step: 0 }];
  const cause = 'it answers a start of the flow, which awaits nothing; have a "set" step give a replyTo';
  return [{ kind: 'fault', cause, code: 'no-route', isPublic: true, step: 0 }];
}
