import type { Socket } from 'node:net';
import type { Logger } from 'pino';
import type { Broker, Login } from '../broker/index.ts';
import { asRefusal, Refusal } from '../message/index.ts';
import { LOGIN_TIMEOUT_MS } from '../socket/index.ts';
import { type Context, Usage } from './context.ts';
import { Destinations } from './destinations.ts';
import { CoreRefusal, ErrorCode, overLimit } from './errors.ts';
import { readSessionRequest, type SessionRequest, writeTopology } from './handshake.ts';
import type { StandInIds } from './message-ids.ts';
import { UNCORRELATED } from './output.ts';
import { Packet, Version } from './packets.ts';
import { serve } from './requests.ts';
import { Session } from './session.ts';
import { CONTROL_BYTES_MAX, CoreTransport } from './transport.ts';
import type { Turns } from './turns.ts';
import { type CoreReader, writeBool, writeOptionalSimple } from './wire.ts';

const PING_CHANNEL = 0;
const CONTROL_CHANNEL = 1;
const SESSIONS_MAX = 4096;
const FAILED_LOGINS_MAX = 3;
/** Each is answered, whether or not the peer reads. */
const PACKETS_BEFORE_LOGIN_MAX = 1024;
/** A head at its limit in UTF-16, and a packet's own fields. */
const PACKET_SLACK_BYTES = 2 ** 21;

/** What all connections share. */
export interface Host {
  readonly broker: Broker;
  readonly log: Logger;
  readonly idleTimeoutMs: number;
  readonly ids: StandInIds;
  readonly turns: Turns;
  readonly open: Set<Connection>;
}

/** One client's socket. Each session brings credentials, and the first that are good bind the connection. */
export class Connection extends CoreTransport {
  private readonly host: Host;
  private readonly sessions = new Map<number, Session>();
  private readonly loginDeadline: NodeJS.Timeout;
  private readonly client: Socket;
  private context: Context | undefined;
  /** The request that bound the connection. */
  private first: SessionRequest | undefined;
  private failedLogins = 0;
  private packetsBeforeLogin = 0;
  /** The session that the client had on an earlier connection. The newest clients do not tell. */
  private formerSession: string | undefined;
  /** The channel of the packet that is being served. */
  private serving: number | undefined;
  private blame = true;

  constructor(socket: Socket, host: Host) {
    super(socket);
    this.host = host;
    this.client = socket;
    this.loginDeadline = setTimeout(() => this.end(`no login within ${LOGIN_TIMEOUT_MS} ms`), LOGIN_TIMEOUT_MS);
    this.allowSilence(host.idleTimeoutMs);
    this.output.onWritable = () => {
      for (const session of this.sessions.values()) session.resume();
    };
  }

  /** Ends the connection for a cause that is not the client's fault. */
  disconnect(cause: string): void {
    this.blame = false;
    writeOptionalSimple(this.output.begin(Packet.disconnect, PING_CHANNEL), this.host.broker.directory.node.text);
    this.output.end();
    this.end(cause);
  }

  protected packet(type: number, channel: number, input: CoreReader, bytes: number): void {
    const session = this.sessions.get(channel);
    this.serving = channel;
    if (session) {
      serve(session, type, input, bytes);
      if (session.closed) this.sessions.delete(channel);
    } else if (channel === PING_CHANNEL || channel === CONTROL_CHANNEL) this.control(type, input);
    // Credit and confirmations come from other threads of the client, and may follow the close of their session.
    else if (!this.context || type === Packet.send || type === Packet.sendChunk) {
      throw new Refusal('malformed', `The channel ${channel} is not open`);
    }
    this.serving = undefined;
  }

  protected ping(ttlMs = this.host.idleTimeoutMs): void {
    this.output.begin(Packet.ping, PING_CHANNEL).i64(ttlMs);
    this.output.end();
  }

  protected breached(error: unknown): void {
    const refusal = error instanceof Refusal ? error : undefined;
    const cause = refusal?.message ?? 'an internal error';
    if (refusal && this.serving) this.output.answer(this.serving, UNCORRELATED, refusal);
    if (!refusal) this.host.log.error({ peer: this.peer, err: error }, 'a Core connection failed');
    else if (this.context) this.context.log.warn({ cause }, 'a Core connection is ended');
    this.end(cause);
  }

  protected closed(cause: string): void {
    const { context, host } = this;
    clearTimeout(this.loginDeadline);
    this.allowSilence(0);
    host.open.delete(this);
    for (const session of this.sessions.values()) session.close(this.blame);
    this.sessions.clear();
    context?.login.close();
    if (context) context.log.debug({ cause }, 'connection ended');
    else if (this.failedLogins === 0) host.log.warn({ peer: this.peer, cause }, 'login failed');
  }

