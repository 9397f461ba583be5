import { apiAs } from '../api-kit.ts';
import { TestNode } from './tree.ts';

export const DAY_MS = 86_400_000;
export const EVERYTHING = [{ keep: DAY_MS }];

/** A node's archive, as an admin sees it. */
export async function archiveOf(node, user = 'admin') {
  const api = await apiAs(node, user);
  const page = (query) => api.get(`/api/archived/messages?${new URLSearchParams(query)}`);
  /** All pages, oldest first unless the query says otherwise. */
  const search = async (query = {}) => {
    const found = [];
    for (let cursor = ''; cursor !== undefined; ) {
      const { items, next } = await page({ order: 'oldest', limit: 1000, ...query, ...(cursor && { cursor }) });
      found.push(...items);
      cursor = next;
    }
    return found;
  };
  /** The senders' own ids, by which the tests know their messages. */
  const names = async (query) => (await search(query)).map(({ messageId }) => messageId);
  const body = async (id) => (await api.ask('GET', `/api/archived/messages/${id}/body`)).bytes;
  const exported = async (query = {}) =>
    (await api.ask('GET', `/api/archived/export?${new URLSearchParams(query)}`)).bytes;
  return { ...api, page, search, names, body, exported };
}

export async function startArchive(settings = {}, name = 'N') {
  const node = await TestNode.start(name, { archive: EVERYTHING, ...settings });
  return { node, archive: await archiveOf(node), sender: await node.login('A') };
}

export const named = (name, rest = {}) => ({ message_id: name, body: `body of ${name}`, ...rest });

export const tables = (node, pattern) => node.database.count(`pg_tables WHERE tablename ~ '^${pattern}_[0-9]'`);
