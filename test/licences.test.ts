import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const FREE = [
  'MIT',
  'ISC',
  'Apache-2.0',
  'BSD-2-Clause',
  'BSD-3-Clause',
  '0BSD',
  'BlueOak-1.0.0',
  'MPL-2.0',
  'Unlicense',
];

test('every npm package may be used under a free licence', () => {
  const { packages } = JSON.parse(readFileSync(new URL('../package-lock.json', import.meta.url), 'utf8'));
  const isFree = (license = '') => license.split(/ OR |[()]/).some((choice) => FREE.includes(choice));
  const entries = Object.entries(packages);
  expect(entries.length).toBeGreaterThan(100);
  expect(entries.filter(([, { license }]) => !isFree(license)).map(([name]) => name)).toEqual([]);
});
