import type { ReactElement } from 'react';
import { wordFor } from '../language/index.ts';
import { isUnder, useWho } from '../shell/index.ts';
import { Status, type Tone } from '../ui/index.ts';
import { t } from './texts.ts';

type Word = keyof typeof t.outcomes;

const TONES: Partial<Record<Word, Tone>> = {
  waiting: 'warning',
  unknown: 'warning',
  delivered: 'good',
  'handed-over': 'good',
  transformed: 'info',
  expired: 'bad',
  'dead-lettered': 'bad',
  dead: 'bad',
  collected: 'bad',
  purged: 'bad',
  dropped: 'bad',
  refused: 'bad',
};

export function toneOf(outcome: Word | undefined): Tone {
  return (outcome && TONES[outcome]) ?? 'neutral';
}

export function Outcome({ of }: { of: Word }): ReactElement {
  return <Status tone={toneOf(of)}>{wordFor(t.outcomes, of)}</Status>;
}

export function recipientsOf({ to, moreRecipients }: { to: string[]; moreRecipients?: number }): string {
  return to.join(', ') + (moreRecipients ? ` ${t.more(moreRecipients)}` : '');
}

/** A trace may pass nodes above and beside the one of the login, whose pages this console cannot show. */
export function useReach(): (node: string) => boolean {
  const who = useWho();
  return (node) => who.kind === 'admin' && isUnder(node, who.node);
}
