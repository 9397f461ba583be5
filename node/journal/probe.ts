import { z } from 'zod';
import {
  type Broker,
  barOf,
  labelOfCopy,
  loopOf,
  type Passage,
  type Plan,
  type PlannedCopy,
  type PlanStep,
  type Queue,
  Relay,
} from '../broker/index.ts';
import { addressKey, attempt, type Content, type Label, Refusal } from '../message/index.ts';
import { listOf, recipientsOf } from './copies.ts';
import { type Probe, type ProbeEnd, type ProbeHop, type ProbeLink, type ProbeStep, probeHop } from './probe-shapes.ts';
import { packed, textSample, unpacked } from './sample.ts';
import { foremost, rankOf, shareOf, stateOf, sum, tally, timeoutMs } from './shapes.ts';
import { isInside, type Sight } from './sight.ts';
import { ANSWER_MS_MAX, type Asker, nodeName, type Tree } from './tree.ts';
import { hindranceOf } from './waiting.ts';

/** Groups may send a probe to and fro, so the visits of nodes are bounded, and shared out at each fork. */
const VISITS_MAX = 10_000;
const RETURN_MS = 200;

const question = z.object({
  label: z.string(),
  to: z.string(),
  sample: z.base64().optional(),
  /** The groups that it has opened on its way. */
  groups: z.array(z.string()),
  visits: z.int().min(1).max(VISITS_MAX),
  timeoutMs,
});
type Question = z.output<typeof question>;
type Start = Passage & { readonly to: string; readonly content: Content | undefined };
type Allowance = Pick<Question, 'groups' | 'visits' | 'timeoutMs'>;

const answer = z.union([z.object({ hops: z.array(probeHop), tookMs: z.number() }), z.literal('closed')]);

export interface ProbeRequest {
  readonly to: string;
  readonly from?: string | undefined;
  /** Without a body, a probe ends at the first flow. */
  readonly text?: string | undefined;
  readonly type?: string | undefined;
}

/** Finds what would become of a message from a subscriber of this node, or from the node. Nothing is stored. */
export async function probe(tree: Tree, request: ProbeRequest, branches: Sight['branches']): Promise<Probe> {
  const { to, from, text, type } = request;
  const { broker } = tree;
  const { text: node } = broker.directory.node;
  const producer = from === undefined ? undefined : broker.loginAs(from)?.producer();
  if (from !== undefined && !producer) {
    throw new Refusal('unknown-address', `${from} is no subscriber of ${node}; start the probe at its own node`);
  }
  const passage = producer?.passage() ?? broker.router.ownPassage();
  const start = {
    ...passage,
    label: passage.label.with({ type }),
    to,
    content: text === undefined ? undefined : textSample(text),
  };
  const visit = new Visit(tree, start, { groups: [], visits: VISITS_MAX, timeoutMs: ANSWER_MS_MAX });
  const allowed = attempt(() => producer?.plan(to));
  const refusal =
    allowed instanceof Refusal ? allowed.message : visit.plan.failures.find((each) => each.isNamed)?.reason;
  const isForbidden = allowed instanceof Refusal && !visit.plan.failures.some(({ reason }) => reason === refusal);
  if (producer)
    visit.steps.unshift({ address: to, rule: 'right', text: isForbidden ? allowed.message : `${from} may send there` });
  const all = refusal === undefined ? await visit.run() : [visit.stopped('refused', refusal)];
  const named = new Set(to.split(',').map((name) => addressKey(name.trim())));
  const hops = isInside(branches, node) ? all : all.map((hop) => within(hop, branches, named));
  const counts = sum(hops);
  const complete = !counts.unknown && hops.every(({ links }) => links.every(({ gap }) => gap === undefined));
  return { to, from: passage.label.fields.from, state: refusal ? 'refused' : stateOf(counts), complete, counts, hops };
}

/** A probe is judged as a message over that link would be, so a child can probe only in the name of its own branch. */
export async function answerProbe(tree: Tree, json: unknown, asker: Asker): Promise<z.output<typeof answer>> {
  const started = performance.now();
  const { label, to, sample, ...allowance } = question.parse(json);
  const branches = asker.role === 'parent' ? tree.openToParent : undefined;
  if (branches?.length === 0) return 'closed';
  const { refusal, ...passage } = new Relay(tree.broker, asker.key, asker.role === 'child').passage(label, to);
  const visit = new Visit(
    tree,
    { ...passage, to, content: sample === undefined ? undefined : unpacked(sample) },
    allowance,
  );
  if (refusal !== undefined) visit.steps.length = 0;
  const hops = refusal === undefined ? await visit.run() : [visit.stopped('dead', refusal)];
  return { hops: branches ? hops.map((hop) => within(hop, branches)) : hops, tookMs: performance.now() - started };
}

