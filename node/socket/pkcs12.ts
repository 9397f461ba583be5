import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { createRequire } from 'node:module';
import type Forge from 'node-forge';

/** `node:tls` could open the file itself, but would then trust every CA in it to vouch for clients. */
export function openPkcs12(bytes: Buffer, password: string): { certificates: X509Certificate[]; key: KeyObject } {
  const { asn1, pkcs12, pki } = createRequire(import.meta.url)('node-forge') as typeof Forge;
  const der = (value: Forge.asn1.Asn1): Buffer => Buffer.from(asn1.toDer(value).getBytes(), 'binary');
  const store = pkcs12.pkcs12FromAsn1(asn1.fromDer(bytes.toString('binary')), password);
  const bags = store.safeContents.flatMap(({ safeBags }) => safeBags);
  const keys = bags.filter(({ type }) => type !== pki.oids.certBag);
  const [keyBag] = keys;
  if (!keyBag || keys.length > 1) throw new Error(`it holds ${keys.length} keys instead of one`);
  // Forge decodes RSA only, and leaves the rest as ASN.1.
  const key = der(keyBag.key ? pki.wrapRsaPrivateKey(pki.privateKeyToAsn1(keyBag.key)) : keyBag.asn1);
  return {
    certificates: bags
      .filter((bag) => bag !== keyBag)
      .map((bag) => new X509Certificate(der(bag.cert ? pki.certificateToAsn1(bag.cert) : bag.asn1))),
    key: createPrivateKey({ key, format: 'der', type: 'pkcs8' }),
  };
}
