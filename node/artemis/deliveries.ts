import { randomInt } from 'node:crypto';
import { type ByteWriter, type Content, readBody, skimBody } from '../message/index.ts';
import { writeCoreBody } from './bodies.ts';
import type { Context } from './context.ts';
import { type Placing, writeCoreHead, writeMarkerHead } from './heads.ts';
import type { Outgoing } from './large-delivery.ts';
import { PACKET_HEADER_BYTES, Packet } from './packets.ts';
import type { StoredBody } from './stored-body.ts';
import { writeBool } from './wire.ts';

/** Writes the packets that go to one consumer. Each method returns what its packet costs in credit. */
export class DeliveryWriter {
  /** Ids count up from a random start, so that an acknowledgement from before a reconnect matches no message. */
  readonly firstId = randomInt(1, 2 ** 48);
  private readonly context: Context;
  private readonly channel: number;
  private readonly consumer: number;
  private readonly kind: Placing['kind'];

  constructor(context: Context, channel: number, consumer: number, kind: Placing['kind']) {
    this.context = context;
    this.channel = channel;
    this.consumer = consumer;
    this.kind = kind;
  }

  /** Throws a refusal, before it writes anything, for a body that cannot be read. */
  whole(outgoing: Outgoing, content: Content): number {
    const body = skimBody(content) ?? readBody(content, outgoing.head);
    if (body.kind !== 'text' && !('bytes' in body)) this.context.turns.spend(content.bytes - content.bodyAt);
    const out = this.context.output.begin(Packet.deliver, this.channel);
    const bodyAt = out.u32(0).at;
    const type = writeCoreBody(out, body, outgoing.head);
    out.patchU32(bodyAt - 4, out.at - bodyAt + PACKET_HEADER_BYTES);
    this.writeHead(out, outgoing, type, undefined);
    out.i64(this.consumer).u32(outgoing.delivery.count + 1);
    return this.context.output.end();
  }

  largeHead(outgoing: Outgoing, { type, bytes }: StoredBody): number {
    const out = this.context.output.begin(Packet.deliverLarge, this.channel).i64(this.consumer);
    this.writeHead(out.u32(outgoing.delivery.count + 1).i64(bytes), outgoing, type, bytes);
    return this.context.output.end();
  }

  chunk(bytes: Buffer, last: boolean): number {
    const out = this.context.output.begin(Packet.deliverChunk, this.channel);
    writeBool(out.u32(bytes.length).raw(bytes), !last).i64(this.consumer);
    return this.context.output.end();
  }

  /** Ends a forced delivery. It costs nothing, as the client gives no credit back for it. */
  marker(sequence: number): void {
    const out = this.context.output.begin(Packet.deliver, this.channel).u32(PACKET_HEADER_BYTES);
    writeMarkerHead(out, sequence);
    out.i64(this.consumer).u32(0);
    this.context.output.end();
  }

  private writeHead(out: ByteWriter, outgoing: Outgoing, type: number, largeBytes: number | undefined): void {
    const { number, delivery, head } = outgoing;
    const placing = { id: this.firstId + number, copy: delivery.entry, kind: this.kind, type, largeBytes };
    writeCoreHead(out, head, placing, this.context.destinations);
  }
}
