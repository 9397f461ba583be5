import { Notification } from '@mantine/core';
import { type ReactElement, useEffect, useState } from 'react';
import { TONE_COLORS, type Tone } from './states.tsx';
import { t } from './texts.ts';
import classes from './ui.module.css';

const SHOWN_MS = 5000;
const SHOWN_MAX = 4;

interface Notice {
  id: number;
  text: string;
  tone: Tone;
}

let show: ((notice: Notice) => void) | undefined;
let count = 0;

/** Says that something is done. Anything but good news stays until it is closed. */
export function notify(text: string, tone: Tone = 'good'): void {
  show?.({ id: count++, text, tone });
}

export function Notices(): ReactElement {
  const [notices, setNotices] = useState<Notice[]>([]);
  const without = (id: number) => (all: Notice[]) => all.filter((notice) => notice.id !== id);
  useEffect(() => {
    show = (notice) => {
      setNotices((all) => [...all, notice].slice(-SHOWN_MAX));
      if (notice.tone === 'good') setTimeout(() => setNotices(without(notice.id)), SHOWN_MS);
    };
  });
  return (
    <div className={classes.notices} aria-live="polite">
      {notices.map(({ id, text, tone }) => (
        <Notification
          key={id}
          role="status"
          withBorder
          color={TONE_COLORS[tone]}
          closeButtonProps={{ 'aria-label': t.close }}
          onClose={() => setNotices(without(id))}
        >
          {text}
        </Notification>
      ))}
    </div>
  );
}
