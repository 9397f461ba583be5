import type { Readable } from 'node:stream';
import { Call, CallFailure, HEAD_BYTES_MAX, type OutboundBody, Part } from './call.ts';
import { notANode } from './wire.ts';

/** In each direction of one link. */
const CALLS_MAX = 64;

/** A request or a reply that is to be sent. Its head is JSON. */
export interface Outbound {
  readonly head: unknown;
  readonly body?: OutboundBody | undefined;
}

/** One that has come, and that nothing has checked. The body of a reply must be read to its end, or destroyed. */
export interface Inbound {
  readonly head: unknown;
  readonly body: Readable;
}

export interface Caller {
  readonly node: string;
  /** What it is to this node. */
  readonly role: 'parent' | 'child';
}

/** It decides what the caller may ask. */
export type CallHandler = (request: Inbound, caller: Caller) => Promise<Outbound>;

/** Requests and replies over one connection between two nodes. Nothing is stored, and all end with the connection. */
export class Channel {
  private readonly neighbour: Caller;
  private readonly handlers: ReadonlyMap<string, CallHandler>;
  private readonly send: (id: number, part: number, payload: Buffer) => void;
  private readonly calls = new Map<number, Call>();
  /** A parent's calls have even ids, and a child's odd ones. */
  private nextId: number;
  private asking = 0;
  private serving = 0;

  constructor(neighbour: Caller, handlers: Channel['handlers'], send: Channel['send']) {
    this.neighbour = neighbour;
    this.handlers = handlers;
    this.send = send;
    this.nextId = neighbour.role === 'child' ? 0 : 1;
  }

  /** Rejects with a `CallFailure`, and the reply's body may fail with one. */
  async call(kind: string, { head, body = [] }: Outbound, timeoutMs?: number): Promise<Inbound> {
    const { node } = this.neighbour;
    if (this.asking >= CALLS_MAX) {
      throw new CallFailure('busy', `The link to ${node} carries ${CALLS_MAX} requests already; try again`);
    }
    const encoded = encodeHead({ kind, head });
    const call = this.open(this.nextId, timeoutMs, () => this.asking--);
    this.nextId = (this.nextId + 2) >>> 0;
    this.asking++;
    void call.transmit(encoded, body);
    call.body.on('close', () => call.body.readableEnded || call.fail());
    return { head: await call.head, body: call.body };
  }

  /** A part for a call that is over has crossed its reset, and is dropped. */
  receive(id: number, part: number, payload: Buffer): void {
    const isNew = part === Part.head && id % 2 !== this.nextId % 2;
    if (!isNew) this.calls.get(id)?.receive(part, payload);
    else if (this.calls.has(id)) throw notANode();
    // The caller counts a request as over a moment before this side does.
    else if (this.serving >= 2 * CALLS_MAX) this.send(id, Part.reset, Buffer.from('it has too many requests'));
    else {
      this.serving++;
      const call = this.open(id, undefined, () => void served.then(() => this.serving--));
      const served = this.serve(call);
      call.receive(part, payload);
    }
  }

  close(cause: string): void {
    const text = `The link to ${this.neighbour.node} went down: ${cause}. The request may or may not have taken effect`;
    for (const call of this.calls.values()) call.fail(new CallFailure('down', text));
  }

  private open(id: number, timeoutMs: number | undefined, onClosed: () => void): Call {
    const send = (part: number, payload: Buffer): void => this.send(id, part, payload);
    const closed = (): void => {
      this.calls.delete(id);
      onClosed();
    };
    const call = new Call({ neighbour: this.neighbour.node, send, closed }, timeoutMs);
    this.calls.set(id, call);
    return call;
  }

  private async serve(call: Call): Promise<void> {
    try {
      const { kind = '', head }: { kind?: string; head?: unknown } = (await call.head) ?? {};
      const handler = this.handlers.get(kind);
      if (!handler) throw new CallFailure('reset', 'its release takes no requests of this kind');
      const reply = await handler({ head, body: call.body }, this.neighbour);
      await call.transmit(encodeHead(reply.head ?? null), reply.body ?? []);
      call.body.destroy();
    } catch (error) {
      call.fail(error);
    }
  }
}

function encodeHead(head: unknown): Buffer {
  const encoded = Buffer.from(JSON.stringify(head));
  if (encoded.length <= HEAD_BYTES_MAX) return encoded;
  throw new CallFailure('too-large', `The head of a request or a reply over a link may take ${HEAD_BYTES_MAX} bytes`);
}
