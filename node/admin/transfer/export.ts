import { BYTE_ORDER_MARK, COLUMNS, csvRow, inSlices } from '../../config/csv/index.ts';
import type { Change, Entries } from '../../directory/index.ts';
import { Authority } from '../authority.ts';
import { DOCUMENTED, type Document, type Documented, toDocument } from '../documents.ts';
import type { ApiRequest } from '../route.ts';

const EXPORTED = COLUMNS.filter(({ name }) => name !== 'passwordHash');

/** JSON, written entry by entry so that deliveries go on meanwhile. */
export async function exportDirectory(request: ApiRequest, withConfig: boolean): Promise<string> {
  const node = JSON.stringify(request.broker.directory.node.text);
  const lists = DOCUMENTED.map(async (name) => {
    const texts: string[] = [];
    await inSlices(await documentsOf(request, name, withConfig), (document) => texts.push(JSON.stringify(document)));
    return `"${name}":[${texts.join()}]`;
  });
  return `{"node":${node},${(await Promise.all(lists)).join()}}`;
}

/** The column of passwords is there to be filled in. */
export async function toCsv(subscribers: readonly Document[], delimiter: string): Promise<string> {
  const titles = EXPORTED.map(({ name }) => name);
  let text = BYTE_ORDER_MARK + csvRow(titles, delimiter);
  await inSlices(subscribers, (document) => {
    const cells = EXPORTED.map(({ name, section, write }) => {
      const value = (section ? (document[section] as Document | undefined) : document)?.[name];
      return value === undefined ? '' : write(value);
    });
    text += csvRow(cells, delimiter);
  });
  return text;
}

/** As they are at the call, in the order of their keys, so that two exports can be compared. */
export async function documentsOf(
  request: ApiRequest,
  collection: Documented,
  withConfig: boolean,
): Promise<Document[]> {
  const { directory, registry } = request.broker;
  const authority = Authority.of(request);
  const entries = new Map<string, Entries[Documented]>(directory.entries[collection]);
  const documents: Document[] = [];
  await inSlices([...entries.keys()].sort(), (key) => {
    const entry = entries.get(key) as Entries[Documented];
    const isWanted = withConfig || !registry.isFromConfig(collection, key);
    if (isWanted && authority.sees({ collection, key, entry } as Change)) documents.push(toDocument(collection, entry));
  });
  return documents;
}
