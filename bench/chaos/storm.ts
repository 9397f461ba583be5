import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { interruption } from '../processes.ts';
import { Dice } from './dice.ts';
import { FAULTS, type Fault } from './faults.ts';
import type { Site } from './site.ts';
import type { Tree } from './tree.ts';
import { pause, until } from './waiting.ts';

export interface Plan {
  readonly seed: string;
  readonly faults: number;
  readonly messages: number;
}

interface Blow {
  readonly index: number;
  readonly fault: Fault;
  readonly site: Site;
}

/** Strikes a tree with the faults that a seed gives, spread evenly over the messages. */
export class Storm {
  /** For each kind of fault, the seconds from each strike until the node confirmed messages again. */
  readonly seconds = new Map<string, number[]>(FAULTS.map(({ name }) => [name, []]));
  struck = 0;
  private readonly tree: Tree;
  private readonly plan: Plan;

  constructor(tree: Tree, plan: Plan) {
    this.tree = tree;
    this.plan = plan;
  }

  async run(): Promise<void> {
    const blows = this.choose();
    const series = this.tree.sites.flatMap((site) =>
      ['node', 'network'].map((layer) => blows.filter((blow) => blow.site === site && blow.fault.layer === layer)),
    );
    // A failure ends the other series too, and each must have undone its fault before the tree is stopped.
    await Promise.all(series.map((each) => this.deal(each).catch((error: unknown) => interruption.abort(error))));
    interruption.signal.throwIfAborted();
    await this.sent(this.plan.messages);
  }

  /** Every kind comes once before chance decides, so that a short run has them all. */
  private choose(): Blow[] {
    const dice = new Dice(`${this.plan.seed} faults`);
    const [first, weighted] = [dice.shuffle(FAULTS), FAULTS.flatMap((fault) => Array<Fault>(fault.weight).fill(fault))];
    const loads = new Map<string, number>();
    return Array.from({ length: this.plan.faults }, (_, index) => {
      const fault = first[index] ?? dice.pick(weighted);
      const fits = ({ members, linkRelays }: Site): boolean =>
        !fault.needs || (fault.needs === 'pair' ? members.length > 1 : linkRelays.length > 0);
      const loadOf = ({ name }: Site): number => loads.get(name + fault.layer) ?? 0;
      // The less burdened of two, since the run lasts as long as its longest series.
      const [one, other = one] = dice.shuffle(this.tree.sites.filter(fits)) as [Site, Site?];
      const site = loadOf(other) < loadOf(one) ? other : one;
      loads.set(site.name + fault.layer, loadOf(site) + 1);
      return { index, fault, site };
    });
  }

  private async deal(blows: readonly Blow[]): Promise<void> {
    for (const { index, fault, site } of blows) {
      const dice = new Dice(`${this.plan.seed} fault ${index}`);
      const serves = (): Promise<void> => this.tree.serves(site);
      await this.sent((this.plan.messages * index) / this.plan.faults);
      await serves();
      await pause(dice.below(1000));
      const started = performance.now();
      this.note(`${index} begins: ${fault.name} at ${site.name}`);
      await fault.strike({ site, dice, serves });
      await serves();
      this.note(`${index} is over`);
      this.seconds.get(fault.name)?.push((performance.now() - started) / 1000);
      this.struck++;
    }
  }

  private sent(messages: number): Promise<void> {
    const confirmed = (): number => this.tree.confirmations;
    return until(`${Math.round(messages)} messages are confirmed`, () => confirmed() >= messages, confirmed);
  }

  private note(text: string): void {
    appendFileSync(join(this.tree.directory, 'faults.log'), `${new Date().toISOString()} ${text}\n`);
  }
}
