import { addressKey, branchesOf } from '../../message/index.ts';
import { type Archived, Field, type Run } from './run.ts';

/** Every condition that is given must hold. */
export interface Conditions {
  /** Keys of addresses or branches. */
  readonly from?: string | undefined;
  readonly to?: string | undefined;
  /** The sender or some recipient must lie in one of these. */
  readonly branches?: readonly string[] | undefined;
  readonly type?: string | undefined;
  readonly id?: { readonly origin: string; readonly counter: number } | undefined;
  /** The id must have one of these hashes. Others may share them. */
  readonly messageHashes?: readonly number[] | undefined;
  readonly correlationHashes?: readonly number[] | undefined;
  readonly sinceMs: number;
  /** Not included. */
  readonly untilMs: number;
  readonly newestFirst: boolean;
}

/** Each condition narrows the places that the one before has left. */
export function matching(run: Run, conditions: Conditions): Archived[] {
  const { from, to, type, id, branches, messageHashes, correlationHashes, sinceMs, untilMs } = conditions;
  const lies = (key: string, wanted: readonly string[]): boolean =>
    branchesOf(key).some((branch) => wanted.includes(branch));
  const isSentFrom = (number: number, wanted: readonly string[]): boolean =>
    lies(addressKey(run.label(number).fields.from), wanted);
  let places: number[] | undefined;
  const narrow = (field: number, passes: (value: number) => boolean): void => {
    places = run.where(field, passes, places);
  };
  if (id) narrow(Field.counter, (counter) => counter === id.counter);
  if (id) narrow(Field.label, (number) => run.label(number).fields.origin === id.origin);
  if (messageHashes) narrow(Field.messageHash, (hash) => messageHashes.includes(hash));
  if (correlationHashes) narrow(Field.correlationHash, (hash) => correlationHashes.includes(hash));
  if (type !== undefined) {
    const json = JSON.stringify(type);
    narrow(
      Field.label,
      once((number) => run.labelHas(number, json) && run.label(number).fields.type === type),
    );
  }
  if (from !== undefined)
    narrow(
      Field.label,
      once((number) => isSentFrom(number, [from])),
    );
  if (to !== undefined)
    narrow(
      Field.recipients,
      once((number) => run.recipients(number).keys.some((key) => lies(key, [to]))),
    );
  const isSent = once((number) => !branches || isSentFrom(number, branches));
  // Without the second test, a search by recipient would tell one recipient who the others were.
  const isReceived = once((number) =>
    run.recipients(number).keys.some((key) => lies(key, branches ?? []) && (to === undefined || lies(key, [to]))),
  );
  const now = Date.now();
  narrow(Field.at, (at) => at >= sinceMs && at < untilMs);
  return run
    .messagesAt(
      places?.filter(
        (place) => isSent(run.value(place, Field.label)) || isReceived(run.value(place, Field.recipients)),
      ),
    )
    .filter(({ at, keepMs }) => at + keepMs > now);
}

/** Judges each label or list of recipients once. */
function once(judge: (number: number) => boolean): (number: number) => boolean {
  const verdicts: boolean[] = [];
  return (number) => (verdicts[number] ??= judge(number));
}
