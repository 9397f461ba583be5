import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import jakarta.jms.Connection;
import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.CRC32;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;

/** Subscribers that send and receive in transactions over Artemis Core. crowd.ts gives its input and output. */
public final class CoreClients {
  record Lane(int id, String to, int priority, int weight) {}

  record Assignment(String address, String password, String seed, String folder, double rate, List<Lane> lanes,
      int[] sendPorts, int[] receivePorts) {}

  record Outgoing(Lane lane, String key, String body) {}

  interface Work {
    void on(Session session) throws JMSException;
  }

  private static final String OPTIONS = "?callTimeout=4000&connectionTTL=5000&clientFailureCheckPeriod=1000"
      + "&connect-timeout-millis=4000";
  private static final int TRANSACTION_MAX = 500;
  private static final int TICK_MS = 40;
  private static final int LARGE_ONE_IN = 20_000;
  private static final Pattern KEY = Pattern.compile("\\d+ \\d+");
  private static final AtomicLong confirmations = new AtomicLong();
  private static final AtomicLong deliveries = new AtomicLong();
  private static final AtomicInteger unfinished = new AtomicInteger();
  private static final List<PrintWriter> histories = new ArrayList<>();
  private static volatile boolean composing = true;

  private final Assignment assignment;
  private final PrintWriter sent;
  private final PrintWriter received;
  private final Random dice;
  private final String filler;
  private final List<Lane> choices = new ArrayList<>();
  private final Map<Lane, Integer> counts = new HashMap<>();
  private final List<Outgoing> unconfirmed = new ArrayList<>();
  private final long startedNs = System.nanoTime();
  private long composed;
  private boolean finished;

  public static void main(String[] none) throws Exception {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (Assignment assignment : new Gson().fromJson(input.readLine(), Assignment[].class)) new CoreClients(assignment);
    new Thread(CoreClients::reportProgress).start();
    while (input.readLine() != null) composing = false;
    for (PrintWriter history : histories) history.close();
    Runtime.getRuntime().halt(0);
  }

  private static void reportProgress() {
    for (; ; pause(100)) {
      System.out.printf("{\"confirmations\":{\"core\":%s},\"deliveries\":%s,\"finished\":%s}%n",
          confirmations, deliveries, unfinished.get() == 0);
    }
  }

  private CoreClients(Assignment assignment) throws IOException {
    this.assignment = assignment;
    sent = history("sent");
    received = history("received");
    dice = new Random((assignment.seed + assignment.address).hashCode());
    filler = new String(dice.ints(1 << 16, 'A', 'Z' + 1).toArray(), 0, 1 << 16);
    for (Lane lane : assignment.lanes) choices.addAll(Collections.nCopies(lane.weight, lane));
    unfinished.incrementAndGet();
    new Thread(() -> keepConnected(assignment.sendPorts, this::send)).start();
    new Thread(() -> keepConnected(assignment.receivePorts, this::receive)).start();
  }

  private PrintWriter history(String ending) throws IOException {
    Path file = Path.of(assignment.folder, assignment.address + "." + ending);
    PrintWriter history = new PrintWriter(Files.newBufferedWriter(file));
    histories.add(history);
    return history;
  }

  private void keepConnected(int[] ports, Work work) {
    for (int turn = 0; ; turn++, pause(100)) {
      String url = "tcp://127.0.0.1:" + ports[turn % ports.length] + OPTIONS;
      try (ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory(url);
          Connection connection = factory.createConnection(assignment.address, assignment.password)) {
        connection.start();
        work.on(connection.createSession(Session.SESSION_TRANSACTED));
      } catch (JMSException | RuntimeException failure) {
        System.err.println(java.time.Instant.now() + " " + assignment.address + ": " + failure);
      }
    }
  }

  private void send(Session session) throws JMSException {
    MessageProducer producer = session.createProducer(null);
    // Making one asks the node about it.
    Map<String, Queue> queues = new HashMap<>();
    while (!finished) {
      if (unconfirmed.isEmpty()) compose();
      for (Outgoing outgoing : unconfirmed) {
        Message message = session.createTextMessage(outgoing.body);
        message.setStringProperty("_AMQ_DUPL_ID", outgoing.key);
        sent.write("sent " + outgoing.key + " " + checksum(outgoing.body) + "\n");
        String to = outgoing.lane.to;
        if (!queues.containsKey(to)) queues.put(to, session.createQueue(to));
        producer.send(queues.get(to), message, DeliveryMode.PERSISTENT, outgoing.lane.priority, 0);
      }
      if (!unconfirmed.isEmpty()) session.commit();
      for (Outgoing outgoing : unconfirmed) sent.write("confirmed " + outgoing.key + "\n");
      confirmations.addAndGet(unconfirmed.size());
      if (unconfirmed.size() < TRANSACTION_MAX) pause(TICK_MS);
      unconfirmed.clear();
      finished = !composing;
    }
    unfinished.decrementAndGet();
    pause(Long.MAX_VALUE);
  }

  private void compose() {
    double due = assignment.rate * (System.nanoTime() - startedNs) / 1e9;
    for (; composed < due && unconfirmed.size() < TRANSACTION_MAX; composed++) {
      Lane lane = choices.get(dice.nextInt(choices.size()));
      String key = lane.id + " " + (counts.merge(lane, 1, Integer::sum) - 1);
      int at = dice.nextInt(filler.length() - 1000);
      String large = dice.nextInt(LARGE_ONE_IN) == 0 ? filler.repeat(17) : "";
      unconfirmed.add(new Outgoing(lane, key, key + " " + filler.substring(at, at + dice.nextInt(1000)) + large));
    }
  }

  private void receive(Session session) throws JMSException {
    MessageConsumer consumer = session.createConsumer(session.createQueue(assignment.address));
    received.write("connected\n");
    for (long place = 0, acknowledged = 0; ; ) {
      Message message = consumer.receive(place > acknowledged ? 5 : 1000);
      if (message != null) {
        record(message);
        place++;
      }
      if (place > acknowledged && (message == null || place - acknowledged >= TRANSACTION_MAX)) {
        received.write("acknowledging\n");
        session.commit();
        while (acknowledged < place) received.write("acknowledged " + acknowledged++ + "\n");
      }
    }
  }

  private void record(Message message) throws JMSException {
    String body = message.getBody(String.class);
    Matcher key = KEY.matcher(body);
    received.write(String.join(" ", "got", key.lookingAt() ? key.group() : "? ?", checksum(body),
        message.getStringProperty("stmq_from"), message.getStringProperty("stmq_id"),
        message.getJMSRedelivered() ? "again\n" : "first\n"));
    deliveries.incrementAndGet();
  }

  private static String checksum(String body) {
    CRC32 crc = new CRC32();
    crc.update(body.getBytes(UTF_8));
    return Long.toString(crc.getValue());
  }

  private static void pause(long ms) {
    try {
      Thread.sleep(ms);
    } catch (InterruptedException interruption) {
      throw new IllegalStateException(interruption);
    }
  }
}
