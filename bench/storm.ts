// A thread that logs in at the benchmark's node again and again.
import { connect } from 'node:net';
import { workerData } from 'node:worker_threads';
import { Descriptor } from '../node/message/index.ts';
import { LOOPBACK } from './processes.ts';

export interface Storm {
  readonly port: number;
  readonly connections: number;
  readonly names: readonly string[];
  readonly password: string;
  /** Otherwise it hangs up as soon as the node has named its mechanisms. */
  readonly awaitsOutcome: boolean;
  /** Shared: how many logins have got that far. */
  readonly count: Int32Array;
}

const SASL_HEADER = Buffer.from('AMQP\x03\x01\x00\x00', 'latin1');
const FRAME_HEADER_BYTES = 8;

const { port, connections, names, password, awaitsOutcome, count } = workerData as Storm;
const awaited = Buffer.from([0, 0x53, awaitsOutcome ? Descriptor.saslOutcome : Descriptor.saslMechanisms]);
let begun = 0;

/** The protocol header, and a `sasl-init` of PLAIN (AMQP 5.3.3.2). */
function opening(name: string): Buffer {
  const short = (code: number, bytes: Buffer): Buffer => Buffer.concat([Buffer.from([code, bytes.length]), bytes]);
  const fields = [short(0xa3, Buffer.from('PLAIN')), short(0xa0, Buffer.from(`\0${name}\0${password}`))];
  const list = short(0xc0, Buffer.concat([Buffer.from([fields.length]), ...fields]));
  const header = [0, 0, 0, FRAME_HEADER_BYTES + 3 + list.length, 2, 1, 0, 0];
  return Buffer.concat([SASL_HEADER, Buffer.from([...header, 0, 0x53, Descriptor.saslInit]), list]);
}

function logIn(): void {
  const socket = connect(port, LOOPBACK);
  socket.on('error', () => {}).on('close', logIn);
  socket.write(opening(names[begun++ % names.length] as string));
  socket.on('data', (chunk) => {
    if (!chunk.includes(awaited)) return;
    Atomics.add(count, 0, 1);
    // An orderly close would use up the machine's ports.
    socket.resetAndDestroy();
  });
}

for (let index = 0; index < connections; index++) logIn();