/** A probe at one node. */
class Visit {
  readonly steps: ProbeStep[] = [];
  readonly plan: Plan;
  private readonly tree: Tree;
  private readonly label: Label;
  private readonly to: string;
  private readonly content: Content | undefined;
  private readonly allowance: Allowance;
  private readonly started = performance.now();

  /** Throws a refusal if the list holds a bad address. */
  constructor(tree: Tree, { label, outlook, to, content }: Start, allowance: Allowance) {
    const { broker } = tree;
    this.tree = tree;
    this.label = label;
    this.to = to;
    this.content = content;
    this.allowance = allowance;
    const watch = (step: PlanStep): void => void this.steps.push(describe(broker, step));
    this.plan = broker.router.planAfresh(
      to,
      broker.router.outlookFor(outlook, { label, counter: 0, to }, content),
      new Set(allowance.groups),
      watch,
    );
  }

  stopped(state: 'refused' | 'dead', detail: string): ProbeHop {
    return trimmed(this.hopOf([{ ...listOf(recipientsOf(this.to, 'link')), state, detail }], []), shareOf(1));
  }

  async run(): Promise<ProbeHop[]> {
    const { tree, plan } = this;
    const ends: ProbeEnd[] = plan.failures.map(({ to, via, reason }) => ({
      to: [to],
      via,
      state: 'dead',
      detail: reason,
    }));
    for (const { topic, to, via } of plan.topics) {
      const count = tree.broker.topics.count(topic);
      const detail =
        count > 0 ? `to those of its ${count} subscriptions that select it` : 'the topic has no subscription';
      ends.push({ to: [to], via, state: count > 0 ? 'delivered' : 'dead', detail });
    }
    const onward: PlannedCopy[] = [];
    const inFlows: PlannedCopy[] = [];
    for (const copy of plan.copies) {
      const { to, via, queue } = copy;
      const loop = loopOf(copy, this.label) ?? barOf(copy, this.label);
      const named = { ...listOf(recipientsOf(to, queue.kind)), via };
      if (loop !== undefined) ends.push({ ...named, state: 'dead', detail: loop });
      else if (!queue.isLastHop) onward.push(copy);
      else {
        const wait = hindranceOf(tree, queue.standIn ?? queue) ?? fullnessOf(tree, queue);
        if (queue.kind === 'flow' && this.content && !wait) {
          inFlows.push(copy);
          continue;
        }
        const isBridged =
          queue.kind === 'link' || queue.leadsOut || (queue.kind === 'subscriber' && tree.link(queue.name));
        ends.push({
          ...named,
          queue: queue.name,
          state: wait ? 'waiting' : isBridged ? 'handed-over' : 'delivered',
          ...wait,
        });
      }
    }
    const visits = Math.floor((this.allowance.visits - 1) / (onward.length + inFlows.length));
    const crossing = Promise.all(onward.map((copy) => this.cross(copy, visits)));
    const further: ProbeHop[] = [];
    for (const copy of inFlows) further.push(...(await this.passFlow(copy, visits, ends)));
    const crossings = await crossing;
    const own = this.hopOf(
      ends,
      crossings.map(({ link }) => link),
    );
    const hops = [own, ...further, ...crossings.flatMap((crossing) => crossing.hops)];
    return hops.map((hop) => trimmed(hop, shareOf(hops.length)));
  }

  /** Runs the sample through a flow, and follows each output as a probe of its own. Adds to `ends` what goes no further. */
  private async passFlow(copy: PlannedCopy, visits: number, ends: ProbeEnd[]): Promise<ProbeHop[]> {
    const { tree } = this;
    const { queue, to, via } = copy;
    const end = (state: ProbeEnd['state'], detail: string): void =>
      void ends.push({ to: [to], via, queue: queue.name, state, detail });
    const msLeft = (): number => Math.floor(this.allowance.timeoutMs - (performance.now() - this.started));
    const hops: ProbeHop[] = [];
    try {
      const entry = { label: labelOfCopy(copy, this.label), counter: 0, to };
      const { steps, outputs, drops, failure } = await tree.rehearse(queue.name, entry, this.content as Content);
      for (const text of steps) this.steps.push({ address: queue.name, rule: 'flow', text });
      for (const reason of drops) end('dead', `dropped at ${reason}`);
      if (failure && outputs.length === 0) end('dead', failure.reason);
      const share = Math.floor(visits / outputs.length);
      for (const output of outputs) {
        if (share === 0 || msLeft() <= RETURN_MS) throw new Error('the probe has reached its bound');
        hops.push(...(await new Visit(tree, output, { groups: [], visits: share, timeoutMs: msLeft() }).run()));
      }
    } catch (error) {
      end('unknown', (error as Error).message);
    }
    return hops;
  }

