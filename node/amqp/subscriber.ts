import type { Broker, Login } from '../broker/index.ts';
import { Descriptor, Refusal } from '../message/index.ts';
import type { Attach } from './attach.ts';
import type { Peer, Service } from './connection.ts';
import { ConsumerLink } from './consumer-link.ts';
import type { Link } from './link.ts';
import { ProducerLink } from './producer-link.ts';
import type { Session } from './session.ts';
import { openSource, recoverSource } from './sources.ts';
import { coordinatorTerminus, readTerminus, type Terminus, terminus } from './terminus.ts';
import { CoordinatorLink, Transactions } from './transactions.ts';

const SOLE_CONNECTION = 'sole-connection-for-container';
/** A client desires this if it would read only the last section of a body, as Qpid JMS does without saying so. */
const ONE_BODY_SECTION = 'aos2:one-body-section';

/** Serves the links of a subscriber or an administrator. */
export class SubscriberService implements Service {
  readonly container: string;
  readonly capabilities = ['ANONYMOUS-RELAY', 'DELAYED_DELIVERY', 'SHARED-SUBS', SOLE_CONNECTION];
  readonly idleTimeoutMs: number;
  readonly broker: Broker;
  readonly login: Login;
  readonly transactions = new Transactions();
  joinsSections = false;
  private peerContainer = '';

  constructor(broker: Broker, login: Login, idleTimeoutMs: number) {
    this.broker = broker;
    this.login = login;
    this.container = broker.directory.node.text;
    this.idleTimeoutMs = idleTimeoutMs;
  }

  opened({ container, desired, product }: Peer): void {
    this.peerContainer = container;
    this.joinsSections = product === 'QpidJMS' || desired.includes(ONE_BODY_SECTION);
    this.login.claimClientId(container, desired.includes(SOLE_CONNECTION));
  }

  begun(): void {
    this.login.addLink();
  }

  sessionEnded(): void {
    this.login.removeLink();
  }

  attach(session: Session, attach: Attach): Link {
    this.login.addLink();
    try {
      return this.linkOrTemporary(session, attach);
    } catch (error) {
      this.login.removeLink();
      throw error;
    }
  }

  linkEnded(): void {
    this.login.removeLink();
  }

  settled(): Promise<void> {
    return this.login.settled();
  }

  private linkOrTemporary(session: Session, attach: Attach): Link {
    const asked = readTerminus(attach.role === 'sender' ? attach.target : attach.source);
    if (!asked?.dynamic) return this.link(session, attach, asked, asked?.address);
    const temporary = this.login.createTemporary(asked.capabilities.includes('temporary-topic') ? 'topic' : 'queue');
    try {
      const link = this.link(session, attach, asked, temporary.address);
      link.onStop = () => this.login.deleteTemporary(temporary);
      return link;
    } catch (error) {
      this.login.deleteTemporary(temporary);
      throw error;
    }
  }

  private link(session: Session, attach: Attach, asked: Terminus | undefined, address: string | undefined): Link {
    const { broker, login, transactions } = this;
    if (attach.role === 'receiver') return this.consumerLink(session, attach, asked, address);
    if (asked?.kind === Descriptor.coordinator) {
      return new CoordinatorLink(session, attach, broker, login, transactions).open(attach, coordinatorTerminus());
    }
    const producer = login.producer();
    if (address !== undefined) producer.plan(address);
    const target = terminus(Descriptor.target, address, { ...asked, durable: false });
    return new ProducerLink(session, attach, this, producer, address).open(attach, target);
  }

  private consumerLink(session: Session, attach: Attach, asked: Terminus | undefined, address?: string): Link {
    const { login, peerContainer } = this;
    if (asked && !address) throw new Refusal('unknown-address', `Name a source: receive from ${login.name}`);
    const source =
      asked && address
        ? openSource(login, peerContainer, attach, address, asked)
        : recoverSource(login, peerContainer, attach);
    const link = new ConsumerLink(session, this, source, asked?.defaultOutcome);
    if (!source.subscription?.durable) return link.open(attach, source.answer);
    session.connection.answerWhenSettled(() => link.open(attach, source.answer));
    return link;
  }
}
