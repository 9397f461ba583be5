import {
  absorbMde,
  Format,
  fromMq,
  hasPlaceFor,
  type MqMessage,
  nameIn,
  type Party,
  type Peer,
  type Profile,
  readChain,
  Sheet,
  unwrapDlh,
  unwrapXqh,
} from '../../../legacy-aos/index.ts';
import { Refusal } from '../../message/index.ts';
import { oneLine } from '../../notation/index.ts';
import { fieldsSection, messageSection } from './mapping.ts';
import { passingThrough, type Trip, writingAnew } from './round-trip.ts';
import type { RouteFinder } from './route.ts';
import { descriptorSection, dumpSection, headerSections, type Section } from './structure.ts';

export interface Viewpoint {
  readonly profile: Profile | undefined;
  readonly peer: Peer | undefined;
  readonly routes: RouteFinder | undefined;
  readonly nodes: readonly string[];
}

/** Stands in for an address that neither the profile nor a peer gives, so that the rest can be checked. */
const UNKNOWN = 'UNKNOWN:UNKNOWN';

/** All that can be said about one message, as far as the first step that refuses it. */
export class Inspection {
  readonly sections: Section[] = [];
  hasFault = false;

  constructor(message: MqMessage, viewpoint: Viewpoint) {
    this.sections.push(descriptorSection(message.md));
    try {
      const chain = readChain(message.md, message.data);
      this.sections.push(...headerSections(chain), dumpSection(chain));
      if (viewpoint.profile) this.map(message, viewpoint.profile, viewpoint);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (this.sections.length === 1)
        this.sections.push(dumpSection({ headers: [], follows: message.md, payload: message.data }));
      this.add('FAULT: it would become a dead letter', [error.message], true);
    }
  }

  private map(captured: MqMessage, profile: Profile, { peer, routes, nodes }: Viewpoint): void {
    const isIn = (message: MqMessage, format: string): boolean => nameIn(message.md.format) === format;
    const alive = isIn(captured, Format.dlh) ? unwrapDlh(captured).message : captured;
    const transmitted = isIn(alive, Format.xqh);
    const original = absorbMde(transmitted ? unwrapXqh(alive).message : alive);
    if (original.data.length > 0) this.sections.push(fieldsSection(Sheet.read(profile, original)));
    const now = Date.now();
    const from = peer?.role === 'subscriber' ? peer.address : undefined;
    const standIn = (party: Party): string | undefined => (peer || hasPlaceFor(profile, party) ? undefined : UNKNOWN);
    const inbound = fromMq(profile, original, { from: from ?? standIn('from'), to: standIn('to'), transmitted, now });
    this.sections.push(messageSection(inbound));
    const verdicts = inbound.to === UNKNOWN ? undefined : routes?.verdicts(inbound);
    if (verdicts)
      this.add(
        'Route',
        verdicts.map(({ text }) => text),
        verdicts.some(({ isFault }) => isFault),
      );
    this.addRoundTrip({ profile, original, inbound, nodes, now });
  }

  private addRoundTrip(trip: Trip): void {
    const [through, anew] = [passingThrough(trip), writingAnew(trip)];
    const lines = [`passing through: ${through.join('; ') || 'the same bytes'}`];
    if (anew) lines.push(`written anew from its properties: ${anew.join('; ') || 'the same body'}`);
    // A blank sender or recipient is filled in on the way out, which is a change but no fault.
    this.add(
      'Round trip',
      lines,
      through.some((line) => line.startsWith('it is refused')),
    );
  }

  private add(title: string, lines: readonly string[], isFault: boolean): void {
    this.sections.push({ title, text: lines.map(oneLine).join('\n') });
    this.hasFault ||= isFault;
  }
}
