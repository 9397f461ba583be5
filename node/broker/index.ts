export type { Entry, Epoch, Upload } from '../store/index.ts';
export { EPOCHS_KEPT } from '../store/index.ts';
export { backOffMs } from './back-off.ts';
export { Broker } from './broker.ts';
export {
  type Arrival,
  Assembly,
  arrive,
  arriveWhole,
  BODY_FRAMING_BYTES,
  checkSize,
  INLINE_BYTES_MAX,
  type SizeLimits,
} from './intake/assembly.ts';
export { readLabel } from './intake/foreign-label.ts';
export { Intake } from './intake/intake.ts';
export { firstLabel, Labels } from './intake/labels.ts';
export type { Producer, Send } from './intake/producer.ts';
export { Relay } from './intake/relay.ts';
export { ownReplyAddress } from './intake/reply-address.ts';
export { SendOrder } from './intake/send-order.ts';
export { arriveUploaded, LargeBody } from './intake/streamed-body.ts';
export type { UnitOfWork } from './intake/unit-of-work.ts';
export type { Login, OpenLogin, SubscriptionRequest } from './logins/login.ts';
export { Counters } from './meters/counters.ts';
export { ALERT_TYPE, type Fault, type FaultKind, isAlert } from './meters/faults.ts';
export type { Histogram } from './meters/histogram.ts';
export { Meters, PROTOCOLS, type Protocol, type ProtocolMeter, type QueueMeter } from './meters/meters.ts';
export { type BranchPair, OTHER_BRANCHES } from './meters/traffic.ts';
export { isActive, type MoveOrder, type MoveRecord } from './moves/record.ts';
export { Batches, type Taken } from './queues/batches.ts';
export {
  ACCEPTED,
  type Consumer,
  type Delivery,
  EXPIRED,
  FAILED,
  MOVED,
  type Outcome,
  RELEASED,
  type Reading,
  type Sink,
  UNSEEN,
} from './queues/consumer.ts';
export type { Place } from './queues/operations.ts';
export type { Queue, QueueKind } from './queues/queue.ts';
export type { Selection } from './queues/selection.ts';
export { type ChangeProblem, ChangeRefusal } from './registry/problems.ts';
export type { ChangeOptions } from './registry/registry.ts';
export { Removals } from './registry/removals.ts';
export { hasPassword, revived } from './registry/stored-entries.ts';
export { type Catcher, LOCAL, LOCAL_TEST, NOTICE, type Outlook, outlookOf } from './routing/outlook.ts';
export { barOf, HOPS_MAX, labelOfCopy, loopOf, type Plan, type PlannedCopy, type PlanStep } from './routing/plan.ts';
export type { Acceptance, Interceptor, Passage } from './routing/router.ts';
export type { Temporary } from './routing/temporaries.ts';
export { type Subscription, subscriptionName } from './routing/topics.ts';
export { voucherOf } from './routing/vouchers.ts';
