import { type Decoder, Descriptor, type Encoder } from '../message/index.ts';
import { type AmqpError, illegal } from './errors.ts';
import { SASL_FRAME } from './output.ts';
import { framingError, type Layer, SASL_HEADER, type Transport } from './transport.ts';

const MECHANISM = 'PLAIN';
const Outcome = { ok: 0, refused: 1, faulty: 3 } as const;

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

export interface Gate<Login> {
  login(name: string, password: string): Promise<Login | undefined>;
  admitted(login: Login): void;
  failed(cause: string): void;
}

export class SaslServer<Login> extends Sasl {
  private readonly gate: Gate<Login>;
  private expected: number | undefined;

  constructor(transport: Transport, gate: Gate<Login>) {
    super(transport, (cause) => gate.failed(cause));
    this.gate = gate;
  }

  header(bytes: Buffer): void {
    this.transport.output.raw(SASL_HEADER);
    if (!bytes.equals(SASL_HEADER)) throw illegal('The peer does not speak AMQP 1.0 with a SASL login');
    this.send(Descriptor.saslMechanisms, 1, (out) => out.symbols([MECHANISM]));
    this.expected = Descriptor.saslInit;
  }

  /** SASL has no error frame, so the cause travels as the outcome's additional data. */
  override breach(error: AmqpError): void {
    if (this.expected !== undefined) this.refuse(Outcome.faulty, error.message);
    super.breach(error);
  }

  protected step(descriptor: number | undefined, fields: Decoder): void {
    if (descriptor !== this.expected) throw illegal('A SASL frame came out of turn');
    if (descriptor === Descriptor.saslInit && fields.string() !== MECHANISM) {
      this.refuse(Outcome.refused, 'The only SASL mechanism is PLAIN: give a user name and a password');
      return;
    }
    const response = fields.binary();
    if (descriptor === Descriptor.saslInit && !response?.length) {
      this.send(Descriptor.saslChallenge, 1, (out) => out.binary(Buffer.alloc(0)));
      this.expected = Descriptor.saslResponse;
      return;
    }
    const [actAs, name = '', password = '', surplus] = (response?.toString() ?? '').split('\0');
    const sound = surplus === undefined && (!actAs || actAs === name);
    this.transport.holdUntil(this.gate.login(name, sound ? password : ''), (login) => {
      if (!login) this.refuse(Outcome.refused, `Wrong user name or password for ${JSON.stringify(name.slice(0, 80))}`);
      else {
        this.send(Descriptor.saslOutcome, 1, (out) => out.ubyte(Outcome.ok));
        this.gate.admitted(login);
      }
    });
  }

  private refuse(code: number, cause: string): void {
    this.send(Descriptor.saslOutcome, 2, (out) => out.ubyte(code).binary(Buffer.from(cause)));
    this.transport.end(cause);
  }
}

export class SaslClient extends Sasl {
  private readonly onLogin: () => void;

  constructor(
    transport: Transport,
    name: string,
    password: string | undefined,
    onLogin: () => void,
    onFailure: (cause: string) => void,
  ) {
    super(transport, onFailure);
    this.onLogin = onLogin;
    transport.output.raw(SASL_HEADER);
    const [mechanism, response] = password === undefined ? ['EXTERNAL', name] : [MECHANISM, `\0${name}\0${password}`];
    this.send(Descriptor.saslInit, 2, (out) => out.symbol(mechanism).binary(Buffer.from(response)));
  }

  header(bytes: Buffer): void {
    if (!bytes.equals(SASL_HEADER)) throw illegal('The peer does not speak AMQP 1.0');
  }

  protected step(descriptor: number | undefined, fields: Decoder): void {
    if (descriptor === Descriptor.saslMechanisms) return;
    if (descriptor === Descriptor.saslOutcome && fields.uint() === Outcome.ok) this.onLogin();
    else this.transport.end('the login was refused: check that the parent lists this child with the same password');
  }
}
