import { type Decoder, Descriptor, isText } from '../message/index.ts';
import { tickEvery } from '../socket/index.ts';
import type { Attach } from './attach.ts';
import { AmqpError, illegal, missing, overLimit, writeError } from './errors.ts';
import type { Link } from './link.ts';
import { AMQP_FRAME, type Output } from './output.ts';
import { Session } from './session.ts';
import { AMQP_HEADER, framingError, type Layer, LIMITS, type Transport } from './transport.ts';

const SESSIONS_MAX = 4096;
const FRAME_BYTES_MIN = 512;
const EMPTY_FRAME = Buffer.from([0, 0, 0, 8, 2, 0, 0, 0]);
const TICK_MS_MIN = 20;

/** What the other end says of itself in its open frame. */
export interface Peer {
  readonly container: string;
  readonly desired: readonly string[];
  readonly product: string | undefined;
}

/** What a connection is for: serving a subscriber, or carrying a link between nodes. */
export interface Service {
  readonly container: string;
  readonly capabilities: readonly string[];
  readonly idleTimeoutMs: number;
  /** Throws a refusal if the peer wants to be the sole connection of its container, and is not. */
  opened?(peer: Peer): void;
  /** A session that either end began is ready. */
  begun?(session: Session): void;
  /** The peer has ended a session. */
  sessionEnded?(): void;
  /** A link that `attach` gave has gone. */
  linkEnded?(): void;
  /** The peer starts a link. A refusal that is thrown refuses only that link. */
  attach(session: Session, attach: Attach): Link;
  /** Resolves when all that the peer has sent and settled is stored. */
  settled(): Promise<void>;
  ended?(cause: string): void;
}

/** One AMQP connection (AMQP 2.4), from either end. */
export class Connection implements Layer {
  readonly transport: Transport;
  readonly output: Output;
  readonly service: Service;
  /** The largest frame that may be sent. */
  frameBytesMax = FRAME_BYTES_MIN;
  /** Counts that are bounded for the connection as a whole. */
  readonly usage = { links: 0, partialMessages: 0, streams: 0 };
  /** Whether the peer is at fault for what it leaves unsettled. Not when this node ends the connection. */
  blame = true;
  /** By channel. Both ends use the same number, as only the dialling end begins sessions. */
  private readonly sessions = new Map<number, Session>();
  private readonly dials: boolean;
  private readonly onEnded: (cause: string) => void;
  private phase: 'header' | 'opening' | 'open' | 'closed' = 'header';
  private stopTicker: () => void;

  constructor(transport: Transport, service: Service, dials: boolean, onEnded: (cause: string) => void) {
    this.transport = transport;
    this.output = transport.output;
    this.service = service;
    this.dials = dials;
    this.onEnded = onEnded;
    this.stopTicker = this.startTicker(0);
    transport.limits = LIMITS;
    transport.enter(this);
    if (!dials) return;
    this.output.raw(AMQP_HEADER);
    this.sendOpen(false);
  }

  header(bytes: Buffer): void {
    if (!this.dials) this.output.raw(AMQP_HEADER);
    this.phase = 'opening';
    if (!bytes.equals(AMQP_HEADER)) throw framingError('The AMQP 1.0 header must follow the login');
  }

  frame(type: number, channel: number, body: Decoder): void {
    if (type !== AMQP_FRAME) throw framingError(`A frame of type ${type} came after the login`);
    const start = body.at;
    const performative = body.descriptor();
    if (performative !== Descriptor.transfer && performative !== Descriptor.disposition)
      this.transport.check(body, start);
    const fields = body.list();
    if ((performative === Descriptor.open) !== (this.phase === 'opening'))
      throw illegal('Open must come first, and once');
    if (performative === Descriptor.open) this.opened(fields);
    else if (performative === Descriptor.close) this.closedByPeer(AmqpError.read(fields));
    else if (performative === Descriptor.begin) this.begun(channel, fields);
    else {
      const session = this.sessions.get(channel);
      if (!session) throw illegal(`No session has begun on channel ${channel}`);
      session.frame(performative, fields, body);
      if (performative !== Descriptor.end) return;
      this.sessions.delete(channel);
      this.service.sessionEnded?.();
    }
  }

  breach(error: AmqpError): void {
    this.sendClose(error);
    this.transport.end(error.message);
  }

  /** Ends the connection for a reason that is not the peer's doing. */
  close(error: AmqpError): void {
    this.blame = false;
    this.breach(error);
  }

