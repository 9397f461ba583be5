package aos2.client;

import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;

/** How a {@link Client} reaches its node. Set everything before {@link Client#connect}. */
public final class ClientOptions {
  private static final int AMQP_PORT = 5672;
  private static final int AMQPS_PORT = 5671;
  private static final int PREFETCH_MAX = 65_536;

  /** Each with its scheme, host and port, and nothing else. */
  final List<URI> peers;
  final String user;
  /** Null if the certificate logs in. */
  final String password;
  final Tls tls = new Tls();
  Duration timeout = Duration.ofSeconds(60);
  Duration idleTimeout = Duration.ofSeconds(12);
  int prefetch = 100;
  Consumer<Optional<ClientException>> onConnectionChange = loss -> {};

  /**
   * @param urls the ways to one node, such as its active process and its standby: {@code amqps://host:5671}
   * @param user the subscriber's address or login
   * @param password null to log in with the {@link #certificate}
   */
  public ClientOptions(List<String> urls, String user, String password) {
    this.peers = urls.stream().map(ClientOptions::peerOf).toList();
    this.user = user;
    this.password = password == null || password.isEmpty() ? null : password;
  }

  /** Who may have signed the node's certificate, as PEM. By default, the CAs that Java trusts. */
  public ClientOptions ca(Path file) {
    tls.trust(file);
    return this;
  }

  /** The subscriber's own certificate and key, as PKCS#12. */
  public ClientOptions certificate(Path keyStore, String keyStorePassword) {
    tls.show(keyStore, keyStorePassword.toCharArray());
    return this;
  }

  /** How long a send waits for its confirmation, across reconnects. 60 s by default. */
  public ClientOptions timeout(Duration timeout) {
    this.timeout = Duration.ofMillis(within("timeout in ms", timeout.toMillis(), 1, Integer.MAX_VALUE));
    return this;
  }

  /** A connection that is silent for this long counts as lost. 12 s by default. */
  public ClientOptions idleTimeout(Duration idleTimeout) {
    this.idleTimeout = Duration.ofMillis(within("idleTimeout in ms", idleTimeout.toMillis(), 1, Integer.MAX_VALUE));
    return this;
  }

  /** Messages fetched ahead of {@code receive}, for each queue. 100 by default; 0 fetches only what is asked for. */
  public ClientOptions prefetch(int prefetch) {
    this.prefetch = (int) within("prefetch", prefetch, 0, PREFETCH_MAX);
    return this;
  }

  /** For the application's log: called with the cause when the connection is lost, and without when it is back. */
  public ClientOptions onConnectionChange(Consumer<Optional<ClientException>> listener) {
    this.onConnectionChange = Objects.requireNonNull(listener);
    return this;
  }

  void check() {
    if (peers.isEmpty() || user == null || user.isEmpty() || (password == null && !tls.hasCertificate())) {
      throw new IllegalArgumentException("Give at least one URL, a user and a password or a certificate");
    }
    if (tls.isSet() && !peers.stream().allMatch(ClientOptions::isSecure)) {
      throw new IllegalArgumentException("With TLS options, every URL must start with amqps://");
    }
  }

  static boolean isSecure(URI peer) {
    return "amqps".equals(peer.getScheme());
  }

  static long within(String name, long value, long min, long max) {
    if (value >= min && value <= max) return value;
    throw new IllegalArgumentException(name + " must be a whole number from " + min + " to " + max + ", not " + value);
  }

  /** The messages never quote the URL, which may hold a password. */
  private static URI peerOf(String url) {
    String form = "write a URL such as amqp://127.0.0.1:5672 or amqps://host:5671";
    try {
      URI uri = new URI(url);
      boolean secure = isSecure(uri);
      boolean isAmqp = secure || "amqp".equals(uri.getScheme());
      if (!isAmqp || uri.getHost() == null) throw new IllegalArgumentException(form);
      if (uri.getUserInfo() != null) {
        throw new IllegalArgumentException("leave the user and password out of the URL; give them separately");
      }
      int port = uri.getPort() >= 0 ? uri.getPort() : secure ? AMQPS_PORT : AMQP_PORT;
      return new URI(uri.getScheme() + "://" + uri.getHost() + ":" + port);
    } catch (URISyntaxException quotesTheUrl) {
      throw new IllegalArgumentException(form);
    }
  }
}
