import type { ReactElement, ReactNode } from 'react';
import { To } from '../shell/index.ts';
import type { Tone } from '../ui/index.ts';
import { useReach } from './outcome.tsx';
import classes from './way.module.css';

/** A node on a message's way. */
export interface Stop {
  readonly node: string;
  readonly cameFrom?: string;
  readonly tone: Tone;
  /** The node has not been heard. */
  readonly isGap?: boolean;
  readonly note?: ReactNode;
  readonly content: ReactNode;
}

interface Fork {
  readonly stop: Stop;
  readonly key: number;
  readonly next: Fork[];
}

/** A way may pass a node twice, so a stop follows the latest one of the name that it came from. */
function forksOf(stops: readonly Stop[]): Fork[] {
  const firsts: Fork[] = [];
  const latest = new Map<string | undefined, Fork>();
  for (const [key, stop] of stops.entries()) {
    const fork = { stop, key, next: [] };
    (latest.get(stop.cameFrom?.toUpperCase())?.next ?? firsts).push(fork);
    latest.set(stop.node.toUpperCase(), fork);
  }
  return firsts;
}

/** From top to bottom. It steps to the right only where it branches. */
export function Way({ stops }: { stops: readonly Stop[] }): ReactElement {
  return (
    <div>
      {forksOf(stops).map((fork) => (
        <Line key={fork.key} first={fork} />
      ))}
    </div>
  );
}

function Line({ first }: { first: Fork }): ReactElement {
  const reaches = useReach();
  const line = [first];
  for (let { next } = first; next.length === 1 && next[0]; next = next[0].next) line.push(next[0]);
  return (
    <ol className={classes.line}>
      {line.map(({ key, next, stop: { node, tone, isGap, note, content } }) => (
        <li key={key} data-stop={node}>
          <div
            className={classes.stop}
            data-tone={tone}
            data-gap={isGap || undefined}
            data-last={next.length === 0 || undefined}
          >
            <div className={classes.head}>
              <b>
                {reaches(node) && !isGap ? (
                  <To path="/node" query={{ node }} c="inherit">
                    {node}
                  </To>
                ) : (
                  node
                )}
              </b>
              <span className={classes.aside}>{note}</span>
            </div>
            {content}
          </div>
          {next.length > 1 && (
            <ul className={classes.branches}>
              {next.map((fork) => (
                <li key={fork.key}>
                  <Line first={fork} />
                </li>
              ))}
            </ul>
          )}
        </li>
      ))}
    </ol>
  );
}

/** One thing that happens at a stop. */
export function Row({
  badge,
  aside,
  children,
}: {
  badge: ReactNode;
  aside?: ReactNode;
  children: ReactNode;
}): ReactElement {
  return (
    <div className={classes.row}>
      {badge}
      <span>{children}</span>
      <span className={classes.aside}>{aside}</span>
    </div>
  );
}
