/** Each reader throws an error that gives the remedy and does not quote the cell, which may be a stray password. */

const YES = /^(true|yes|y|1|\+|истина|да)$/i;
const NO = /^(false|no|n|0|ложь|нет)$/i;
const NOTHING = /^(none|[-–—]|false|no|ложь|нет)$/i;
const UNLIMITED = /^(unlimited|без ограничений|не ограничено)$/i;
const ROUNDED = /^\d([.,]\d+)?[EЕ][+-]\d{2,3}$/;
const SHEET_ERROR = /^#(#{2,}|(NAME|ИМЯ)\?|(VALUE|REF|NUM|NULL|DIV\/0|ERROR|ЗНАЧ|ССЫЛКА|ЧИСЛО|ДЕЛ\/0)!|N\/A|Н\/Д)$/;
const AS_TEXT = 'format the column as Text and type the value again';
const UNITS = new Map(
  Object.entries({
    б: 'B',
    кб: 'KB',
    мб: 'MB',
    гб: 'GB',
    тб: 'TB',
    киб: 'KiB',
    миб: 'MiB',
    гиб: 'GiB',
    тиб: 'TiB',
  }).concat(Object.entries({ мс: 'ms', с: 's', сек: 's', мин: 'm', ч: 'h', д: 'd' })),
);

/** Wherever a spreadsheet may start a cell, which depends on its locale, a formula's first sign gets an apostrophe. */
const FORMULA = /(?<=^|[;,\t\r\n])([ "]*)(?='*[=+\-@])/g;
const GUARDED = /(?<=^|[;,\t\r\n])([ "]*)'(?='*[=+\-@])/g;

/** Without it, Excel reads a file in the machine's code page. */
export const BYTE_ORDER_MARK = '\ufeff';

/** With its line break. No cell of it is a formula. */
export function csvRow(cells: readonly string[], delimiter: string = ','): string {
  const quoted = (text: string): string =>
    /[",;\t\r\n]|^\s|\s$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  return `${cells.map((cell) => quoted(cell.replace(FORMULA, "$1'"))).join(delimiter)}\r\n`;
}

export function unguardFormulas(text: string): string {
  return text.replace(GUARDED, '$1');
}

/** What was typed into a cell. People write `="007"` to keep a spreadsheet from making a number of it. */
export function typedText(cell: string): string {
  const text = cell.trim();
  if (ROUNDED.test(text)) throw new Error(`a spreadsheet has rounded it to a number with an exponent; ${AS_TEXT}`);
  if (SHEET_ERROR.test(text)) throw new Error(`a spreadsheet has replaced it with an error mark; ${AS_TEXT}`);
  return /^="([^"]*)"$/.exec(text)?.[1] ?? cell;
}

/** Padding outside quotes is gone by now. Inside them it may or may not be meant. */
export function readSecret(cell: string): string {
  if (cell === cell.trim()) return cell;
  throw new Error('it starts or ends with a space or a line break; remove that, or give a passwordHash instead');
}

export function readLine(cell: string): string {
  return cell.trim().replace(/\s+/g, (gap) => (/[\n\t]/.test(gap) ? ' ' : gap));
}

export function readFlag(cell: string): string {
  if (YES.test(cell.trim())) return 'true';
  if (NO.test(cell.trim())) return 'false';
  throw new Error('write TRUE or FALSE');
}

/** A cell with line breaks has one item a line, whatever else the lines hold. */
export function readList(cell: string): string[] {
  return itemsOf(cell, cell.includes('\n') ? '\n' : ';');
}

export function readPrefixes(cell: string): string[] {
  if (cell.includes('\n')) return itemsOf(cell, '\n');
  if (NOTHING.test(cell.trim())) return [];
  if (YES.test(cell.trim())) throw new Error('a right takes addresses; write their prefixes, * for all, or none');
  const isAddresses = (words: string[]): boolean => words.every((word) => word.includes('.'));
  return itemsOf(cell, /[;,]/).flatMap((item) => (isAddresses(item.split(/\s+/)) ? item.split(/\s+/) : item));
}

/** On one line if `read` gives the items back from that. */
export function writeList(items: readonly string[], read: (cell: string) => string[]): string {
  if (items.length === 0) return read === readPrefixes ? 'none' : '';
  const line = items.join('; ');
  const isPlain = (read === readList || !YES.test(line)) && read(line).join('\n') === items.join('\n');
  return isPlain ? line : `${items.join('\n')}\n`;
}

function itemsOf(cell: string, separator: string | RegExp): string[] {
  return cell
    .split(separator)
    .map((item) => item.trim())
    .filter(Boolean);
}

/** A count, a size or a duration, spelled as the config does. Only a file with commas has a sure decimal mark. */
export function readAmount(cell: string, delimiter: string): string {
  if (UNLIMITED.test(cell.trim())) return 'unlimited';
  const [, digits, unit = ''] =
    /^(\d[\d.,'’]*)(\p{L}*)$/u.exec(cell.replace(/(?<=\d)\s+(?=\d{3}(?!\d)|\p{L})/gu, '').trim()) ?? [];
  if (digits === undefined) return cell.trim();
  const number = plainNumber(digits.replace(/['’](?=\d{3}(?!\d))/g, ''), delimiter);
  return number.replace(/\.0+$/, '') + (UNITS.get(unit.toLowerCase()) ?? unit);
}

function plainNumber(digits: string, delimiter: string): string {
  const [, mark] = /^[1-9]\d{0,2}([.,])\d{3}$/.exec(digits) ?? [];
  if (mark && !(mark === ',' && delimiter === ',')) {
    throw new Error(`"${mark}" may group the thousands or start a fraction here; write the number without it`);
  }
  if (/^[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?$/.test(digits)) return digits.replaceAll(',', '');
  if (/^[1-9]\d{0,2}(\.\d{3})+(,\d+)?$/.test(digits)) return digits.replaceAll('.', '').replace(',', '.');
  return digits.replace(',', '.');
}
