import type { TlsStatus } from '../socket/index.ts';
import type { EventLog } from './event-log.ts';
import type { LinkReading } from './readings.ts';

/** Logs how links and certificates differ from the last look, so a flapping link gives an event a check at most. */
export class Happenings {
  private readonly events: EventLog;
  /** The links that were up, and since when. */
  private links = new Map<string, string>();
  private serials = new Set<string>();
  private fault: string | undefined;

  constructor(events: EventLog) {
    this.events = events;
  }

  /** The links of a new activation start as down, which is no news. */
  forgetLinks(): void {
    this.links.clear();
  }

  seeLinks(links: readonly LinkReading[]): void {
    const before = this.links;
    this.links = new Map();
    for (const { node, address, state, since, cause, peer } of links) {
      if (state === 'down' && !before.has(address)) continue;
      if (state === 'up') this.links.set(address, since);
      if (before.get(address) === since) continue;
      const again = state === 'up' && before.has(address) ? ' again, after a short break,' : '';
      const detail = state === 'up' ? peer : cause;
      this.events.record(`link-${state}`, `The link to ${node} is ${state}${again} since ${since}: ${detail}`, address);
    }
  }

  seeCertificates(tls: TlsStatus | undefined): void {
    const { certificates = [], fault } = tls ?? {};
    for (const { role, name, serial, expiresAt } of certificates) {
      if (role !== 'node' || this.serials.has(serial)) continue;
      this.events.record(
        'certificate-loaded',
        `The certificate ${name}, serial ${serial}, is in use until ${expiresAt}`,
      );
    }
    const trusted = certificates.filter(({ role, serial }) => role === 'ca' && !this.serials.has(serial));
    if (trusted.length > 0)
      this.events.record('certificate-trusted', `Trusted: ${trusted.map(({ name }) => name).join(', ')}`);
    if (fault && fault !== this.fault)
      this.events.record('certificate-refused', `The previous ones stay in use: ${fault}`);
    this.serials = new Set(certificates.map(({ serial }) => serial));
    this.fault = fault;
  }
}
