import { isUnder } from '../../directory/index.ts';
import { type Content, namesIn, readHead, SELECTOR_WORK_MAX, type Selector } from '../../message/index.ts';
import type { Entry } from '../../store/index.ts';

/** Which of a queue's waiting messages an operation is about. Every condition that is given must hold. */
export interface Selection {
  /** Values of `stmq_id`. */
  readonly ids?: readonly string[] | undefined;
  /** It sees `stmq_*` too, so it can pick dead letters by their reason. */
  readonly selector?: Selector | undefined;
  /** Exactly this `stmq_reason`. Unlike a selector, it reads the envelope alone. */
  readonly reason?: string | undefined;
  /** Only those whose sender, or else every recipient, lies in one of these branches. */
  readonly branches?: readonly string[] | undefined;
  /** At most this many. */
  readonly count?: number | undefined;
  readonly only?: ((entry: Entry) => boolean) | undefined;
}

export function filterOf({
  ids,
  reason,
  selector,
  branches,
  only,
}: Selection): (entry: Entry, content: Content) => boolean {
  const wanted = ids && new Set(ids);
  const isInside = (address: string): boolean => branches?.some((branch) => isUnder(address, branch)) ?? true;
  return (entry, content) => {
    const { label, counter, to } = entry;
    if (only && !only(entry)) return false;
    if (wanted && !wanted.has(label.id(counter))) return false;
    if (reason !== undefined && label.fields.reason !== reason) return false;
    if (branches && !isInside(label.fields.from) && !namesIn(to).every(isInside)) return false;
    return (
      !selector ||
      (selector.work(content.bodyAt) <= SELECTOR_WORK_MAX &&
        selector.matches(readHead(content, entry), entry.deliveries))
    );
  };
}
