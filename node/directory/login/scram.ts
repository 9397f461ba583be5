import { randomBytes } from 'node:crypto';
import { Refusal } from '../../message/index.ts';
import { hasDigest, hmac, type Salting, type Verifier } from '../passwords.ts';

/** With `y` the client could bind to the channel, but has seen that the node does not offer to. */
const CLIENT_FIRST = /^([ny],(?:a=([^,]+))?,)(n=((?:[^,=]|=2C|=3D)+),r=([!-+\--~]+)(?:,[a-zA-Z]=[^,]*)*)$/;
const CLIENT_FINAL = /^(c=([^,]+),r=([^,]+)(?:,[a-zA-Z]=[^,]*)*),p=([A-Za-z0-9+/]{43}=)$/;

/** The server's side of one SCRAM-SHA-256 exchange (RFC 5802, RFC 7677). */
export class Scram {
  readonly name: string;
  private readonly header: string;
  private readonly nonce: string;
  private transcript: string;
  private proof = Buffer.alloc(0);

  constructor(clientFirst: string, serverNonce: string = randomBytes(18).toString('base64')) {
    const [, header, actAs, bare, name, nonce] = CLIENT_FIRST.exec(clientFirst) ?? [];
    if (!header || !bare || !name || (actAs ?? name) !== name) {
      throw new Refusal('malformed', 'The first SCRAM message is malformed, binds to the channel or acts for another');
    }
    this.name = name.replaceAll('=2C', ',').replaceAll('=3D', '=');
    this.header = header;
    this.nonce = nonce + serverNonce;
    this.transcript = bare;
  }

  challenge({ salt, iterations }: Salting): string {
    const serverFirst = `r=${this.nonce},s=${salt.toString('base64')},i=${iterations}`;
    this.transcript += `,${serverFirst}`;
    return serverFirst;
  }

  answer(clientFinal: string): void {
    const [, withoutProof, binding, nonce, proof] = CLIENT_FINAL.exec(clientFinal) ?? [];
    if (!proof || nonce !== this.nonce || binding !== Buffer.from(this.header).toString('base64')) {
      throw new Refusal('malformed', 'The last SCRAM message is malformed, or belongs to another exchange');
    }
    this.transcript += `,${withoutProof}`;
    this.proof = Buffer.from(proof, 'base64');
  }

  /** The server's last message, if the client has shown that it knows this verifier's password. */
  verify({ storedKey, serverKey }: Verifier): string | undefined {
    const signature = hmac(storedKey, this.transcript);
    const clientKey = Buffer.from(this.proof.map((byte, at) => byte ^ (signature[at] as number)));
    return hasDigest(clientKey, storedKey) ? `v=${hmac(serverKey, this.transcript).toString('base64')}` : undefined;
  }
}
