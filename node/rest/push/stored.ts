import type { Broker } from '../../broker/index.ts';
import { hasSecrets, isSecretHeader, type Registration } from './registration.ts';

const MARK = 'push ';

type Secrets = Pick<Registration, 'basicAuth' | 'headers' | 'link'>;

/** Its secrets go to the vault, in the same commit. */
export function storeRegistration({ store, vault }: Broker, registration: Registration): void {
  const { id, basicAuth, headers, link } = registration;
  if (!hasSecrets(registration)) store.committer.mark(MARK + id, registration);
  else {
    vault.put(MARK + id, { basicAuth, headers, link } satisfies Secrets);
    const open: Secrets = {
      basicAuth: undefined,
      headers: headers.filter(([name]) => !isSecretHeader(name)),
      link: { ...link, href: link.href.replace(/\?.*/s, '') },
    };
    store.committer.mark(MARK + id, { ...registration, ...open, lacksSecrets: true });
  }
}

export function eraseRegistration({ store, vault }: Broker, { id }: Registration): void {
  vault.put(MARK + id, undefined);
  store.committer.mark(MARK + id, null);
}

export function storedRegistrations(broker: Broker): Registration[] {
  return [...broker.store.marksUnder<Registration>(MARK)].map(([name, stored]) => {
    const secrets = broker.vault.get<Secrets>(name);
    const whole = secrets ? { ...stored, ...secrets, lacksSecrets: false } : stored;
    // Earlier releases kept some or all of the secrets in the mark.
    if (hasSecrets(stored) && !whole.lacksSecrets) storeRegistration(broker, whole);
    return whole;
  });
}
