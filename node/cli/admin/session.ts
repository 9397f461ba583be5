import type { IncomingMessage } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import type { Command } from 'commander';
import { causeOf, Failure, oneLine } from '../../notation/index.ts';
import { print, printJson, remark, table } from '../terminal.ts';
import { chooseAccess } from './access.ts';
import { type Call, hasStatus } from './calls.ts';
import { type Answer, ApiClient, type Identity } from './client.ts';
import type { Access, CommonOptions } from './options.ts';
import { ask, askSecret, canAsk } from './prompts.ts';

const PAGE_ITEMS_MAX = 1000;
const POLL_MS = { first: 10, max: 500 };
const OUTAGE_MS_MAX = 60_000;

export type Columns<Item> = Readonly<Record<string, (item: Item) => string | number | undefined>>;

interface Listing {
  readonly query?: Call['query'];
  readonly limit?: number | undefined;
  readonly pageItemsMax?: number;
}

/** One command's dealings with one node. */
export class Session {
  readonly identity: Identity;
  readonly isJson: boolean;
  private readonly access: Access;
  private readonly below: string | undefined;
  private client: ApiClient;

  static async open(command: Command): Promise<Session> {
    const options = command.opts<CommonOptions>();
    const access = await withPassword(chooseAccess(command));
    return new Session(access, options, ...(await connect(access, options.node)));
  }

  private constructor(access: Access, options: CommonOptions, client: ApiClient, identity: Identity) {
    this.access = access;
    this.below = options.node;
    this.isJson = options.json ?? false;
    this.client = client;
    this.identity = identity;
  }

  get node(): string {
    return this.identity.node;
  }

  /** `route` is what follows `/api/`. */
  call<Value>(method: string, route: string, call: Call = {}): Promise<Value> {
    return this.client.json(method, `api/${route}`, this.addressed(call));
  }

  download(route: string, call: Call = {}): Promise<Answer> {
    return this.client.send('GET', `api/${route}`, this.addressed(call));
  }

  stream(method: string, route: string, call: Call = {}): Promise<IncomingMessage> {
    return this.client.stream(method, `api/${route}`, this.addressed(call));
  }

  /** Goes through the pages. `isCut` says that there are more than `limit`. */
  async collect<Item>(route: string, listing: Listing): Promise<{ items: Item[]; isCut: boolean }> {
    const { query, limit = Number.POSITIVE_INFINITY, pageItemsMax = PAGE_ITEMS_MAX } = listing;
    const items: Item[] = [];
    let cursor: string | undefined;
    do {
      const paging = { cursor, limit: Math.min(limit - items.length, pageItemsMax) };
      const page = await this.call<{ items: Item[]; next?: string }>('GET', route, { query: { ...query, ...paging } });
      items.push(...page.items);
      cursor = page.next;
    } while (cursor !== undefined && items.length < limit);
    return { items, isCut: cursor !== undefined };
  }

  async list<Item>(route: string, listing: Listing, columns: Columns<Item>): Promise<void> {
    const { items, isCut } = await this.collect<Item>(route, listing);
    this.showTable(items, columns);
    if (isCut) remark(`There are more than these ${items.length}; raise --limit to see them`);
  }

  /** A column that is empty in every row is left out. */
  showTable<Item>(items: readonly Item[], columns: Columns<Item>): void {
    const filled = Object.entries(columns).filter(([, cell]) => items.some((item) => (cell(item) ?? '') !== ''));
    const rows = items.map((item) => filled.map(([, cell]) => cell(item) ?? ''));
    if (items.length === 0 && !this.isJson) remark(`${this.node} has none`);
    else this.show(items, () => table([filled.map(([title]) => title), ...rows]));
  }

  show(value: unknown, describe: () => string): void {
    if (this.isJson) printJson(value);
    else print(describe());
  }

  /** Every change says which node has made it. */
  report(text: string, value: unknown): void {
    const line = oneLine(`${this.node}: ${text}`);
    this.show(value, () => line);
    if (this.isJson) remark(line);
  }

  async confirm(loss: string, yes: boolean | undefined): Promise<void> {
    if (yes) return;
    const warning = oneLine(`${this.node}: this ${loss}.`);
    if (!canAsk()) throw new Failure('badInput', `${warning} Give --yes to go ahead`);
    if (!/^y(es)?$/i.test((await ask(`${warning} Go ahead? [y/N] `)).trim())) {
      throw new Failure('failed', 'Nothing was changed');
    }
  }

  /**
   * Repeats `look` until it gives something. It outlasts a restart, a cut link and an access token's end, as the work
   * that it watches does. `remedy` says how to go on watching.
   */
  async watch<Value>(look: () => Promise<Value | undefined>, remedy: string): Promise<Value> {
    let seenAtMs = performance.now();
    let isLost = false;
    for (let delayMs = POLL_MS.first; ; delayMs = Math.min(2 * delayMs, POLL_MS.max)) {
      try {
        if (isLost) [this.client] = await connect(this.access, this.below);
        const value = await look();
        if (value !== undefined) return value;
        [seenAtMs, isLost] = [performance.now(), false];
      } catch (error) {
        const isFinal = hasStatus(error, 400, 403, 404) || (isLost && hasStatus(error, 401));
        if (isFinal) throw error;
        if (performance.now() - seenAtMs > OUTAGE_MS_MAX) throw new Failure('timedOut', `${causeOf(error)}\n${remedy}`);
        if (!isLost && !hasStatus(error, 401)) remark(oneLine(`${causeOf(error)}; trying again`));
        isLost = true;
      }
      await setTimeout(delayMs);
    }
  }

  private addressed(call: Call): Call {
    return { ...call, query: { ...call.query, node: this.below } };
  }
}

async function withPassword(access: Access): Promise<Access> {
  const { url, user, password, token, cert } = access;
  if (url === undefined || token || (user ? password : cert)) return access;
  if (!user) throw new Failure('badInput', `${url} needs a login: --user with AOS2_PASSWORD, AOS2_TOKEN, or --cert`);
  if (!canAsk()) throw new Failure('badInput', `Give the password of ${user} in AOS2_PASSWORD`);
  return { ...access, password: await askSecret(`Password of ${user} at ${url}: `) };
}

/** Of the processes that run a config, only the active one says who is asking. */
async function connect(access: Access, below: string | undefined): Promise<[ApiClient, Identity]> {
  const greet = async (client: ApiClient): Promise<[ApiClient, Identity]> => [client, await client.whoami(below)];
  if (access.url !== undefined) return greet(await ApiClient.overNetwork(access));
  const { config = '' } = access;
  const { Control } = await import('../../service/control.ts');
  const clients = (await new Control(config).socketPaths()).map((socket) => ApiClient.overSocket(socket, config));
  return Promise.any(clients.map(greet)).catch(({ errors }: AggregateError) => {
    throw errors.find((error) => !hasStatus(error, 503)) ?? errors[0];
  });
}
