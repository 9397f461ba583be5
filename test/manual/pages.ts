import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../kit/processes.ts';

const FENCE = /^( *)```(\w*)\n(.*?)^\1```$/gms;

const pagesIn = (folder, pattern) =>
  readdirSync(join(ROOT, folder))
    .filter((name) => pattern.test(name))
    .map((name) => join(folder, name));

export const PAGES = [...pagesIn('.', /^README.*\.md$/), ...pagesIn('docs', /\.md$/)];

export const read = (page) => readFileSync(join(ROOT, page), 'utf8');

export const proseOf = (page) => read(page).replace(FENCE, '');

function parseBlocks(page) {
  const source = read(page);
  return [...source.matchAll(FENCE)].map(({ index, 1: indent, 2: stated, 3: content }) => {
    const text = content.replace(new RegExp(`^${indent}`, 'gm'), '');
    const language = stated || (text.startsWith('$ ') ? 'console' : text.startsWith('aos2 ') ? 'sh' : 'text');
    return { page, language, text, place: `${page}:${source.slice(0, index).split('\n').length}` };
  });
}

export const BLOCKS = PAGES.flatMap(parseBlocks);

export const blocksOf = (page) => BLOCKS.filter((block) => block.page === page);

/** The one block of a page that holds `mark`. */
export function blockWith(page, mark) {
  const found = blocksOf(page).filter(({ text }) => text.includes(mark));
  if (found.length !== 1) throw new Error(`${found.length} blocks of ${page} hold "${mark}", and one should`);
  return found[0];
}

/** The name under which a reader is to save a block, which its first line gives. */
export const fileNameOf = ({ text }) => /^(?:#|\/\/) ([\w-]+\.\w+)\n/.exec(text)?.[1];

/** As GitHub makes them of the headings. */
export function anchorsOf(page) {
  const anchors = [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .replace(/\]\(.*?\)/g, '')
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
  return anchors.map((anchor, index) => {
    const earlier = anchors.slice(0, index).filter((other) => other === anchor).length;
    return earlier ? `${anchor}-${earlier}` : anchor;
  });
}
