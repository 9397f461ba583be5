import { Button, CopyButton, Group, Stack } from '@mantine/core';
import type { ReactElement, ReactNode } from 'react';
import classes from './directory.module.css';
import { words } from './words.ts';

/** Hexadecimal needs no escaping in YAML, a URL or a shell. */
export function randomText(): string {
  return [...crypto.getRandomValues(new Uint8Array(12))].map((byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** A browser has a clipboard only under TLS or on loopback. */
export function Copy({ text }: { text: string }): ReactNode {
  return (
    navigator.clipboard && (
      <CopyButton value={text}>
        {({ copied, copy }) => (
          <Button variant="default" onClick={copy}>
            {copied ? words.copied : words.copy}
          </Button>
        )}
      </CopyButton>
    )
  );
}

export function Copyable({
  label,
  text,
  children,
}: {
  label: string;
  text: string;
  children?: ReactNode;
}): ReactElement {
  return (
    <Stack gap="xs">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <section className={classes.code} tabIndex={0} aria-label={label}>
        {text}
      </section>
      <Group gap="xs">
        <Copy text={text} />
        {children}
      </Group>
    </Stack>
  );
}
