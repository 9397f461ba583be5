import type { Broker } from '../../broker/index.ts';
import { hasSecrets, isSecretHeader, type Registration } from './registration.ts';

const MARK = 'push ';

type Secrets = Pick<Registration, 'basicAuth' | 'headers'>;

/** Its secrets go to the vault, in the same commit. */
export function storeRegistration({ store, vault }: Broker, registration: Registration): void {
  const { id, basicAuth, headers } = registration;
  if (!hasSecrets(registration)) store.committer.mark(MARK + id, registration);
  else {
    vault.put(MARK + id, { basicAuth, headers } satisfies Secrets);
    const open = headers.filter(([name]) => !isSecretHeader(name));
    store.committer.mark(MARK + id, { ...registration, basicAuth: undefined, headers: open, lacksSecrets: true });
  }
}

export function eraseRegistration({ store, vault }: Broker, { id }: Registration): void {
  vault.put(MARK + id, undefined);
  store.committer.mark(MARK + id, null);
}

export function storedRegistrations(broker: Broker): Registration[] {
  return [...broker.store.marksUnder<Registration>(MARK)].map(([name, stored]) => {
    // Releases without the vault kept the secrets in the mark.
    if (hasSecrets(stored)) storeRegistration(broker, stored);
    const secrets = broker.vault.get<Secrets>(name);
    return secrets ? { ...stored, ...secrets, lacksSecrets: false } : stored;
  });
}
