package aos2.client;

import aos2.client.ClientException.Code;
import jakarta.jms.CompletionListener;
import jakarta.jms.JMSException;
import jakarta.jms.JMSSecurityException;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.net.URI;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.qpid.jms.JmsConnection;
import org.apache.qpid.jms.JmsConnectionFactory;
import org.apache.qpid.jms.JmsQueue;
import org.apache.qpid.jms.exceptions.JMSSecuritySaslException;
import org.apache.qpid.jms.policy.JmsDefaultMessageIDPolicy;
import org.apache.qpid.jms.policy.JmsDefaultPrefetchPolicy;
import org.apache.qpid.jms.provider.exceptions.ProviderIOException;

/**
 * One logged-in connection. It never comes back once it has ended: Qpid's own failover fails the asynchronous sends
 * that were under way and goes on with the later ones, which would lose their order.
 */
final class Connection {
  /** Qpid's session mode in which each message is settled by itself. */
  private static final int INDIVIDUAL_ACKNOWLEDGE = 101;
  /** Qpid keeps an AMQP error's condition only in its text. */
  private static final Pattern AMQP_ERROR = Pattern.compile("(.*) \\[condition = (\\S+)]", Pattern.DOTALL);

  final String peer;
  /** Completes with the cause. */
  final CompletableFuture<ClientException> ended = new CompletableFuture<>();
  private JmsConnection jms;
  private String nextMessageId;

  Connection(URI url, ClientOptions options) {
    this.peer = url.getAuthority();
    try {
      jms = (JmsConnection) factory(url, options).createConnection(options.user, options.password);
      jms.setExceptionListener(error -> {
        if (jms.isFailed()) lose(error);
      });
      jms.start();
    } catch (JMSException error) {
      boolean isBusy = error instanceof JMSSecuritySaslException sasl && sasl.isSysTempFailure();
      ClientException cause = error instanceof JMSSecurityException && !isBusy ? loginRefusal(options) : loss(error);
      close();
      throw cause;
    }
  }

  /** The node's refusal that {@code error} reports. Any other error is a fault of the connection. */
  static Optional<ClientException> refusal(Exception error) {
    Matcher amqp = AMQP_ERROR.matcher(String.valueOf(error.getMessage()));
    if (error.getCause() instanceof ProviderIOException || !amqp.matches()) return Optional.empty();
    String message = "Refused: " + amqp.group(1) + " (" + amqp.group(2) + ")";
    return Optional.of(new ClientException(Code.REFUSED, message, amqp.group(2), null));
  }

  boolean isAlive() {
    return !ended.isDone() && !jms.isFailed();
  }

  Session openSession() throws JMSException {
    return jms.createSession(INDIVIDUAL_ACKNOWLEDGE);
  }

  /** To be called by one thread only. */
  void send(MessageProducer producer, Outgoing outgoing, jakarta.jms.Message message, CompletionListener listener)
      throws JMSException {
    nextMessageId = outgoing.messageId();
    int persistent = jakarta.jms.DeliveryMode.PERSISTENT;
    Message fields = outgoing.message();
    producer.send(new JmsQueue(outgoing.to()), message, persistent, fields.priority, fields.ttlMs, listener);
  }

  /** Throws if the node has refused something or the caller was interrupted. Otherwise the connection is given up. */
  void failed(JMSException error) throws InterruptedException {
    for (Throwable cause = error; cause != null; cause = cause.getCause()) {
      if (!(cause instanceof InterruptedException interruption)) continue;
      Thread.interrupted();
      throw interruption;
    }
    Optional<ClientException> refusal = refusal(error);
    if (refusal.isPresent()) throw refusal.get();
    lose(error);
  }

  void lose(JMSException error) {
    ended.complete(loss(error));
  }

  void close() {
    ended.complete(ClientException.closed());
    try {
      if (jms != null) jms.close();
    } catch (JMSException alreadyBroken) {
      // Qpid has let go of the socket all the same.
    }
  }

  private JmsConnectionFactory factory(URI url, ClientOptions options) {
    long idleMs = options.idleTimeout.toMillis();
    String login = "amqp.saslMechanisms=" + (options.password == null ? "EXTERNAL" : "PLAIN");
    String timeouts = "amqp.idleTimeout=" + idleMs + "&transport.connectTimeout=" + idleMs;
    JmsConnectionFactory factory = new JmsConnectionFactory(url + "?" + login + "&" + timeouts);
    // Qpid checks the host's name by default.
    if (options.tls.isSet()) factory.setSslContext(options.tls.context());
    factory.setConnectTimeout(idleMs);
    factory.setRequestTimeout(options.timeout.toMillis());
    factory.setCloseTimeout(options.timeout.toMillis());
    factory.setReceiveLocalOnly(true);
    factory.setReceiveNoWaitLocalOnly(true);
    // Expiry is the node's business, as it tells the sender.
    factory.setLocalMessageExpiry(false);
    factory.setValidatePropertyNames(false);
    ((JmsDefaultPrefetchPolicy) factory.getPrefetchPolicy()).setAll(options.prefetch);
    // A resend must keep its id, by which notices and replies name it.
    ((JmsDefaultMessageIDPolicy) factory.getMessageIDPolicy()).setMessageIDBuilder((producer, count) -> nextMessageId);
    return factory;
  }

  private ClientException loss(JMSException error) {
    return new ClientException(Code.DISCONNECTED, "No connection to " + peer + ": " + error.getMessage());
  }

  private ClientException loginRefusal(ClientOptions options) {
    String proof = options.password == null ? "certificate" : "password";
    String message = peer + " refused the login of " + options.user + "; check the name and the " + proof;
    return new ClientException(Code.REFUSED, message, "amqp:unauthorized-access", null);
  }
}
