import { Button } from '@mantine/core';
import { IconChevronRight, IconFolder } from '@tabler/icons-react';
import { type ReactElement, useEffect, useRef, useState } from 'react';
import { Link } from 'wouter';
import { type Schemas, usePages } from '../api/index.ts';
import { formatNumber, formatShort, plural, texts } from '../language/index.ts';
import { isUnder, useHref } from '../shell/index.ts';
import { Empty, Loaded, Status } from '../ui/index.ts';
import { hasAddress, ICONS } from './collections.ts';
import classes from './directory.module.css';
import { StateBadge } from './state.tsx';
import { words } from './words.ts';

const t = texts({
  en: {
    label: 'Addresses',
    below: (address: string) => `What lies below ${address}`,
    more: (count: string) => `Show more (${count} left)`,
    subscribers: (count: number) => plural(count, 'subscriber', 'subscribers'),
    waiting: (count: string) => `${count} waiting`,
  },
  ru: {
    label: 'Адреса',
    below: (address) => `Содержимое ветви ${address}`,
    more: (count) => `Показать ещё (осталось ${count})`,
    subscribers: (count) => plural(count, 'абонент', 'абонента', 'абонентов'),
    waiting: (count) => `${count} в очереди`,
  },
});

interface View {
  /** The picked address. */
  picked: string;
  search: string;
}

/** It reads a level when that is opened, so its cost does not grow with the directory. */
export function Tree(view: View): ReactElement {
  return (
    <nav className={classes.tree} aria-label={t.label}>
      <Level {...view} />
    </nav>
  );
}

function Level({ branch, ...view }: View & { branch?: string }): ReactElement {
  const pages = usePages('GET /api/hierarchy', { query: { branch, search: view.search } }, { keep: false });
  return (
    <Loaded query={pages}>
      {(places) => (
        <ul>
          {places.map((place) => (
            <Twig key={place.address} place={place} {...view} />
          ))}
          {places.length === 0 && !branch && (
            <li>
              <Empty>{view.search ? words.nothingFound : undefined}</Empty>
            </li>
          )}
          {pages.hasMore && (
            <li>
              <Button size="compact-sm" variant="default" m={4} onClick={pages.more}>
                {t.more(formatNumber((pages.total ?? 0) - places.length))}
              </Button>
            </li>
          )}
        </ul>
      )}
    </Loaded>
  );
}

function Twig({ place, ...view }: View & { place: Schemas['Place'] }): ReactElement {
  const { address, entry, entries, subscribers, messages, effectiveState } = place;
  const { picked, search } = view;
  const isPicked = address === picked;
  const isOnTheWay = isUnder(picked, address);
  const [isOpen, setOpen] = useState(isOnTheWay);
  const link = useRef<HTMLAnchorElement>(null);
  useEffect(() => {
    if (isOnTheWay) setOpen(true);
    if (isPicked) link.current?.scrollIntoView({ block: 'nearest' });
  }, [isOnTheWay, isPicked]);
  const Icon = entry ? ICONS[entry.collection] : IconFolder;
  const ownName = search ? address : address.split('.').at(-1);
  return (
    <li>
      <div className={classes.row}>
        {entries > 0 ? (
          <button
            type="button"
            className={classes.twisty}
            aria-expanded={isOpen}
            aria-label={t.below(address)}
            onClick={() => setOpen(!isOpen)}
          >
            <IconChevronRight size={15} />
          </button>
        ) : (
          <span className={classes.twisty} />
        )}
        <Link ref={link} href={useHref()('/directory', { address, search })} aria-current={isPicked || undefined}>
          <Icon size={16} stroke={1.6} title={entry && words.one[entry.collection]} />
          <span className={classes.name}>{entry && !hasAddress(entry.collection) ? entry.name : ownName}</span>
          <span className={classes.note}>{subscribers > 0 ? t.subscribers(subscribers) : entry?.owner}</span>
          {effectiveState !== 'active' && <StateBadge state={effectiveState} />}
          {messages > 0 && <Status tone="neutral">{t.waiting(formatShort(messages))}</Status>}
        </Link>
      </div>
      {isOpen && entries > 0 && <Level branch={address} {...view} />}
    </li>
  );
}
