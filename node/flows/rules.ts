import { type Catcher, type Interceptor, type Outlook, outlookOf } from '../broker/index.ts';
import { type FlowDefinition, isUnder } from '../directory/index.ts';
import {
  type Content,
  type Copy,
  type Head,
  parseSelector,
  readHead,
  SELECTOR_WORK_MAX,
  type Selector,
} from '../message/index.ts';

const OUTLOOKS_MAX = 4096;

interface Rule extends Catcher {
  readonly from: string | undefined;
  readonly type: string | undefined;
  readonly selector: Selector | undefined;
}

/** The `intercept` rules of all flows. It judges what depends on the message, and leaves recipients to the planner. */
export class Rules implements Interceptor {
  private readonly rules: readonly Rule[];
  private readonly outlooks = new Map<string, Outlook>();

  constructor(flows: ReadonlyMap<string, FlowDefinition>) {
    this.rules = [...flows]
      .sort(([left], [right]) => (left < right ? -1 : 1))
      .flatMap(([flow, { intercept = [] }]) =>
        intercept.map(({ from, to, type, selector = '' }) => ({
          flow,
          from,
          to,
          type,
          selector: parseSelector(selector),
        })),
      );
  }

  get isEmpty(): boolean {
    return this.rules.length === 0;
  }

  outlookFor(outlook: Outlook, copy: Copy, content: Content | undefined): Outlook {
    if (outlook.isNotice) return outlook;
    const { fields } = copy.label;
    const matching: number[] = [];
    let head: Head | undefined;
    for (const [index, { flow, from, type, selector }] of this.rules.entries()) {
      if ((type !== undefined && type !== fields.type) || fields.passed?.includes(flow)) continue;
      if (from !== undefined && !isUnder(fields.from, from)) continue;
      if (selector && !content) continue;
      // A sender must not slip past a rule by making it too costly to judge.
      if (selector && content && selector.work(content.bodyAt) <= SELECTOR_WORK_MAX) {
        head ??= readHead(content, copy);
        if (!selector.matches(head, 0)) continue;
      }
      matching.push(index);
    }
    return matching.length === 0 ? outlook : this.narrowed(outlook, matching);
  }

  private narrowed({ name, isLocal, ...circumstances }: Outlook, matching: readonly number[]): Outlook {
    const key = `${name} ${matching}`;
    let outlook = this.outlooks.get(key);
    if (!outlook) {
      if (this.outlooks.size >= OUTLOOKS_MAX) this.outlooks.clear();
      const catchers = matching.map((index) => this.rules[index] as Rule).map(({ flow, to }) => ({ flow, to }));
      outlook = outlookOf({ ...circumstances, catchers }, isLocal);
      this.outlooks.set(key, outlook);
    }
    return outlook;
  }
}
