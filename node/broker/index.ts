export type { Entry, Epoch, Upload } from '../store/index.ts';
export { EPOCHS_KEPT } from '../store/index.ts';
export {
  type Arrival,
  Assembly,
  arrive,
  arriveWhole,
  BODY_FRAMING_BYTES,
  checkSize,
  INLINE_BYTES_MAX,
  type SizeLimits,
} from './assembly.ts';
export { backOffMs } from './back-off.ts';
export { Batches, type Taken } from './batches.ts';
export { Broker } from './broker.ts';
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
} from './consumer.ts';
export { Counters } from './counters.ts';
export { readLabel } from './foreign-label.ts';
export { Intake } from './intake.ts';
export { firstLabel, Labels } from './labels.ts';
export type { Login, OpenLogin, SubscriptionRequest } from './login.ts';
export { ALERT_TYPE, type Fault, type FaultKind, isAlert } from './meters/faults.ts';
export type { Histogram } from './meters/histogram.ts';
export { Meters, PROTOCOLS, type Protocol, type ProtocolMeter, type QueueMeter } from './meters/meters.ts';
export { type BranchPair, OTHER_BRANCHES } from './meters/traffic.ts';
export { isActive, type MoveOrder, type MoveRecord } from './moves/record.ts';
export type { Place, Selection } from './operations.ts';
export { type Catcher, LOCAL, LOCAL_TEST, NOTICE, type Outlook, outlookOf } from './outlook.ts';
export { barOf, HOPS_MAX, labelOfCopy, loopOf, type Plan, type PlannedCopy, type PlanStep } from './plan.ts';
export type { Producer, Send } from './producer.ts';
export type { Queue, QueueKind } from './queue.ts';
export { type ChangeOptions, type ChangeProblem, ChangeRefusal } from './registry.ts';
export { Relay } from './relay.ts';
export { ownReplyAddress } from './reply-address.ts';
export type { Acceptance, Interceptor, Passage } from './router.ts';
export { hasPassword, revived } from './stored-entries.ts';
export { arriveUploaded, LargeBody } from './streamed-body.ts';
export type { Temporary } from './temporaries.ts';
export { type Subscription, subscriptionName } from './topics.ts';
export type { UnitOfWork } from './unit-of-work.ts';