  private hopOf(ends: ProbeEnd[], links: ProbeLink[]): ProbeHop {
    const counts = tally([
      ...ends.map(({ state }) => (state === 'refused' ? undefined : state)),
      ...links.map(({ reason, gap }) => (reason ? 'waiting' : gap === undefined ? undefined : 'unknown')),
    ]);
    const { path } = this.label.fields;
    return { node: path.at(-1) as string, cameFrom: path.at(-2), steps: this.steps, ends, links, counts };
  }

  private async cross(copy: PlannedCopy, visits: number): Promise<{ link: ProbeLink; hops: ProbeHop[] }> {
    const { tree, allowance } = this;
    const { queue, to } = copy;
    const link: ProbeLink = {
      node: nodeName(tree.broker, queue.name),
      state: tree.link(queue.name)?.state ?? 'down',
      waiting: queue.stored.messages,
      ...listOf(recipientsOf(to, 'link')),
      ...(hindranceOf(tree, queue) ?? fullnessOf(tree, queue)),
    };
    const gapOf = (gap: string): { link: ProbeLink; hops: ProbeHop[] } => ({ link: { ...link, gap }, hops: [] });
    const timeoutMs = allowance.timeoutMs - RETURN_MS;
    if (visits === 0 || timeoutMs <= 0) return gapOf('the probe has reached its bound');
    const groups = [...allowance.groups, ...this.plan.groups];
    const asked: Question = {
      label: labelOfCopy(copy, this.label).json,
      to,
      sample: this.content && packed(this.content),
      groups,
      visits,
      timeoutMs,
    };
    const started = performance.now();
    try {
      const { data } = answer.safeParse(await tree.ask(queue.name, 'probe', asked, timeoutMs));
      if (data === 'closed') return gapOf('parent.roles in its config lets the nodes above see nothing');
      if (!data) return gapOf('its answer cannot be read');
      const roundTripMs = Number(Math.max(performance.now() - started - data.tookMs, 0).toFixed(1));
      return { link: { ...link, roundTripMs }, hops: data.hops };
    } catch (error) {
      return gapOf((error as Error).message);
    }
  }
}

function describe(broker: Broker, { address, rule, target }: PlanStep): ProbeStep {
  const texts: Record<PlanStep['rule'], () => string> = {
    link: () => `goes over the link to ${nodeName(broker, target)}`,
    queue: () => `goes to the queue ${target}`,
    topic: () => `is published on the topic ${target}`,
    alias: () => `stands for ${target}`,
    redirect: () => `is redirected to ${target}`,
    group: () => `has ${broker.directory.entries.groups.get(target)?.members.length} members`,
    broadcast: () => `goes to every subscriber below ${target}`,
    flow: () => `goes through the flow ${target}: ${stepsOf(broker, target)}`,
    state: () => `has the state ${target}`,
  };
  return {
    address,
    rule: rule === 'link' || rule === 'queue' || rule === 'topic' ? 'route' : rule,
    text: texts[rule](),
  };
}

function stepsOf({ directory }: Broker, flow: string): string {
  const steps = directory.entries.flows.get(flow)?.steps ?? [];
  return steps
    .map((step, index) => `${index + 1} (${typeof step === 'string' ? step : Object.keys(step)[0]})`)
    .join(', ');
}

function fullnessOf({ broker }: Tree, queue: Queue): Pick<ProbeEnd, 'reason' | 'detail'> | undefined {
  return broker.capacity.isFull(queue) ? { reason: 'throttled', detail: 'the queue is full' } : undefined;
}

function trimmed(hop: ProbeHop, most: number): ProbeHop {
  const steps = foremost(hop.steps, most, ({ rule }) => (rule === 'route' ? 1 : 0));
  const ends = foremost(hop.ends, most, rankOf);
  return {
    ...hop,
    steps,
    moreSteps: (hop.moreSteps ?? 0) + hop.steps.length - steps.length || undefined,
    ends,
    moreEnds: (hop.moreEnds ?? 0) + hop.ends.length - ends.length || undefined,
  };
}

/**
 * For a parent or an auditor that may look into some branches only. It still learns how the probe ends, and the way of
 * the addresses that it has `named`, but not what they stand for.
 */
function within(hop: ProbeHop, branches: Sight['branches'], named: ReadonlySet<string> = new Set()): ProbeHop {
  const isOwn = (address: string): boolean => isInside(branches, address);
  const isOpen = (address: string): boolean => isOwn(address) || named.has(addressKey(address));
  return {
    ...hop,
    steps: hop.steps.filter(({ address, rule }) => (rule === 'right' || rule === 'route' ? isOpen : isOwn)(address)),
    ends: hop.ends.filter(({ to }) => to.every(isOpen)),
    links: hop.links.map((link) => ({ ...link, to: link.to.filter(isOpen) })),
  };
}
