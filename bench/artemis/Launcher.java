import java.io.File;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.core.config.CoreAddressConfiguration;
import org.apache.activemq.artemis.core.config.FileDeploymentManager;
import org.apache.activemq.artemis.core.config.impl.FileConfiguration;
import org.apache.activemq.artemis.core.io.SequentialFile;
import org.apache.activemq.artemis.core.io.SequentialFileFactory;
import org.apache.activemq.artemis.core.io.aio.AIOSequentialFileFactory;
import org.apache.activemq.artemis.core.io.nio.NIOSequentialFileFactory;
import org.apache.activemq.artemis.core.journal.impl.SimpleWaitIOCallback;
import org.apache.activemq.artemis.core.server.JournalType;
import org.apache.activemq.artemis.core.server.embedded.EmbeddedActiveMQ;
import org.apache.activemq.artemis.nativo.jlibaio.LibaioContext;

/** Runs Artemis in the current directory, with the class path's broker.xml, -Dtopics, and the arguments as queues. */
public final class Launcher {
  private static final int PROBE_BYTES = 4096;
  private static final int PROBE_WRITES = 250;
  private static final int PROBE_TRIES = 5;
  /** Only the first start measures, as `artemis create` would. */
  private static final Path TIMEOUT = Path.of("journal-buffer-timeout");

  public static void main(String[] queues) throws Exception {
    start(queues);
    Thread.currentThread().join();
  }

  static void start(String[] queues) throws Exception {
    FileConfiguration config = new FileConfiguration();
    new FileDeploymentManager("broker.xml").addDeployable(config).readConfiguration();
    for (String queue : queues) {
      config.addQueueConfiguration(QueueConfiguration.of(queue).setRoutingType(RoutingType.ANYCAST));
    }
    for (String topic : System.getProperty("topics", "").split(",")) {
      if (topic.isEmpty()) continue;
      config.addAddressConfiguration(new CoreAddressConfiguration().setName(topic).addRoutingType(RoutingType.MULTICAST));
    }
    if (!LibaioContext.isLoaded()) config.setJournalType(JournalType.NIO);
    if (!Files.exists(TIMEOUT)) Files.writeString(TIMEOUT, String.valueOf(measureBufferTimeoutNs(config)));
    int timeoutNs = Integer.parseInt(Files.readString(TIMEOUT));
    config.setJournalBufferTimeout_AIO(timeoutNs).setJournalBufferTimeout_NIO(timeoutNs).setPageSyncTimeout(timeoutNs);

    EmbeddedActiveMQ broker = new EmbeddedActiveMQ().setConfiguration(config).start();
    Runtime.getRuntime().addShutdownHook(new Thread(() -> {
      try {
        broker.stop();
      } catch (Exception failure) {
        failure.printStackTrace();
      }
    }));
    String version = broker.getActiveMQServer().getVersion().getFullVersion();
    System.out.printf("ready: Artemis %s, Java %s, %s journal, journal-buffer-timeout %d ns%n",
        version, Runtime.version(), config.getJournalType(), timeoutNs);
  }

  /** As `artemis create` tunes it: the time per flushed block, in the best of several bursts. */
  private static int measureBufferTimeoutNs(FileConfiguration config) throws Exception {
    SequentialFileFactory files = config.getJournalType() == JournalType.ASYNCIO
        ? new AIOSequentialFileFactory(new File("."), config.getJournalMaxIO_AIO())
        : new NIOSequentialFileFactory(new File("."), 1);
    files.setDatasync(true).start();
    SequentialFile file = files.createSequentialFile("probe");
    file.open();
    file.fill(PROBE_BYTES * PROBE_WRITES);
    long bestNs = Long.MAX_VALUE;
    for (int attempt = 0; attempt < PROBE_TRIES; attempt++) bestNs = Math.min(bestNs, timeBurstNs(files, file));
    file.delete();
    files.stop();
    return (int) (bestNs / PROBE_WRITES);
  }

  private static long timeBurstNs(SequentialFileFactory files, SequentialFile file) throws Exception {
    List<ByteBuffer> blocks = new ArrayList<>();
    while (blocks.size() < PROBE_WRITES) blocks.add(files.newBuffer(PROBE_BYTES).put(new byte[PROBE_BYTES]).flip());
    List<SimpleWaitIOCallback> writes = new ArrayList<>();
    file.position(0);
    long started = System.nanoTime();
    for (ByteBuffer block : blocks) {
      SimpleWaitIOCallback write = new SimpleWaitIOCallback();
      writes.add(write);
      file.writeDirect(block, true, write);
    }
    for (SimpleWaitIOCallback write : writes) write.waitCompletion();
    return System.nanoTime() - started;
  }
}
