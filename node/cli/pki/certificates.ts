import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { isIP, isIPv4 } from 'node:net';
import forge from 'node-forge';

const { asn1, md, pki, util } = forge;

/** So that a new certificate also works where the clock is a little behind. */
const BACKDATE_MS = 3_600_000;
const AltName = { dns: 2, ip: 7 } as const;

export type Purpose = 'ca' | 'node' | 'client';

export interface Holder {
  readonly certificate: forge.pki.Certificate;
  readonly key: forge.pki.rsa.PrivateKey;
}

/** All of a certificate that a renewal keeps. */
export interface Profile {
  readonly subject: forge.pki.CertificateField[];
  readonly extensions: object[];
  readonly key: forge.pki.rsa.PrivateKey;
}

/** With a new key. Only a node's certificate can serve, so that no subscriber can pose as a node. */
export function newProfile(purpose: Purpose, name: string, hosts: readonly string[] = []): Profile {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: purpose === 'ca' ? 3072 : 2048 });
  const key = pki.privateKeyFromPem(String(privateKey.export({ type: 'pkcs8', format: 'pem' })));
  const uses =
    purpose === 'ca'
      ? [{ name: 'keyUsage', critical: true, keyCertSign: true, cRLSign: true }]
      : [
          { name: 'keyUsage', critical: true, digitalSignature: true, keyEncipherment: true },
          { name: 'extKeyUsage', clientAuth: true, serverAuth: purpose === 'node' },
        ];
  const extensions = [
    { name: 'basicConstraints', critical: true, cA: purpose === 'ca' },
    { name: 'subjectKeyIdentifier' },
    ...uses,
    ...(hosts.length > 0 ? [{ name: 'subjectAltName', altNames: hosts.flatMap(altNamesOf) }] : []),
  ];
  return { subject: [{ name: 'commonName', value: name, valueTagClass: asn1.Type.UTF8 as number }], extensions, key };
}

export function profileOf({ certificate, key }: Holder): Profile {
  const extensions = certificate.extensions.filter(({ name }) => name !== 'authorityKeyIdentifier');
  return { subject: subjectOf(certificate), extensions, key };
}

/** Without an authority it signs itself. It ends no later than its authority does. */
export function certify({ subject, extensions, key }: Profile, validMs: number, authority?: Holder): Holder {
  const certificate = pki.createCertificate();
  const limit = authority?.certificate.validity.notAfter.getTime() ?? Number.POSITIVE_INFINITY;
  certificate.publicKey = pki.setRsaPublicKey(key.n, key.e);
  // The first byte keeps the number positive and its encoding minimal.
  certificate.serialNumber = `40${randomBytes(15).toString('hex')}`;
  certificate.validity.notBefore = new Date(Date.now() - BACKDATE_MS);
  certificate.validity.notAfter = new Date(Math.min(Date.now() + validMs, limit));
  certificate.setSubject(subject);
  certificate.setIssuer(authority ? subjectOf(authority.certificate) : subject);
  const signer = authority?.certificate.extensions.find(({ name }) => name === 'subjectKeyIdentifier');
  const signedBy = signer && {
    name: 'authorityKeyIdentifier',
    keyIdentifier: util.hexToBytes(signer.subjectKeyIdentifier),
  };
  certificate.setExtensions(signedBy ? [...extensions, signedBy] : extensions);
  certificate.sign(authority?.key ?? key, md.sha256.create());
  return { certificate, key };
}

/** Qpid Proton looks for an IP address among the DNS names only. */
function altNamesOf(host: string): object[] {
  const asName = { type: AltName.dns, value: host };
  return isIP(host) ? [{ type: AltName.ip, ip: host }, ...(isIPv4(host) ? [asName] : [])] : [asName];
}

/** Forge encodes UTF-8 when it writes a name, but does not decode it when it reads one. */
function subjectOf({ subject }: forge.pki.Certificate): forge.pki.CertificateField[] {
  return subject.attributes.map((field) =>
    (field.valueTagClass as number) === asn1.Type.UTF8
      ? { ...field, value: util.decodeUtf8(String(field.value)) }
      : field,
  );
}
