import { hash } from 'node:crypto';
import type { Broker } from '../broker/index.ts';
import { summarize } from '../connectors/index.ts';
import {
  type Change,
  COLLECTIONS,
  dials,
  type Entries,
  keyOf,
  nameOf,
  putting,
  SECRET_KEYS,
} from '../directory/index.ts';
import { addressKey } from '../message/index.ts';
import { Authority } from './authority.ts';
import { applyChanges } from './changes.ts';
import { type Document, type Documented, isObject, masked, readDocument, toDocument } from './documents.ts';
import { ApiError } from './errors.ts';
import { type Page, pageOf } from './listing.ts';
import type { ListQuery } from './paging.ts';
import { type ApiRequest, Reply } from './route.ts';

type Entry = Entries[Documented];

const ATTEMPTS_MAX = 20;

/** Another change has come between the reading of an entry and the storing of its successor. */
class Overtaken extends Error {}

/** One collection, as one request may read and change it. */
export class EntryStore {
  private readonly request: ApiRequest;
  private readonly broker: Broker;
  private readonly collection: Documented;

  constructor(request: ApiRequest, collection: Documented) {
    this.request = request;
    this.broker = request.broker;
    this.collection = collection;
  }

  list(query: ListQuery): Page<Document> {
    const { collection } = this;
    const authority = Authority.of(this.request);
    const { entries } = this;
    const changeOf = (key: string): Change => ({ collection, key, entry: entries.get(key) }) as Change;
    const page = pageOf(this.request, query, {
      name: collection,
      all: () => entries.keys(),
      has: (key) => entries.has(key) && authority.sees(changeOf(key)),
      key: (key) => key,
      addresses: (key) => authority.addressesOf(changeOf(key)),
      texts: (key) => textsOf(key, masked(collection, entries.get(key) as Entry)),
    });
    return { ...page, items: page.items.map((key) => this.view(entries.get(key) as Entry)) };
  }

  /** Throws a 403 if the actor may not know. */
  find(name: string): Entry | undefined {
    const { collection, request } = this;
    const key = keyOf(collection, name);
    const entry = this.entries.get(key);
    if (Authority.of(request).sees({ collection, key, entry } as Change)) return entry;
    throw new ApiError(
      403,
      `The ${COLLECTIONS[collection].noun} ${name} lies outside what ${request.actor.name} looks after`,
    );
  }

  existing(name: string, entry: Entry | undefined = this.find(name)): Entry {
    if (entry) return entry;
    throw new ApiError(404, `${this.broker.directory.node.text} has no ${COLLECTIONS[this.collection].noun} ${name}`);
  }

  /** With the tag that `If-Match` takes. */
  reply(status: number, entry: Entry): Reply {
    return Reply.json(status, this.view(entry), { ETag: this.tagOf(entry) });
  }

  /** The document may leave out the `name` that the URL gives. */
  read(json: unknown, name?: string, existing?: Entry): Entry {
    const { collection, request } = this;
    const { field } = COLLECTIONS[collection];
    const named =
      name !== undefined && isObject(json)
        ? { [field]: existing ? nameOf(collection, existing) : name, ...json }
        : json;
    const result = readDocument(collection, named, existing);
    if ('problems' in result) throw ApiError.of(400, result.problems);
    const entry = result.value;
    if (name !== undefined && keyOf(collection, nameOf(collection, entry)) !== keyOf(collection, name)) {
      throw ApiError.of(400, [{ path: [field], text: `the URL names ${name}; an entry cannot be renamed` }]);
    }
    return request.actor.kind === 'subscriber' ? { ...entry, createdBy: addressKey(request.actor.name) } : entry;
  }

  /** Stores what `successor` makes of the entry, or removes it. Starts again if another change has come between. */
  async change(
    name: string,
    successor: (before: Entry | undefined) => Entry | undefined,
    force?: boolean,
  ): Promise<{ before: Entry | undefined; after: Entry | undefined }> {
    const { collection, request } = this;
    const key = keyOf(collection, name);
    for (let attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
      const before = this.find(name);
      this.checkTag(before);
      const after = successor(before);
      const precondition = (): void => {
        if (this.entries.get(key) !== before) throw new Overtaken();
      };
      try {
        const made = await applyChanges(request, [after ? putting(collection, after) : { collection, key }], {
          force,
          precondition,
        });
        return { before, after: after && ((made[0]?.entry as Entry | undefined) ?? after) };
      } catch (error) {
        if (!(error instanceof Overtaken)) throw error;
      }
    }
    throw new ApiError(409, `Others keep changing ${name}; try again`);
  }

  view(entry: Entry): Document {
    const { collection, broker } = this;
    const key = keyOf(collection, nameOf(collection, entry));
    return {
      ...toDocument(collection, entry),
      ...this.statusOf(entry),
      fromConfig: broker.registry.isFromConfig(collection, key),
      effectiveState:
        collection === 'admins' || collection === 'archive' || collection === 'tables'
          ? undefined
          : effectiveState(broker, Authority.of(this.request).addressesOf(putting(collection, entry))[0] as string),
    };
  }

  /** An inbound service has no connection, and so none. */
  private statusOf(entry: Entry): Document {
    if (!dials(this.collection) || !('urls' in entry || 'url' in entry)) return {};
    const ends = this.request.active.connectors.status(nameOf(this.collection, entry));
    return { status: { ...summarize(ends), ends } };
  }

  private get entries(): ReadonlyMap<string, Entry> {
    return this.broker.directory.entries[this.collection];
  }

  private tagOf(entry: Entry): string {
    const pairs = Object.entries(toDocument(this.collection, entry)).sort(([one], [other]) => (one < other ? -1 : 1));
    return `"${hash('sha256', JSON.stringify(pairs), 'base64url')}"`;
  }

  /** Throws a 412 if the request's `If-Match` names another state of the entry. */
  checkTag(entry: Entry | undefined): void {
    const tags = this.request.ifMatch?.split(',').map((tag) => tag.trim());
    if (!tags || (entry && (tags.includes('*') || tags.includes(this.tagOf(entry))))) return;
    throw new ApiError(412, 'The entry has changed since it was read; read it again');
  }
}

export function effectiveState({ directory }: Broker, address: string): 'active' | 'held' | 'suspended' | 'test' {
  const states = directory.statesOf(addressKey(address));
  return (['suspended', 'held', 'test'] as const).find((state) => states[state]) ?? 'active';
}

/** What a search looks through: names, owners, members and the like, and no secret. */
function textsOf(key: string, entry: Entry): string[] {
  const texts = [key];
  for (const field in entry) {
    const value: unknown = entry[field as keyof Entry];
    if (typeof value === 'string' && !SECRET_KEYS.includes(field)) texts.push(value);
    else if (Array.isArray(value)) for (const item of value) if (typeof item === 'string') texts.push(item);
  }
  return texts;
}
