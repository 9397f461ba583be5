import { createHash } from 'node:crypto';
import type pg from 'pg';
import { Content } from '../../message/index.ts';
import { readStored } from './contents.ts';
import type { Pin } from './pin.ts';
import { Archived, type Home } from './run.ts';

const BYTES_PER_READ = 2 ** 23;
/** The stored forms of one content differ in a few numbers. */
const SIZE_SLACK_BYTES = 64;

/** Tells whether records with one id have one content. A neighbour can give a message any id. */
export class Likeness {
  private readonly client: pg.Client;
  private readonly digests = new Map<Pin, string>();

  /** Reads those of the new `pins` that share an id, and no more of the `known` than they weigh themselves. */
  static async of(client: pg.Client, known: ReadonlyMap<string, Pin>, pins: readonly Pin[]): Promise<Likeness> {
    const firsts = new Map<string, Pin>();
    const rivals = new Set<Pin>();
    for (const pin of pins) {
      for (const other of [known.get(pin.id), firsts.get(pin.id)]) {
        if (other && Math.abs(other.size - pin.size) <= SIZE_SLACK_BYTES) rivals.add(other).add(pin);
      }
      if (!firsts.has(pin.id)) firsts.set(pin.id, pin);
    }
    const likeness = new Likeness(client);
    for (const unread = [...rivals]; unread.length > 0; ) {
      let count = 0;
      for (let bytes = 0; count < unread.length && bytes < BYTES_PER_READ; count++)
        bytes += (unread[count] as Pin).size;
      await likeness.read(unread.splice(0, count));
    }
    return likeness;
  }

  private constructor(client: pg.Client) {
    this.client = client;
  }

  async holds(left: Pin, right: Pin): Promise<boolean> {
    if (!this.digests.has(left) || this.digests.get(left) !== this.digests.get(right)) return false;
    return !left.blob || (await this.blobDigest(left)) === (await this.blobDigest(right));
  }

  private async read(pins: readonly Pin[]): Promise<void> {
    const places = pins.map((pin) => ({ home: homeOf(pin), offset: pin.offset, size: pin.size }));
    for (const [place, bytes] of (await readStored(this.client, places)).entries()) {
      const { sections, blobBytes } = Content.restore(bytes, 0, bytes.length);
      this.digests.set(pins[place] as Pin, `${createHash('sha256').update(sections).digest('base64')} ${blobBytes}`);
    }
  }

  private async blobDigest(pin: Pin): Promise<string> {
    const { id, shelf } = homeOf(pin);
    const parts =
      shelf === null
        ? 'SELECT part, blob_bytes(blobs) FROM blobs WHERE id = $1'
        : `SELECT at, bodies FROM archive_shelf_${shelf} WHERE run = ${id} AND blob = $1`;
    const { rows } = await this.client.query(
      `SELECT sha256(string_agg(sha256(data), '' ORDER BY part))::text AS digest FROM (${parts}) parts (part, data)`,
      [pin.blob],
    );
    return rows[0].digest;
  }
}

function homeOf(pin: Pin): Home {
  return pin instanceof Archived ? pin.home : { id: 0, segment: pin.segment, shelf: null };
}
