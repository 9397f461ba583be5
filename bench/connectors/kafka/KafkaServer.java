import java.util.ArrayList;
import java.util.List;

/** Formats the storage unless that is done, and runs Kafka in the same JVM, which saves a start. */
public class KafkaServer {
  /** The server's properties file, and any more options of kafka-storage. */
  public static void main(String[] parameters) throws Exception {
    List<String> format =
        new ArrayList<>(List.of("format", "--ignore-formatted", "--cluster-id", "YW9zMi1rYWZrYS1wZWVycw", "--config"));
    format.addAll(List.of(parameters));
    kafka.tools.StorageTool.execute(format.toArray(String[]::new), System.out);
    kafka.Kafka.main(new String[] {parameters[0]});
  }
}
