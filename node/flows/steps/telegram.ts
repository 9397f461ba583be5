import { Refusal } from '../../message/index.ts';

/** Fields are strings, as their leading zeros count. */
export interface Telegram {
  readonly code: string;
  /** The fields of the service phrase, after the code. */
  readonly service: readonly string[];
  readonly phrases: readonly (readonly string[])[];
  /** White space that is not the usual, by its place: `start`, `end`, or before the field `PHRASE.FIELD`. */
  readonly spacing?: Readonly<Record<string, string>>;
}

const KEYS = ['code', 'service', 'phrases', 'spacing'];
const CODE = /^\d{1,9}$/;
const FIELD = /^[^\s:]+$/;

/** The code is field 0 of phrase 0, and the place after a phrase's last field lies before its colon. */
function usualSpace(phrase: number, field: number, fields: number): string {
  if (field === fields) return '';
  if (field > 0) return ' ';
  return phrase > 0 ? '\n' : '';
}

function malformed(cause: string): Refusal {
  return new Refusal('malformed', `The body is not a telegram: ${cause}`);
}

export function readTelegram(text: string): Telegram {
  const start = text.length - text.trimStart().length;
  if (!text.startsWith('(:', start)) throw malformed('it must begin with (:');
  const end = text.indexOf(':)', start + 2);
  if (end < 0) throw malformed('it must end with :)');
  if (text.slice(end + 2).trim() !== '') throw malformed(`text follows the :) at position ${end + 1}`);
  const spacing: Record<string, string> = {};
  if (start > 0) spacing.start = text.slice(0, start);
  const all = text.slice(start + 2, end).split(':');
  const [[code = '', ...service] = [], ...phrases] = all.map((phrase, number) => {
    const parts = phrase.split(/(\S+)/);
    const fields = parts.filter((_, at) => at % 2 === 1);
    for (let field = 0; field <= fields.length; field++) {
      const space = parts[2 * field] as string;
      if (space !== usualSpace(number, field, fields.length)) spacing[`${number}.${field}`] = space;
    }
    return fields;
  });
  if (!CODE.test(code)) throw malformed('a message code of up to 9 digits must follow the (:');
  if (end + 2 < text.length) spacing.end = text.slice(end + 2);
  return { code, service, phrases, ...(Object.keys(spacing).length > 0 && { spacing }) };
}

function unfit(cause: string): Refusal {
  return new Refusal('malformed', `The JSON does not describe a telegram: ${cause}`);
}

function fieldsOf(value: unknown, place: string): string[] {
  if (!Array.isArray(value)) throw unfit(`${place} must be an array`);
  return value.map((field, at) => {
    if (Number.isSafeInteger(field) || (typeof field === 'string' && FIELD.test(field))) return String(field);
    throw unfit(`${place}[${at}] must be a whole number, or a string without white space and colons`);
  });
}

/** No field can end its phrase or the telegram. */
export function writeTelegram(value: unknown): string {
  const { code, service = [], phrases = [], spacing } = Object(value) as Record<string, unknown>;
  if (!['string', 'number'].includes(typeof code) || !CODE.test(String(code)))
    throw unfit('code must be 1 to 9 digits');
  const unknown = Object.keys(value as object).find((key) => !KEYS.includes(key));
  if (unknown !== undefined) throw unfit(`${unknown} is not one of ${KEYS.join(', ')}`);
  if (!Array.isArray(phrases)) throw unfit('phrases must be an array');
  const space = (place: string, usual: string): string => {
    const stated: unknown = Object(spacing)[place] ?? usual;
    if (typeof stated === 'string' && stated.trim() === '' && (stated !== '' || usual !== ' ')) return stated;
    throw unfit(`spacing ${place} must be white space`);
  };
  const all = [
    [String(code), ...fieldsOf(service, 'service')],
    ...phrases.map((phrase, at) => fieldsOf(phrase, `phrases[${at}]`)),
  ];
  const written = all.map((fields, number) => {
    const spaced = (field: string, at: number): string =>
      space(`${number}.${at}`, usualSpace(number, at, fields.length)) + field;
    const phrase = [...fields, ''].map(spaced).join('');
    if (phrase.startsWith(')')) throw unfit(`phrases[${number - 1}] would end the telegram with its )`);
    return phrase;
  });
  return `${space('start', '')}(:${written.join(':')}:)${space('end', '')}`;
}
