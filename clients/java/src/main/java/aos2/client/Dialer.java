package aos2.client;

import aos2.client.ClientException.Code;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadLocalRandom;

/** Keeps a connection to one of the URLs, until the login is refused or {@link #close} is called. */
final class Dialer {
  private static final long RETRY_DELAY_MS_MIN = 50;
  private static final long RETRY_DELAY_MS_MAX = 2000;

  /** Completes with the reason why there will be no more connections. */
  final CompletableFuture<ClientException> failure = new CompletableFuture<>();
  private final ClientOptions options;
  private final Executor callbacks;
  private Connection connection;
  private int next;

  /** Tries each URL once. */
  Dialer(ClientOptions options, Executor callbacks) {
    this.options = options;
    this.callbacks = callbacks;
    connection = dial();
    Client.daemon("dialer", this::keepConnected).start();
  }

  /** Gives nothing if the deadline passes first. */
  synchronized Optional<Connection> await(Deadline deadline) throws InterruptedException {
    while (!failure.isDone()) {
      if (connection.isAlive()) return Optional.of(connection);
      if (deadline.hasPassed()) return Optional.empty();
      wait(deadline.millisLeft());
    }
    throw failure.join().here();
  }

  /** The present connection, or the one that was lost last. */
  synchronized Connection latest() {
    return connection;
  }

  void close() {
    fail(ClientException.closed());
    latest().close();
  }

  private Connection dial() {
    List<String> causes = new ArrayList<>();
    while (causes.size() < options.peers.size() && !failure.isDone()) {
      URI peer = options.peers.get(next);
      next = (next + 1) % options.peers.size();
      try {
        return new Connection(peer, options);
      } catch (ClientException error) {
        if (error.code() == Code.REFUSED) throw error;
        causes.add(error.getMessage());
      }
    }
    throw new ClientException(Code.DISCONNECTED, String.join("; ", causes));
  }

  private void keepConnected() {
    try {
      while (true) {
        ClientException loss = latest().ended.join();
        if (failure.isDone()) return;
        report(loss);
        latest().close();
        if (redial()) report(null);
      }
    } catch (ClientException refusal) {
      report(refusal);
      fail(refusal);
    } catch (InterruptedException interruption) {
      fail(ClientException.closed());
    }
  }

  private boolean redial() throws InterruptedException {
    for (long delayMs = RETRY_DELAY_MS_MIN; !failure.isDone(); delayMs = Math.min(2 * delayMs, RETRY_DELAY_MS_MAX)) {
      // At random, so that a node's subscribers do not all return at one moment.
      Thread.sleep(ThreadLocalRandom.current().nextLong(delayMs / 2, delayMs));
      try {
        Connection opened = dial();
        if (adopt(opened)) return true;
        opened.close();
      } catch (ClientException error) {
        if (error.code() == Code.REFUSED) throw error;
      }
    }
    return false;
  }

  private synchronized boolean adopt(Connection opened) {
    if (failure.isDone()) return false;
    connection = opened;
    notifyAll();
    return true;
  }

  private void fail(ClientException cause) {
    failure.complete(cause);
    synchronized (this) {
      notifyAll();
    }
  }

  private void report(ClientException loss) {
    callbacks.execute(() -> options.onConnectionChange.accept(Optional.ofNullable(loss)));
  }
}
