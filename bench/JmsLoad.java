import jakarta.jms.BytesMessage;
import jakarta.jms.CompletionListener;
import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.io.StringReader;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import java.util.Random;
import java.util.Scanner;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;
import org.apache.qpid.jms.JmsConnectionFactory;

/**
 * One JMS sender and one receiver of persistent messages. For each line of settings on standard input it warms up,
 * prints `warm`, measures, and prints a line of JSON. A lost, repeated, reordered, refused or changed message ends it
 * with status 1. README.md gives the method.
 */
public final class JmsLoad implements CompletionListener {
  /** A body starts with its number and the time of its sending. */
  private static final int STAMP_BYTES = 16;
  private static final int PATIENCE_SECONDS = 30;

  private final String client;
  private final String mode;
  private final boolean transacted;
  private final int window;
  private final byte[] sentBody;
  private final byte[] receivedBody;
  private final Semaphore unconfirmedRoom;
  private final List<Connection> connections = new ArrayList<>();
  private final Session sending;
  private final Session receiving;
  private final MessageProducer producer;
  private volatile Times latencies;
  private volatile long received;
  private volatile long lastReceiptNs;
  private long sent;

  public static void main(String[] none) throws Exception {
    Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> fail(failure));
    for (Scanner input = new Scanner(System.in); input.hasNextLine(); ) {
      Properties settings = new Properties();
      settings.load(new StringReader(input.nextLine().replace(' ', '\n')));
      JmsLoad load = new JmsLoad(settings);
      load.run(number(settings, "warmup"));
      System.out.println("warm");
      String result = load.run(number(settings, "seconds"));
      for (Connection connection : load.connections) connection.close();
      System.out.println(result);
    }
    System.exit(0);
  }

  private JmsLoad(Properties settings) throws JMSException {
    client = settings.getProperty("client");
    mode = settings.getProperty("mode");
    transacted = mode.equals("transacted");
    window = number(settings, "window");
    unconfirmedRoom = new Semaphore(window);
    sentBody = new byte[number(settings, "bodyBytes")];
    receivedBody = new byte[sentBody.length + 1];
    URI sender = URI.create("//" + settings.getProperty("sender"));
    URI receiver = URI.create("//" + settings.getProperty("receiver"));
    new Random(1).nextBytes(sentBody);
    sending = open(sender);
    receiving = open(receiver);
    producer = sending.createProducer(queueOf(sending, sender));
    receiving.createConsumer(queueOf(receiving, receiver)).setMessageListener(this::onMessage);
  }

  private static int number(Properties settings, String name) {
    return Integer.parseInt(settings.getProperty(name));
  }

  private static Queue queueOf(Session session, URI end) throws JMSException {
    return session.createQueue(end.getPath().substring(1));
  }

  private Session open(URI end) throws JMSException {
    String listener = end.getHost() + ":" + end.getPort();
    // Without a confirmation window, the Core client completes a send before the broker has answered.
    String confirmed = mode.equals("async") ? "&confirmationWindowSize=1048576" : "";
    ConnectionFactory factory = client.equals("core")
        ? new ActiveMQConnectionFactory("tcp://" + listener + "?minLargeMessageSize=1500000&producerWindowSize=4194304" + confirmed)
        : new JmsConnectionFactory("amqp://" + listener);
    String[] login = end.getUserInfo().split(":");
    Connection connection = factory.createConnection(login[0], login[1]);
    connection.setExceptionListener(JmsLoad::fail);
    connection.start();
    connections.add(connection);
    return connection.createSession(transacted ? Session.SESSION_TRANSACTED : Session.AUTO_ACKNOWLEDGE);
  }

  private String run(int seconds) throws Exception {
    latencies = new Times();
    long first = sent;
    long startedCpuMs = cpuMs();
    long startedNs = System.nanoTime();
    while (System.nanoTime() - startedNs < TimeUnit.SECONDS.toNanos(seconds)) send();
    awaitTheRest();
    double elapsed = (lastReceiptNs - startedNs) / 1e9;
    return "{\"rate\":%s,\"seconds\":%s,\"cpuSeconds\":%s,\"p50Us\":%s,\"p99Us\":%s}".formatted(
        (sent - first) / elapsed, elapsed, (cpuMs() - startedCpuMs) / 1e3,
        latencies.microseconds(0.5), latencies.microseconds(0.99));
  }

  private void send() throws Exception {
    if (transacted) {
      for (int count = 0; count < window; count++) producer.send(next());
      sending.commit();
    } else if (mode.equals("async")) {
      awaitRoom(1);
      producer.send(next(), this);
    } else {
      producer.send(next());
    }
  }

  private Message next() throws JMSException {
    ByteBuffer.wrap(sentBody).putLong(sent++).putLong(System.nanoTime());
    BytesMessage message = sending.createBytesMessage();
    message.writeBytes(sentBody);
    return message;
  }

  private void awaitRoom(int messages) throws InterruptedException {
    if (!unconfirmedRoom.tryAcquire(messages, PATIENCE_SECONDS, TimeUnit.SECONDS)) {
      throw new IllegalStateException("Sends stay unconfirmed");
    }
  }

  private void awaitTheRest() throws InterruptedException {
    awaitRoom(window);
    unconfirmedRoom.release(window);
    for (long sinceNs = System.nanoTime(); received < sent; Thread.sleep(5)) {
      if (System.nanoTime() - Math.max(sinceNs, lastReceiptNs) > TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS)) {
        throw new IllegalStateException("Only " + received + " of " + sent + " messages came");
      }
    }
  }

  private void onMessage(Message message) {
    try {
      int length = ((BytesMessage) message).readBytes(receivedBody);
      ByteBuffer stamp = ByteBuffer.wrap(receivedBody);
      long number = stamp.getLong();
      if (number != received) throw new IllegalStateException("Message " + number + " came in place of " + received);
      if (!Arrays.equals(receivedBody, STAMP_BYTES, length, sentBody, STAMP_BYTES, sentBody.length)) {
        throw new IllegalStateException("The body of message " + number + " has changed");
      }
      if (transacted && (number + 1) % window == 0) receiving.commit();
      lastReceiptNs = System.nanoTime();
      latencies.add(lastReceiptNs - stamp.getLong());
      received = number + 1;
    } catch (JMSException | RuntimeException failure) {
      fail(failure);
    }
  }

  @Override
  public void onCompletion(Message message) {
    unconfirmedRoom.release();
  }

  @Override
  public void onException(Message message, Exception failure) {
    fail(failure);
  }

  private static long cpuMs() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toMillis();
  }

  private static void fail(Throwable failure) {
    failure.printStackTrace();
    Runtime.getRuntime().halt(1);
  }

  private static final class Times {
    private long[] nanoseconds = new long[1 << 16];
    private int count;

    void add(long each) {
      if (count == nanoseconds.length) nanoseconds = Arrays.copyOf(nanoseconds, 2 * count);
      nanoseconds[count++] = each;
    }

    double microseconds(double quantile) {
      Arrays.sort(nanoseconds, 0, count);
      return nanoseconds[(int) (quantile * (count - 1))] / 1e3;
    }
  }
}
