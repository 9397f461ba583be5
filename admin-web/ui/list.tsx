import { Button, Group, Text } from '@mantine/core';
import { useVirtualizer } from '@tanstack/react-virtual';
import { type ReactElement, type ReactNode, useEffect, useRef } from 'react';
import type { Pages } from '../api/hooks.ts';
import { formatNumber } from '../language/index.ts';
import { Empty, Loaded } from './states.tsx';
import { t } from './texts.ts';
import classes from './ui.module.css';

const ROW_HEIGHT = 37;
/** Up to here every row is in the page, where the browser's search finds it. */
const WHOLE_ROWS_MAX = 60;

export interface Column<Row> {
  title: string;
  cell(row: Row): ReactNode;
  /** Columns without one share the rest. */
  width?: number | string;
  numeric?: boolean;
}

interface ListProps<Row> {
  label: string;
  columns: readonly Column<Row>[];
  rowKey(row: Row): string;
  empty?: ReactNode;
  maxHeight?: number | string;
}

/** A table that draws only the rows in sight. */
export function List<Row>(props: ListProps<Row> & { rows: readonly Row[]; onEnd?: () => void }): ReactElement {
  const { label, columns, rows, rowKey, empty, maxHeight = 'max(320px, 100dvh - 270px)', onEnd } = props;
  const frame = useRef<HTMLElement>(null);
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => frame.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: rows.length > WHOLE_ROWS_MAX ? 12 : WHOLE_ROWS_MAX,
  });
  const items = virtualizer.getVirtualItems();
  const last = items.at(-1);
  const isAtEnd = rows.length > WHOLE_ROWS_MAX && last?.index === rows.length - 1;
  useEffect(() => {
    if (isAtEnd) onEnd?.();
  }, [isAtEnd, onEnd]);
  if (rows.length === 0)
    return (
      <div className={classes.list}>
        <Empty>{empty}</Empty>
      </div>
    );
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section ref={frame} className={classes.list} style={{ maxHeight }} tabIndex={0} aria-label={label}>
      <table aria-label={label} aria-rowcount={rows.length + 1} style={{ minWidth: columns.length * 90 }}>
        <thead>
          <tr>
            {columns.map(({ title, width, numeric }) => (
              <th key={title} style={{ width }} data-numeric={numeric}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          <tr aria-hidden style={{ height: items[0]?.start ?? 0 }} />
          {items.map(({ index }) => (
            <tr
              key={rowKey(rows[index] as Row)}
              ref={virtualizer.measureElement}
              data-index={index}
              aria-rowindex={index + 2}
            >
              {columns.map(({ title, cell, numeric }) => (
                <td key={title} data-numeric={numeric}>
                  {cell(rows[index] as Row)}
                </td>
              ))}
            </tr>
          ))}
          <tr aria-hidden style={{ height: virtualizer.getTotalSize() - (last?.end ?? 0) }} />
        </tbody>
      </table>
    </section>
  );
}

/** A `List` of what `usePages` reads, with its loading, empty and error states. It reads on as it is scrolled. */
export function PagedList<Row>({ pages, ...list }: ListProps<Row> & { pages: Pages<Row> }): ReactElement {
  const { hasMore, isFetching, error, more, total } = pages;
  return (
    <Loaded query={pages}>
      {(rows) => (
        <>
          <List {...list} rows={rows} onEnd={hasMore && !isFetching && !error ? more : undefined} />
          {hasMore && (
            <Group gap="sm">
              <Button size="xs" variant="default" onClick={more}>
                {t.more}
              </Button>
              {total !== undefined && (
                <Text size="xs" c="dimmed">
                  {t.shown(formatNumber(rows.length), formatNumber(total))}
                </Text>
              )}
            </Group>
          )}
        </>
      )}
    </Loaded>
  );
}
