package aos2.client;

import aos2.client.ClientException.Code;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * A subscriber's connection to its node, which comes back by itself after a loss. Any thread may call it. Failures are
 * {@link ClientException}s. Where a method takes {@code to}, that is one address, or several with commas between.
 */
public final class Client implements AutoCloseable {
  private final ClientOptions options;
  /** The application's code runs here, in order, where it cannot hold up a confirmation. An idle thread ends. */
  private final Executor callbacks =
      new ThreadPoolExecutor(0, 1, 1, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), job -> daemon("callbacks", job));
  private final Dialer dialer;
  private final Outbox outbox;
  private final Requests requests;
  private final Map<String, Inbox> inboxes = new HashMap<>();
  private boolean closed;

  private Client(ClientOptions options) {
    this.options = options;
    dialer = new Dialer(options, callbacks);
    outbox = new Outbox(dialer);
    requests = new Requests(dialer, outbox);
  }

  /** Fails if no URL answers at the first try, or if the login is refused. */
  public static Client connect(ClientOptions options) {
    options.check();
    return new Client(options);
  }

  /** Returns once the node has stored the message, with the id that a notice about it will have as correlation id. */
  public String send(String to, Message message) throws InterruptedException {
    try {
      return post(to, message).get();
    } catch (ExecutionException error) {
      throw ((ClientException) error.getCause()).here();
    }
  }

  /** As {@link #send}, in the order of the calls. It waits only while 2,048 messages are unconfirmed. */
  public CompletableFuture<String> sendAsync(String to, Message message) throws InterruptedException {
    return post(to, message).whenCompleteAsync((id, error) -> {}, callbacks);
  }

  /** From the queue that the user names. */
  public Optional<Delivery> receive(Duration timeout) throws InterruptedException {
    return receive(options.user, timeout);
  }

  /** Gives nothing on the timeout, or when the client is closed meanwhile. */
  public Optional<Delivery> receive(String from, Duration timeout) throws InterruptedException {
    return inbox(from).take(Deadline.after(timeout));
  }

  /** Returns the first reply, which is acknowledged already. */
  public Received request(String to, Message message, Duration timeout) throws InterruptedException {
    checkOpen();
    return requests.ask(to, message, timeout);
  }

  /** Sends to the request's reply-to, or else to its sender. It does not acknowledge the request. */
  public String reply(Received request, Message message) throws InterruptedException {
    return send(request.replyTo().orElseGet(request::from), message.copy().correlationId(request.answerId()));
  }

  /** Waits for the sends that are under way. After a {@code receive}, it fails unless the node confirms the close. */
  @Override
  public void close() {
    List<Inbox> open;
    synchronized (this) {
      if (closed) return;
      closed = true;
      open = List.copyOf(inboxes.values());
    }
    requests.close();
    boolean confirmed = true;
    for (Inbox inbox : open) confirmed &= inbox.close();
    try {
      outbox.awaitEmpty();
    } catch (InterruptedException interruption) {
      Thread.currentThread().interrupt();
    }
    dialer.close();
    if (confirmed) return;
    throw new ClientException(
        Code.DISCONNECTED, "No connection to the node; the messages acknowledged last may be delivered again");
  }

  static Thread daemon(String name, Runnable job) {
    Thread thread = new Thread(job, "aos2-" + name);
    thread.setDaemon(true);
    return thread;
  }

  private CompletableFuture<String> post(String to, Message message) throws InterruptedException {
    checkOpen();
    return outbox.add(Outgoing.of(to, message), options.timeout);
  }

  private synchronized Inbox inbox(String address) {
    checkOpen();
    return inboxes.computeIfAbsent(address, name -> new Inbox(dialer, name, options.prefetch > 0));
  }

  private synchronized void checkOpen() {
    if (closed) throw ClientException.closed();
  }
}