  private control(type: number, input: CoreReader): void {
    const { output } = this;
    if (input.left > CONTROL_BYTES_MAX) throw new Refusal('too-large', 'A packet outside a session is too long');
    if (!this.context && ++this.packetsBeforeLogin > PACKETS_BEFORE_LOGIN_MAX) {
      throw overLimit(PACKETS_BEFORE_LOGIN_MAX, 'packets before its login');
    }
    if (type === Packet.ping) {
      const ttlMs = input.i64();
      this.allowSilence(ttlMs);
      this.ping(ttlMs);
    } else if (type === Packet.subscribeTopology) {
      input.bool();
      output.version = Math.min(input.i32(), Version.newest);
      writeTopology(output, PING_CHANNEL, this.host.broker.directory.node.text);
    } else if (type === Packet.createSession || type === Packet.createSessionV2) {
      this.logIn(readSessionRequest(input));
    } else if (type === Packet.reattach) {
      // The client then builds its sessions anew, and what it had not acknowledged is delivered again.
      this.formerSession = input.string();
      writeBool(output.begin(Packet.reattached, CONTROL_CHANNEL).u32(-1), false);
      output.end();
    } else if (type === Packet.checkFailover) {
      writeBool(output.begin(Packet.failoverChecked, CONTROL_CHANNEL), true);
      output.end();
    } else throw new Refusal('not-supported', `Packets of type ${type} are not supported outside a session`);
  }

  /** Every session repeats the credentials, and an access token among them may have expired since the first. */
  private logIn(request: SessionRequest): void {
    const { user, password } = request;
    const { context, first, host } = this;
    if (context && first?.user === user && first.password === password) this.answerLogin(request, context.login);
    else {
      this.holdUntil(host.broker.admission.ofCore(user, password, this.client), (login) =>
        this.answerLogin(request, login),
      );
    }
  }

  private answerLogin(request: SessionRequest, login: Login | Refusal): void {
    const { output } = this;
    if (this.sessions.size === 0) output.version = Math.min(request.version, Version.newest);
    try {
      this.openSession(request, login);
      output.begin(Packet.sessionCreated, CONTROL_CHANNEL).u32(output.version);
      output.end();
    } catch (error) {
      const refusal = asRefusal(error);
      const isBusy = refusal.code === 'limit-exceeded' && (refusal === login || !this.context);
      output.answer(
        CONTROL_CHANNEL,
        UNCORRELATED,
        isBusy ? new CoreRefusal(ErrorCode.generic, refusal.message) : refusal,
      );
      this.host.log[refusal === login ? 'debug' : 'warn']({ peer: this.peer, cause: refusal.message }, 'login failed');
      if ((isBusy || refusal.code === 'unauthorized') && ++this.failedLogins >= FAILED_LOGINS_MAX) {
        this.end('too many failed logins');
      }
    }
  }

  private openSession(request: SessionRequest, login: Login | Refusal): void {
    const { settings, version } = request;
    const { admission } = this.host.broker;
    if (version < Version.oldest) throw new Refusal('not-supported', 'The client is older than Artemis 2.0');
    if (login instanceof Refusal) throw login;
    if (login.account.principal.kind === 'child') {
      throw new Refusal('unauthorized', 'The user name or the password is wrong');
    }
    this.context ??= this.bind(login);
    this.first ??= request;
    const owner = this.context.login;
    if (owner.name !== login.name) {
      throw new Refusal('unauthorized', `This connection belongs to ${owner.name}; open another for ${login.name}`);
    }
    if (admission.proofOf(owner).id !== admission.proofOf(login).id) {
      throw new Refusal('unauthorized', 'This connection began with other credentials; open another for these');
    }
    const { channel, largeBytesMin } = settings;
    const isTaken = channel <= CONTROL_CHANNEL || this.sessions.has(channel);
    if (isTaken) throw new Refusal('in-use', `The channel ${channel} is in use`);
    if (this.sessions.size >= SESSIONS_MAX) throw overLimit(SESSIONS_MAX, 'sessions');
    owner.addLink();
    const bodyBytesMax = Math.min(Math.max(largeBytesMin, 0), 2 * this.host.broker.sizeLimits.bodyBytesMax);
    this.packetBytesMax = Math.max(this.packetBytesMax, bodyBytesMax + PACKET_SLACK_BYTES);
    this.sessions.set(channel, new Session(this.context, settings));
  }

  private bind(login: Login): Context {
    const { broker, ids, log, turns } = this.host;
    if (this.formerSession !== undefined) this.endPredecessor(login, this.formerSession);
    const refusal = broker.admission.seat(login, this.client);
    if (refusal) throw refusal;
    clearTimeout(this.loginDeadline);
    login.open((cause) => this.disconnect(cause), 'core', this.peer);
    return {
      broker,
      login,
      log: log.child({ peer: this.peer, login: login.name }),
      output: this.output,
      destinations: new Destinations(broker, login, ids),
      usage: new Usage(),
      turns,
      holdUntil: (work, then) => this.holdUntil(work, then),
      fail: (error) => this.breached(error),
    };
  }

  /** The node may not have noticed the loss of the old socket, which still holds messages and the client id. */
  private endPredecessor(login: Login, name: string): void {
    for (const other of this.host.open) {
      if (other.context?.login.name !== login.name) continue;
      const names = [...other.sessions.values()].map(({ settings }) => settings.name);
      if (names.includes(name)) other.disconnect('the client has reconnected');
    }
  }
}
