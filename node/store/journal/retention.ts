import { addressKey, type Copy, type LabelFields, namesIn } from '../../message/index.ts';
import { covers } from './conditions.ts';

/** A set of rules is the bits of one number, and the default takes a further bit. */
export const JOURNAL_RULES_MAX = 30;
const CACHED_LENGTH_MAX = 2 ** 22;

export interface JournalRule {
  /** Holds if the sender or the recipient lies there. */
  readonly branch?: string | undefined;
  readonly type?: string | undefined;
  readonly keepMs: number;
}

export interface Rule extends JournalRule {
  /** What it selects. Its tables are stored under this name, and so follow a change of its time. */
  readonly name: string;
}

/** Says how long a copy's records are kept. It goes by the envelope alone, so a put and its fate get the same rule. */
export class Retention {
  /** The default is last. */
  readonly rules: readonly Rule[];
  private readonly sets = new Map<string, readonly number[]>();
  private cachedLength = 0;

  constructor(keepMs: number, rules: readonly JournalRule[]) {
    this.rules = [...rules, { keepMs }].map(({ branch, type, keepMs }: JournalRule) => {
      const key = branch && addressKey(branch);
      return { branch: key, type, keepMs, name: JSON.stringify({ branch: key, type }) };
    });
  }

  /** The records of a rule that has been removed are kept for the default time. */
  named(name: string): Rule {
    return this.rules.find((rule) => rule.name === name) ?? (this.rules.at(-1) as Rule);
  }

  /** None for what is not kept, and for the steps of a subscriber's move, which are nobody's messages. */
  ruleOf({ label: { fields }, to }: Copy): Rule | undefined {
    const rule = this.holding(fields, to);
    return rule.keepMs === 0 || (fields.move && fields.move.subscriber === undefined) ? undefined : rule;
  }

  /** The first rule that holds. Of a copy for many recipients, the longest of theirs. */
  private holding({ from, type }: LabelFields, to: string): Rule {
    const { rules } = this;
    if (rules.length === 1) return rules[0] as Rule;
    let typed = 0;
    for (let place = 0; place < rules.length; place++) {
      const wanted = (rules[place] as Rule).type;
      if (wanted === undefined || wanted === type) typed |= 1 << place;
    }
    const sender = this.setsOf(from)[0] as number;
    let longest: Rule | undefined;
    for (const recipient of this.setsOf(to)) {
      const holding = (sender | recipient) & typed;
      const first = rules[31 - Math.clz32(holding & -holding)] as Rule;
      if (!longest || first.keepMs > longest.keepMs) longest = first;
    }
    return longest as Rule;
  }

  /** For each address in the list, the rules that its branch allows. */
  private setsOf(list: string): readonly number[] {
    let sets = this.sets.get(list);
    if (sets) return sets;
    const setOf = (name: string): number =>
      this.rules.reduce((set, { branch }, place) => (!branch || covers(branch, name) ? set | (1 << place) : set), 0);
    sets = [...new Set(namesIn(list).map(setOf))];
    this.cachedLength += list.length + 32;
    if (this.cachedLength > CACHED_LENGTH_MAX) {
      this.sets.clear();
      this.cachedLength = 0;
    }
    this.sets.set(list, sets);
    return sets;
  }
}
