import type { Broker } from '../broker/index.ts';
import type { FlowDefinition } from '../directory/index.ts';
import type { Content, Copy } from '../message/index.ts';
import { type Ending, endingOf } from './ending.ts';
import { Message } from './message.ts';
import type { Outcome } from './step.ts';
import { runTrial } from './trial.ts';

const REHEARSALS_MAX = 8;

let running = 0;

export interface Rehearsal extends Ending {
  /** What each step has done. It quotes nothing of the message. */
  readonly steps: readonly string[];
}

/** What a flow of this node would make of a message, for a probe. Nothing waits, is stored or is sent. */
export async function rehearse(broker: Broker, key: string, entry: Copy, content: Content): Promise<Rehearsal> {
  const { flows, tables } = broker.directory.entries;
  const flow = flows.get(key) as FlowDefinition;
  if (running >= REHEARSALS_MAX) throw new Error('too many probes are in its flows; try again');
  running++;
  try {
    const { program, steps, outcome } = await runTrial(flow, new Message(entry, content), (name) => tables.get(name));
    const ending = endingOf(broker, flow, program, {
      taken: { delivery: { entry }, content },
      whole: content,
      outcome,
    });
    return { ...ending, steps: steps.map(({ title, made }) => `step ${title}: ${summarise(made)}`) };
  } finally {
    running--;
  }
}

function summarise(made: Outcome): string {
  const words = { next: 'goes on', drop: 'dropped', fault: 'fails' };
  const counts = new Map<string, number>();
  for (const result of made) {
    const text = result.kind === 'send' ? 'sent on' : words[result.kind];
    counts.set(text, (counts.get(text) ?? 0) + 1);
  }
  return [...counts].map(([text, count]) => (made.length > 1 ? `${count} ${text}` : text)).join(', ');
}
