import forge from 'node-forge';
import type { Holder } from './certificates.ts';

type Value = forge.asn1.Asn1;

const { asn1, pkcs12, pki } = forge;
const { Class, Type } = asn1;

const KEY_PROTECTION = { algorithm: 'aes256', prfAlgorithm: 'sha256', saltSize: 16, count: 2048 } as const;
const PFX_VERSION = '\x03';
const Oid = {
  data: '1.2.840.113549.1.7.1',
  certBag: '1.2.840.113549.1.12.10.1.3',
  x509Certificate: '1.2.840.113549.1.9.22.1',
  javaTrustedKeyUsage: '2.16.840.1.113894.746875.1.1',
  anyExtendedKeyUsage: '2.5.29.37.0',
} as const;

export function keyStore({ certificate, key }: Holder, authority: Holder, password: string): Buffer {
  return bytesOf(pkcs12.toPkcs12Asn1(key, [certificate, authority.certificate], password, KEY_PROTECTION));
}

/**
 * RFC 7292, with the attribute without which Java ignores a certificate that has no key; Forge cannot write that.
 * Nothing in it is secret, so it has no password.
 */
export function trustStore(certificate: forge.pki.Certificate): Buffer {
  const trusted = sequence(oid(Oid.javaTrustedKeyUsage), set(oid(Oid.anyExtendedKeyUsage)));
  const content = wrapped(Oid.x509Certificate, pki.certificateToAsn1(certificate));
  const bag = sequence(oid(Oid.certBag), explicit(content), set(trusted));
  const safe = sequence(wrapped(Oid.data, sequence(bag)));
  return bytesOf(sequence(asn1.create(Class.UNIVERSAL, Type.INTEGER, false, PFX_VERSION), wrapped(Oid.data, safe)));
}

function wrapped(type: string, value: Value): Value {
  const octets = asn1.create(Class.UNIVERSAL, Type.OCTETSTRING, false, asn1.toDer(value).getBytes());
  return sequence(oid(type), explicit(octets));
}

function sequence(...values: Value[]): Value {
  return asn1.create(Class.UNIVERSAL, Type.SEQUENCE, true, values);
}

function set(value: Value): Value {
  return asn1.create(Class.UNIVERSAL, Type.SET, true, [value]);
}

function explicit(value: Value): Value {
  return asn1.create(Class.CONTEXT_SPECIFIC, 0, true, [value]);
}

function oid(text: string): Value {
  return asn1.create(Class.UNIVERSAL, Type.OID, false, asn1.oidToDer(text).getBytes());
}

function bytesOf(value: Value): Buffer {
  return Buffer.from(asn1.toDer(value).getBytes(), 'binary');
}
