import type { Acceptance, Broker, Plan } from '../broker/index.ts';
import { type ArchiveRule, isUnder } from '../directory/index.ts';
import {
  addressKey,
  branchesOf,
  type Content,
  type Copy,
  type Head,
  type Label,
  namesIn,
  parseSelector,
  readHead,
  SELECTOR_WORK_MAX,
  type Selector,
} from '../message/index.ts';
import { Pin, Recipients } from '../store/index.ts';

const CHOICES_MAX = 4096;

interface Rule extends Omit<ArchiveRule, 'selector'> {
  readonly selector: Selector | undefined;
}

/** What the rules say about all messages under one label. */
interface Verdict {
  readonly keepMs: number;
  /** Those with a selector that would keep a message longer, longest first. */
  readonly further: readonly Rule[];
  readonly mayRepeat: boolean;
}

/** The rules that fit some recipients. Plans share it, or there would be a verdict for each sender and recipient. */
interface Choice {
  readonly rules: readonly Rule[];
  readonly verdicts: WeakMap<Label, Verdict>;
}

interface Addressing extends Choice {
  readonly recipients: Recipients;
}

/** Applies the rules to each accepted message, inside the commit that accepts it. */
export class Intake implements Acceptance {
  private readonly broker: Broker;
  private revision = -1;
  private rules: readonly Rule[] = [];
  private readonly choices = new Map<string, Choice>();
  private addressings = new WeakMap<Plan, Addressing>();

  constructor(broker: Broker) {
    this.broker = broker;
  }

  accepted(label: Label, counter: number, to: string, content: Content, plan: Plan, isMoved: boolean): void {
    if (this.revision !== this.broker.revision) this.compile();
    if (this.rules.length === 0) return;
    const addressing = this.addressings.get(plan) ?? this.address(plan);
    const verdict = addressing.verdicts.get(label) ?? this.judge(addressing, label);
    let head: Head | undefined;
    const selected = verdict.further.find(({ selector }) => {
      // A message too large to be judged is kept rather than lost.
      if ((selector as Selector).work(content.bodyAt) > SELECTOR_WORK_MAX) return true;
      head ??= readHead(content, { label, counter, to });
      return (selector as Selector).matches(head, 0);
    });
    const keepMs = selected?.keep ?? verdict.keepMs;
    if (keepMs === 0) return;
    const pin = new Pin(label, counter, addressing.recipients, keepMs);
    pin.mayRepeat = verdict.mayRepeat || isMoved;
    this.broker.store.committer.pin(pin, content);
  }

  keep({ label, counter, to }: Copy, content: Content, keepMs: number): void {
    const { directory, store } = this.broker;
    const pin = new Pin(label, counter, Recipients.of([to, directory.localNames.get(to)?.address ?? to]), keepMs);
    pin.mayRepeat = true;
    store.committer.pin(pin, content);
  }

  private compile(): void {
    const { directory, revision } = this.broker;
    this.revision = revision;
    this.addressings = new WeakMap();
    this.choices.clear();
    this.rules = [...directory.entries.archive.values()]
      .map((rule) => ({ ...rule, selector: parseSelector(rule.selector ?? '') }))
      .sort((left, right) => right.keep - left.keep);
  }

  private address(plan: Plan): Addressing {
    const { localNames } = this.broker.directory;
    const named = plan.sections.flatMap(({ via, recipients }) =>
      [via ?? [], recipients.map(({ text }) => text)].flat(),
    );
    const reached = [...plan.copies, ...plan.topics, ...plan.failures].flatMap(({ via, to }) =>
      [via ?? [], localNames.has(to) ? to : namesIn(to)].flat(),
    );
    const queues = [...plan.copies.map(({ queue }) => queue.name), ...plan.topics.map(({ topic }) => topic)];
    const locals = queues.flatMap((name) =>
      localNames.has(name) ? [name, localNames.get(name)?.address ?? name] : [],
    );
    const recipients = Recipients.of([...named, ...reached, ...locals]);
    const branches = new Set(recipients.keys.flatMap(branchesOf));
    const fits = this.rules.map(({ to }) => Number(to === undefined || branches.has(addressKey(to))));
    const name = fits.join('');
    const choice = this.choices.get(name) ?? {
      rules: this.rules.filter((_, place) => fits[place]),
      verdicts: new WeakMap(),
    };
    if (this.choices.size >= CHOICES_MAX) this.choices.clear();
    this.choices.set(name, choice);
    const addressing = { ...choice, recipients };
    this.addressings.set(plan, addressing);
    return addressing;
  }

  private judge(addressing: Addressing, label: Label): Verdict {
    const { from, type, via, path, split, replay } = label.fields;
    const isOwnReplay = replay !== undefined && path.length === 1;
    const rules = addressing.rules.filter(
      (rule) => !isOwnReplay && (rule.from === undefined || isUnder(from, rule.from)) && (rule.type ?? type) === type,
    );
    const keepMs = rules.find(({ selector }) => !selector)?.keep ?? 0;
    // Only what was re-addressed, took several ways or has come back can have been here before.
    const mayRepeat = via !== undefined || (path.length > 1 && (split || new Set(path).size < path.length));
    const verdict = { keepMs, further: rules.filter(({ keep }) => keep > keepMs), mayRepeat };
    addressing.verdicts.set(label, verdict);
    return verdict;
  }
}
