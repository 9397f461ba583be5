import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './kit/processes.ts';
import { anchorsOf, PAGES, proseOf } from './manual/pages.ts';

const ALL = [...PAGES, 'CHANGELOG.md', 'bench/README.md', 'bench/flows/README.md'];

function linksOf(page) {
  const targets = [...proseOf(page).matchAll(/`[^`\n]*`|\]\(([^)\s]+)\)/g)].map(([, target]) => target);
  return targets
    .filter((target) => target && !/^\w+:/.test(target))
    .map((target) => {
      const [path, anchor] = decodeURI(target).split('#');
      return { target, file: path ? join(dirname(page), path) : page, anchor };
    });
}

test('every relative link leads to a file, and to its heading', () => {
  const isSound = ({ file, anchor }) => existsSync(join(ROOT, file)) && (!anchor || anchorsOf(file).includes(anchor));
  const links = ALL.flatMap((page) => linksOf(page).map((link) => ({ page, ...link })));
  expect(links.filter(({ anchor }) => anchor).length).toBeGreaterThan(100);
  expect(links.filter((link) => !isSound(link)).map(({ page, target }) => `${page}: ${target}`)).toEqual([]);
});

test('every page can be reached from the README', () => {
  const reached = new Set(['README.md']);
  for (const page of reached) for (const { file } of linksOf(page)) if (PAGES.includes(file)) reached.add(file);
  expect(PAGES.filter((page) => !reached.has(page))).toEqual([]);
});
