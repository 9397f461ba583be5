/** Spells out control characters and those that reverse the direction of writing, so that text stays text. */
export function oneLine(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** The same, keeping line breaks and tabs. */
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

/** For errors, and for remarks beside a command's output. */
export function remark(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}
