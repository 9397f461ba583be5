package aos2.client;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.Collections;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;

/** Whom a client trusts, and the certificate that it shows. */
final class Tls {
  private TrustManager[] trust;
  private KeyManager[] keys;

  void trust(Path file) {
    try (InputStream input = Files.newInputStream(file)) {
      KeyStore store = KeyStore.getInstance("PKCS12");
      store.load(null, null);
      for (Certificate authority : CertificateFactory.getInstance("X.509").generateCertificates(input)) {
        store.setCertificateEntry("ca" + store.size(), authority);
      }
      if (store.size() == 0) throw new IOException("it holds no certificate");
      TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      factory.init(store);
      trust = factory.getTrustManagers();
    } catch (IOException | GeneralSecurityException error) {
      throw new IllegalArgumentException("Cannot use the CA in " + file + ": " + error, error);
    }
  }

  void show(Path file, char[] password) {
    try {
      KeyStore store = KeyStore.getInstance(file.toFile(), password);
      boolean hasKey = false;
      for (String alias : Collections.list(store.aliases())) hasKey |= store.isKeyEntry(alias);
      if (!hasKey) throw new IOException("it holds no key");
      KeyManagerFactory factory = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
      factory.init(store, password);
      keys = factory.getKeyManagers();
    } catch (IOException | GeneralSecurityException error) {
      throw new IllegalArgumentException("Cannot use the certificate in " + file + ": " + error, error);
    }
  }

  boolean hasCertificate() {
    return keys != null;
  }

  boolean isSet() {
    return keys != null || trust != null;
  }

  SSLContext context() {
    try {
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(keys, trust, null);
      return context;
    } catch (GeneralSecurityException error) {
      throw new IllegalStateException("This Java has no TLS", error);
    }
  }
}