  writable(): void {
    for (const session of this.sessions.values()) session.resume();
  }

  ended(cause: string): void {
    this.phase = 'closed';
    this.stopTicker();
    this.stopSessions();
    this.service.ended?.(cause);
    this.onEnded(cause);
  }

  /** Answers only once the peer's earlier frames have taken effect, so that a clean goodbye repeats nothing. */
  answerWhenSettled(answer: () => void): void {
    this.transport.holdUntil(this.service.settled(), answer);
  }

  private stopSessions(error?: AmqpError): void {
    for (const session of this.sessions.values()) session.stop(error);
    this.sessions.clear();
  }

  /** The listening end opens second, so that it can say if a close is to follow. */
  private sendOpen(failed: boolean): void {
    const { container, capabilities, idleTimeoutMs } = this.service;
    const out = this.output.begin(0, Descriptor.open);
    // AMQP 2.4.5: the advertised timeout is half of the real one.
    out
      .string(container)
      .null()
      .uint(LIMITS.frameBytesMax)
      .ushort(SESSIONS_MAX - 1)
      .uint(Math.ceil(idleTimeoutMs / 2));
    out.null(2).symbols(capabilities).null();
    const properties = out.map();
    out.symbol('product').string('AOS-2');
    if (failed) out.symbol('amqp:connection-establishment-failed').boolean(true);
    out.close(properties, failed ? 4 : 2);
    this.output.end(10);
  }

  private sendClose(error: AmqpError | undefined): void {
    if (this.phase === 'header' || this.phase === 'closed') return;
    if (this.phase === 'opening' && !this.dials) this.sendOpen(true);
    writeError(this.output.begin(0, Descriptor.close), error);
    this.output.end(1);
  }

  private opened(fields: Decoder): void {
    const container = fields.string() ?? missing('container-id');
    const frameBytesMax = fields.skip().uint() ?? LIMITS.frameBytesMax;
    if (frameBytesMax < FRAME_BYTES_MIN) throw new AmqpError('amqp:invalid-field', 'max-frame-size is below 512');
    this.frameBytesMax = Math.min(frameBytesMax, LIMITS.frameBytesMax);
    this.stopTicker();
    this.stopTicker = this.startTicker(fields.skip().uint() ?? 0);
    const desired = fields.skip(3).symbols();
    const properties = fields.map();
    const product = properties.find('product') && isText(properties.peek()) ? properties.string() : undefined;
    try {
      this.service.opened?.({ container, desired, product });
    } catch (error) {
      throw new AmqpError('amqp:invalid-field', AmqpError.from(error).message, 'container-id');
    }
    this.phase = 'open';
    if (this.dials) this.sessions.set(0, new Session(this, 0, undefined));
    else this.sendOpen(false);
  }

  private begun(channel: number, fields: Decoder): void {
    const isAnswer = fields.uint() !== undefined;
    if (channel >= SESSIONS_MAX) throw overLimit(SESSIONS_MAX, 'sessions');
    if (isAnswer !== this.dials || this.sessions.has(channel) !== this.dials) {
      throw illegal(`A session cannot begin on channel ${channel}`);
    }
    const session = this.sessions.get(channel) ?? new Session(this, channel, channel);
    this.sessions.set(channel, session);
    session.begun(fields);
    this.service.begun?.(session);
  }

  private closedByPeer(error: AmqpError | undefined): void {
    this.stopSessions(error);
    this.answerWhenSettled(() => {
      this.sendClose(undefined);
      this.transport.end(error ? `the peer closed the connection: ${error.message}` : 'the peer closed the connection');
    });
  }

  /** Silence is counted in ticks, so that a stall of this process is not taken for the peer's. */
  private startTicker(peerTimeoutMs: number): () => void {
    const { idleTimeoutMs } = this.service;
    const tickMs = Math.max(Math.min(idleTimeoutMs / 8, peerTimeoutMs / 4 || idleTimeoutMs), TICK_MS_MIN);
    let silentMs = 0;
    return tickEvery(tickMs, () => {
      const { transport, output } = this;
      silentMs = transport.active || transport.holds > 0 ? 0 : silentMs + tickMs;
      if (peerTimeoutMs > 0 && !output.active) output.raw(EMPTY_FRAME);
      transport.active = false;
      output.active = false;
      if (silentMs < idleTimeoutMs) return;
      this.breach(new AmqpError('amqp:resource-limit-exceeded', `The peer has been silent for ${idleTimeoutMs} ms`));
    });
  }
}
