const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const MAYBE_INEXACT = /\d[\d.]{15}|\d[eE][+-]?\d{3}/;
const NUMBER = /^-?(\d+)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/;

/** The same for all spellings of one magnitude. */
function magnitude(numeral: string): string {
  const [, whole = '', fraction = '', exponent = '0'] = NUMBER.exec(numeral) ?? [];
  const digits = (whole + fraction).replace(/^0+/, '');
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return end === 0 && whole ? '0' : `${digits.slice(0, end)}e${Number(exponent) - fraction.length + digits.length}`;
}

/** In decimal, as 19.99 / 0.01 is no whole number in binary. */
export function isMultiple(value: number, step: number): boolean {
  if (!Number.isFinite(value)) return false;
  const decimal = (number: number): [bigint, number] => {
    const [, whole = '', fraction = '', exponent = '0'] = NUMBER.exec(String(number)) ?? [];
    return [BigInt(whole + fraction), Number(exponent) - fraction.length];
  };
  const [digits, exponent] = decimal(value);
  const [stepDigits, stepExponent] = decimal(step);
  const scale = (power: number): bigint => 10n ** BigInt(Math.max(0, power));
  return (digits * scale(exponent - stepExponent)) % (stepDigits * scale(stepExponent - exponent)) === 0n;
}

/** Valid JSON with each number that a double would change put into quotes, and the first of them. */
export function quoteBigNumbers(text: string): { text: string; first: string } | undefined {
  if (!MAYBE_INEXACT.test(text)) return undefined;
  let first: string | undefined;
  const quoted = text.replace(TOKEN, (token) => {
    if (token[0] === '"' || magnitude(token) === magnitude(String(Number(token)))) return token;
    first ??= token;
    return `"${token}"`;
  });
  return first === undefined ? undefined : { text: quoted, first };
}
