import type { Socket } from 'node:net';
import type { Broker, Login } from '../broker/index.ts';
import { type Decoder, Descriptor, type Encoder, Refusal } from '../message/index.ts';
import { type AmqpError, illegal } from './errors.ts';
import { SASL_FRAME } from './output.ts';
import { framingError, type Layer, SASL_HEADER, type Transport } from './transport.ts';

const Outcome = { ok: 0, refused: 1, faulty: 3, busy: 4 } as const;

/** What both ends of the SASL exchange (AMQP 5.3) have in common. */
abstract class Sasl implements Layer {
  protected readonly transport: Transport;
  readonly ended: (cause: string) => void;

  constructor(transport: Transport, onFailure: (cause: string) => void) {
    this.transport = transport;
    this.ended = onFailure;
    transport.enter(this);
  }

  abstract header(bytes: Buffer): void;
  protected abstract step(descriptor: number | undefined, fields: Decoder): void;

  frame(type: number, _channel: number, body: Decoder): void {
    if (type !== SASL_FRAME) throw framingError('Only SASL frames may come before the login');
    this.transport.check(body, body.at);
    this.step(body.descriptor(), body.list());
  }

  breach(error: AmqpError): void {
    this.transport.end(error.message);
  }

  writable(): void {}

  protected send(descriptor: number, count: number, write: (out: Encoder) => void): void {
    write(this.transport.output.begin(0, descriptor, SASL_FRAME));
    this.transport.output.end(count);
  }
}

export interface Gate {
  /** The peer has proved itself. A refusal says why it cannot stay. */
  admitted(login: Login | Refusal): void;
  /** `isLogged` if its credentials have been judged. */
  failed(cause: string, isLogged: boolean): void;
}

type Admission = Broker['admission'];

export class SaslServer extends Sasl {
  private readonly admission: Admission;
  private readonly exchange: ReturnType<Admission['sasl']>;
  private readonly gate: Gate;
  private expected: number | undefined;
  private mechanism = '';
  private isJudged = false;

  constructor(transport: Transport, socket: Socket, admission: Admission, gate: Gate) {
    super(transport, (cause) => gate.failed(cause, this.isJudged));
    this.admission = admission;
    this.exchange = admission.sasl(socket);
    this.gate = gate;
  }

  header(bytes: Buffer): void {
    this.transport.output.raw(SASL_HEADER);
    if (!bytes.equals(SASL_HEADER)) throw illegal('The peer does not speak AMQP 1.0 with a SASL login');
    this.send(Descriptor.saslMechanisms, 1, (out) => out.symbols(this.exchange.mechanisms));
    this.expected = Descriptor.saslInit;
  }

  /** SASL has no error frame, so the cause travels as the outcome's additional data. */
  override breach(error: AmqpError): void {
    if (this.expected !== undefined) this.conclude(Outcome.faulty, error.message);
    super.breach(error);
  }

  protected step(descriptor: number | undefined, fields: Decoder): void {
    if (descriptor !== this.expected) throw illegal('A SASL frame came out of turn');
    if (descriptor === Descriptor.saslInit) this.mechanism = fields.string() ?? '';
    this.expected = Descriptor.saslResponse;
    this.isJudged = true;
    const next = this.exchange.step(this.mechanism, fields.binary()?.toString() ?? '');
    const settled = next.catch((error: Error) => error);
    this.transport.holdUntil(settled, (step) => {
      if (typeof step === 'string') {
        this.isJudged = false;
        this.send(Descriptor.saslChallenge, 1, (out) => out.binary(Buffer.from(step)));
      } else if (step instanceof Refusal) {
        this.isJudged = step.code !== 'malformed' && step.code !== 'not-supported';
        this.conclude(step.code === 'limit-exceeded' ? Outcome.busy : Outcome.refused, step.message);
        this.transport.end(step.message);
      } else if (step instanceof Error) {
        this.isJudged = false;
        this.conclude(Outcome.faulty, "The check has failed; the node's log has the cause");
        this.transport.end(`an internal error: ${step.stack}`);
      } else {
        this.conclude(Outcome.ok, step.data);
        this.gate.admitted(this.admission.admit(step.account));
      }
    });
  }

  private conclude(code: number, data: string | undefined): void {
    if (data === undefined) this.send(Descriptor.saslOutcome, 1, (out) => out.ubyte(code));
    else this.send(Descriptor.saslOutcome, 2, (out) => out.ubyte(code).binary(Buffer.from(data)));
  }
}

/** A login that takes one step, and what to say if it fails. */
export interface Greeting {
  readonly mechanism: 'PLAIN' | 'EXTERNAL' | 'ANONYMOUS';
  readonly response: string;
  readonly ifBusy: string;
  readonly ifRefused: string;
}

export class SaslClient extends Sasl {
  private readonly greeting: Greeting;
  private readonly onLogin: () => void;

  constructor(transport: Transport, greeting: Greeting, onLogin: () => void, onFailure: (cause: string) => void) {
    super(transport, onFailure);
    this.greeting = greeting;
    this.onLogin = onLogin;
    transport.output.raw(SASL_HEADER);
    this.send(Descriptor.saslInit, 2, (out) => out.symbol(greeting.mechanism).binary(Buffer.from(greeting.response)));
  }

  header(bytes: Buffer): void {
    if (!bytes.equals(SASL_HEADER)) throw illegal('The peer does not speak AMQP 1.0');
  }

  protected step(descriptor: number | undefined, fields: Decoder): void {
    if (descriptor === Descriptor.saslMechanisms) return;
    const code = descriptor === Descriptor.saslOutcome ? fields.uint() : undefined;
    if (code === Outcome.ok) this.onLogin();
    else this.transport.end(code === Outcome.busy ? this.greeting.ifBusy : this.greeting.ifRefused);
  }
}
