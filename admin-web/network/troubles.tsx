import { Anchor, Paper } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { IconAlertOctagonFilled, IconAlertTriangleFilled } from '@tabler/icons-react';
import type { ReactNode } from 'react';
import { To } from '../shell/index.ts';
import type { Tone } from '../ui/index.ts';
import { inOrderOfGravity, type Trouble } from './health.ts';
import classes from './map.module.css';
import { t } from './texts.ts';

const SHOWN_AT_FIRST = 4;

/** A shape beside the colour, for those who cannot tell red from yellow. */
export function Mark({ tone }: { tone: Tone }): ReactNode {
  if (tone === 'bad') return <IconAlertOctagonFilled size={15} color="var(--bad)" className={classes.mark} />;
  return tone === 'warning' && <IconAlertTriangleFilled size={15} color="var(--warning)" className={classes.mark} />;
}

export function Troubles({ troubles }: { troubles: readonly Trouble[] }): ReactNode {
  const [isWhole, { open }] = useDisclosure();
  if (troubles.length === 0) return null;
  const shown = inOrderOfGravity(troubles).slice(0, isWhole ? undefined : SHOWN_AT_FIRST);
  return (
    <Paper component="section" aria-label={t.attention} withBorder px="md" py="xs">
      <ul className={classes.troubles}>
        {shown.map(({ tone, text, cause }, place) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: the texts change with every reading, and the focus must stay
          <li key={place}>
            <Mark tone={tone} />
            <span>
              <b>{cause.query.node}</b>{' '}
              <To {...cause} underline="hover">
                {text}
              </To>
            </span>
          </li>
        ))}
      </ul>
      {shown.length < troubles.length && (
        <Anchor component="button" size="sm" onClick={open}>
          {t.showAll(troubles.length)}
        </Anchor>
      )}
    </Paper>
  );
}
