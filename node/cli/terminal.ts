import { oneLine } from '../notation/index.ts';

const PROGRESS_EVERY_MS = 2000;

/** As `oneLine`, keeping line breaks and tabs. */
export function printable(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(/[^\n\t]+/g, oneLine);
}

export function table(rows: readonly (readonly (string | number)[])[]): string {
  const cells = rows.map((row) => row.map((cell) => oneLine(String(cell))));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  const lines = cells.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  '));
  return lines.map((line) => line.trimEnd()).join('\n');
}

export function shellWord(text: string): string {
  return /^[\w./:@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function plural(count: number, one: string, many: string = `${one}s`): string {
  return `${count} ${count === 1 ? one : many}`;
}

export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

/** JSON leaves some control characters as they are. Spelled out, they still mean the same. */
export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

/** For a file's content, which must be whole: a full disk is an error. On a terminal, text stays text. */
export function write(content: string | Buffer): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.write(process.stdout.isTTY ? printable(String(content)) : content, (error) =>
      error && (error as NodeJS.ErrnoException).code !== 'EPIPE'
        ? reject(new Error(`Cannot write the output: ${error.message}`))
        : resolve(),
    );
  });
}

/** For errors, and for remarks beside a command's output. */
export function remark(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

/** On standard error: one line that a terminal rewrites, or elsewhere a line now and then. */
export class ProgressLine {
  private last = '';
  private shownAtMs = performance.now();

  show(text: string): void {
    const { isTTY, columns } = process.stderr;
    if (text === this.last || (!isTTY && performance.now() - this.shownAtMs < PROGRESS_EVERY_MS)) return;
    process.stderr.write(isTTY ? `\r${oneLine(text).slice(0, (columns || 80) - 1)}\x1b[K` : `${oneLine(text)}\n`);
    [this.last, this.shownAtMs] = [text, performance.now()];
  }

  end(): void {
    if (this.last && process.stderr.isTTY) process.stderr.write('\r\x1b[K');
  }
}
