import { DEAD_LETTER_QUEUE, hasRight, type LocalName, permits } from '../../directory/index.ts';
import { addressKey, isAddress, parseAddress, Refusal } from '../../message/index.ts';
import type { Broker } from '../broker.ts';
import type { Queue } from '../queues/queue.ts';
import type { Login } from './login.ts';

type Source = `${'local' | 'subscriber'} ${string}`;

/** The queues and topics that one login may read. */
export class Sources {
  private readonly broker: Broker;
  private readonly login: Login;
  /** The local names and the other subscribers' queues that it has been allowed to read. */
  private readonly granted = new Set<Source>();

  constructor(broker: Broker, login: Login) {
    this.broker = broker;
    this.login = login;
  }

  get areStillAllowed(): boolean {
    for (const source of this.granted) if (!this.mayRead(source)) return false;
    return true;
  }

  /** What a name is to a sender. An address at another node counts as a queue. Throws for a bad address. */
  kindOf(name: string): 'queue' | 'topic' | undefined {
    if (this.isDeadLetters(name)) return 'queue';
    const { copies, topics, failures, groups } = this.broker.router.survey(name);
    if (failures.some(({ isNamed }) => isNamed)) return undefined;
    return topics.length > 0 && copies.length + groups.length === 0 ? 'topic' : 'queue';
  }

  /** A subscriber reads its own queue, its temporary ones and those that it has a right to; an admin the dead letters. */
  queueToRead(source: string): Queue {
    const { broker } = this;
    const local = broker.directory.localName(source);
    if (local?.kind === 'queue') return broker.queue('queue', this.grant(local));
    if (local) throw new Refusal('unknown-address', `${source} is a topic, and not a queue`);
    if (this.isDeadLetters(source)) return this.deadLetters();
    const { key } = parseAddress(source);
    if (this.isSubscriber && key === this.login.key) return broker.queue('subscriber', key);
    if (this.login.ownTemporary(key)?.kind === 'queue') return broker.queue('temporary', key);
    if (this.mayRead(`subscriber ${key}`)) {
      this.granted.add(`subscriber ${key}`);
      return broker.queue('subscriber', key);
    }
    if (hasRight(broker.directory.rightsOf(this.login.key), 'receive', key)) this.checkSameSide(source, key);
    const own = this.isSubscriber ? this.login.name : DEAD_LETTER_QUEUE;
    if (key === DEAD_LETTER_QUEUE || this.kindOf(source)) {
      throw new Refusal('unauthorized', `${this.login.name} may not read ${source}; it receives from ${own}`);
    }
    throw new Refusal('unknown-address', `There is no queue ${source}; ${this.login.name} receives from ${own}`);
  }

  topicToRead(topic: string): string {
    const local = this.broker.directory.localName(topic);
    if (local?.kind === 'topic') return this.grant(local);
    if (this.login.ownTemporary(topic)?.kind === 'topic') return topic;
    if (this.broker.temporaries.at(topic)) throw new Refusal('unauthorized', `${topic} belongs to another connection`);
    throw new Refusal(
      'unknown-address',
      `${this.broker.directory.node.text} has no topic ${topic}; list it in "topics"`,
    );
  }

  private get isSubscriber(): boolean {
    return this.login.account.principal.kind === 'subscriber';
  }

  private isDeadLetters(name: string): boolean {
    return this.login.account.principal.kind === 'admin' && isAddress(name) && addressKey(name) === DEAD_LETTER_QUEUE;
  }

  /** They are anyone's, and reading takes them away. */
  private deadLetters(): Queue {
    const { principal } = this.login.account;
    const { directory, letters } = this.broker;
    const roles = principal.kind === 'admin' ? principal.roles : [];
    if (permits(roles, 'operator', directory.node.key) && permits(roles, 'readBodies', directory.node.key))
      return letters.queue;
    throw new Refusal(
      'unauthorized',
      `${this.login.name} may not read ${DEAD_LETTER_QUEUE}: that takes an operator of the whole node who may read bodies`,
    );
  }

  private mayRead(source: Source): boolean {
    const { directory, moves } = this.broker;
    const name = source.slice(source.indexOf(' ') + 1);
    if (!this.isSubscriber) return false;
    if (source.startsWith('local')) return directory.mayRead(this.login.key, name);
    return (
      directory.entries.subscribers.has(name) &&
      !moves.carries(name) &&
      !directory.areApart(this.login.key, name) &&
      hasRight(directory.rightsOf(this.login.key), 'receive', name)
    );
  }

  private checkSameSide(source: string, address: string): void {
    if (!this.broker.directory.areApart(this.login.key, address)) return;
    throw new Refusal('unauthorized', `${this.login.name} may not read ${source}, as only one of the two is in test`);
  }

  private grant({ name, address }: LocalName): string {
    this.checkSameSide(name, address);
    if (!this.mayRead(`local ${name}`)) {
      throw new Refusal('unauthorized', `${this.login.name} is not among the readers of ${name}`);
    }
    this.granted.add(`local ${name}`);
    return name;
  }
}
