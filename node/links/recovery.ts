import { setTimeout as sleep } from 'node:timers/promises';
import { Assembly } from '../broker/index.ts';
import { type Admission, LINK_SIZE_LIMITS } from './admission.ts';
import type { Channel } from './channel.ts';
import type { Neighbour } from './neighbour.ts';
import { type Frame, FrameReader, type Gap, RESEND, RESENT } from './resend-wire.ts';

/** With pauses that double, about a minute. What it then gives up is lost for good. */
const FAULTS_MAX = 7;
const RETRY_MS = 1000;
const IDS_PER_LOG_LINE = 500;
const IDS_IN_REPORT = 5;
/** By how much the neighbour's clock may be behind that of the database that was backed up. */
const CLOCK_SLACK_MS = 3_600_000;

/**
 * Fetches what a restored node has lost from the sender's archive, under the old numbers and ahead of any new message.
 * So the link's positions keep each from coming twice, through any cut or crash, and the order holds.
 */
export class Recovery {
  private readonly neighbour: Neighbour;
  private readonly channel: Channel;
  private readonly admission: Admission;
  private readonly through: readonly number[];
  private readonly lostIds: string[] = [];
  private readonly examples: string[] = [];
  private resent = 0;
  private lost = 0;

  constructor(neighbour: Neighbour, channel: Channel, admission: Admission, through: readonly number[]) {
    this.neighbour = neighbour;
    this.channel = channel;
    this.admission = admission;
    this.through = through;
  }

  /** Never rejects. If the connection ends first, the next goes on from the positions. */
  async run(): Promise<void> {
    let cause: string | undefined;
    for (let faults = 0; this.isCurrent && this.neighbour.lacks(this.through); ) {
      const before = this.resent;
      try {
        await this.fetchSome();
        faults = 0;
      } catch (error) {
        faults = this.resent > before ? 1 : faults + 1;
        if (faults < FAULTS_MAX) await sleep(RETRY_MS * 2 ** (faults - 1), undefined, { ref: false });
        else if (this.isCurrent) {
          cause = (error as Error).message;
          this.neighbour.skipTo(this.through);
        }
      }
    }
    this.report(cause);
  }

  private get isCurrent(): boolean {
    return this.neighbour.channel === this.channel;
  }

  private async fetchSome(): Promise<void> {
    const { neighbour, admission } = this;
    const sinceMs = Math.max((neighbour.broker.store.backupTakenAtMs ?? 0) - CLOCK_SLACK_MS, 0);
    const gap: Gap = { after: [...neighbour.taken.values], through: this.through, sinceMs };
    const { body } = await this.channel.call(RESEND, { head: gap });
    try {
      const frames = new FrameReader(body);
      let frame = await frames.next();
      for (; frame.kind !== 'end'; frame = await frames.next()) {
        if (frame.kind === 'message') await this.take(frame, frames);
        else this.noteLost(frame.id);
      }
      await admission.intake.draining;
      const { reached } = frame;
      const positions = this.through.map((seq) => Math.min(seq, reached));
      if (positions.every((seq, priority) => seq <= (gap.after[priority] as number))) throw new Error('it got nowhere');
      if (this.isCurrent) neighbour.skipTo(positions);
    } finally {
      body.destroy();
      await admission.intake.draining;
    }
  }

  private async take(message: Frame & { kind: 'message' }, frames: FrameReader): Promise<void> {
    const { store, capacity } = this.neighbour.broker;
    const hasRoom = (): boolean => capacity.room([], 1, undefined, this.neighbour.queue) > 0;
    while (this.isCurrent && !hasRoom()) await sleep(RETRY_MS, undefined, { ref: false });
    const assembly = new Assembly(LINK_SIZE_LIMITS, store.blobs);
    try {
      let left = message.bytes;
      for await (const piece of frames.pieces(left)) {
        left -= piece.length;
        assembly.append(piece, 0, piece.length, left === 0);
        await assembly.backlog;
      }
      if (!this.isCurrent) throw new Error('the link is down');
      this.admission.admit(assembly.finish(), message, false, () => {});
    } catch (error) {
      assembly.abort();
      throw error;
    }
    this.resent++;
    await this.admission.intake.backlog;
  }

  private noteLost(id: string): void {
    this.lost++;
    if (this.examples.length < IDS_IN_REPORT) this.examples.push(id);
    if (this.lostIds.push(id) === IDS_PER_LOG_LINE) this.logLost();
  }

  private logLost(): void {
    const ids = this.lostIds.splice(0);
    if (ids.length > 0) this.neighbour.log.warn({ ids }, 'messages from after the backup are not in the archive');
  }

  private report(cause: string | undefined): void {
    const { neighbour, resent, lost, examples } = this;
    const [sender, receiver] = [neighbour.address.text, neighbour.broker.directory.node.text];
    this.logLost();
    if (!this.isCurrent && resent + lost === 0) return;
    const ids = `${examples.join(', ')}${lost > examples.length ? `; the log of ${receiver} has all` : ''}`;
    const text = [
      `Resent to ${receiver} from the archive of ${sender}: ${resent}. Those that had been consumed repeat, marked redelivered`,
      `In the journal of ${sender} but not in its archive: ${lost}${lost > 0 ? `, lost unless passed on before (${ids})` : ''}`,
      ...(cause ? [`The rest could not be fetched: ${cause}`] : []),
      ...(neighbour.lacks(this.through) ? ['The link went down, and more will follow'] : []),
    ].join('. ');
    neighbour.report([{ kind: 'resent', text }]);
    if (!this.isCurrent) return;
    this.channel.call(RESENT, { head: text }).then(
      ({ body }) => body.resume(),
      () => {},
    );
  }
}
