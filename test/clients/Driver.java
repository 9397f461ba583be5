import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import aos2.client.Client;
import aos2.client.ClientException;
import aos2.client.ClientOptions;
import aos2.client.Delivery;
import aos2.client.Message;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;

/** The Java client behind the lines that drivers.ts describes. */
public class Driver {
  private final List<Delivery> held = new ArrayList<>();
  private final List<String> changes = new CopyOnWriteArrayList<>();
  private final Map<String, String> given = new HashMap<>();
  private final Map<String, Object> answer = new HashMap<>();
  private Client client;

  public static void main(String[] args) throws Exception {
    Driver driver = new Driver();
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) System.out.println(driver.run(line));
  }

  private String run(String line) throws Exception {
    given.clear();
    answer.clear();
    for (String word : line.split("\t")) given.put(word.split("=", 2)[0], word.split("=", 2)[1]);
    try {
      call();
    } catch (ClientException error) {
      answer.putAll(Map.of("code", word(error.code()), "message", error.getMessage()));
      answer.putAll(Map.of("condition", error.condition().orElse(""), "dedupId", error.dedupId().orElse("")));
    } catch (IllegalArgumentException error) {
      answer.putAll(Map.of("code", "invalid", "message", error.getMessage()));
    }
    return answer.entrySet().stream().map(Object::toString).collect(joining("\t"));
  }

  private void call() throws Exception {
    switch (given.get("call")) {
      case "connect" -> connect();
      case "changes" -> answer.put("changes", String.join(",", changes));
      case "send" -> answer.put("messageId", client.send(given.get("to"), message()));
      case "burst" -> burst();
      case "receive" -> client.receive(given.get("from"), time("timeoutMs")).ifPresent(this::describe);
      case "settle" -> settle();
      case "consume" -> consume();
      case "request" -> answer.put("text", client.request(given.get("to"), message(), time("timeoutMs")).text());
      case "reply" -> client.reply(held.get(number("handle")), message());
      case "close" -> client.close();
      default -> throw new IllegalStateException("No such call");
    }
  }

  private void connect() {
    var options = new ClientOptions(List.of(given.get("urls").split(",")), given.get("user"), given.get("password"));
    if (given.containsKey("timeoutMs")) options.timeout(time("timeoutMs"));
    if (given.containsKey("idleTimeoutMs")) options.idleTimeout(time("idleTimeoutMs"));
    if (given.containsKey("prefetch")) options.prefetch(number("prefetch"));
    if (given.containsKey("ca")) options.ca(Path.of(given.get("ca")));
    if (given.containsKey("p12")) options.certificate(Path.of(given.get("p12")), given.get("p12Password"));
    options.onConnectionChange(loss -> changes.add(loss.map(error -> word(error.code())).orElse("back")));
    client = Client.connect(options);
  }

  private Message message() {
    String text = given.get("text");
    Message message = text != null ? Message.text(text) : Message.bytes(HexFormat.of().parseHex(given.get("hex")));
    if (given.containsKey("type")) message.type(given.get("type"));
    if (given.containsKey("priority")) message.priority(number("priority"));
    if (given.containsKey("ttlMs")) message.ttl(time("ttlMs"));
    if (given.containsKey("receipt")) message.receipt();
    if (given.containsKey("dedupId")) message.dedupId(given.get("dedupId"));
    if (!given.containsKey("typed")) return message;
    message.property("text", "вагон").property("flag", true).property("int", 57).property("long", 1L << 40);
    return message.property("double", 0.5).property("not-a.name", -1);
  }

  private void burst() throws InterruptedException {
    List<CompletableFuture<String>> sends = new ArrayList<>();
    for (int index = 0; index < number("count"); index++) {
      String text = String.valueOf(index);
      boolean odd = text.equals(given.get("oddOne"));
      int size = number(odd && given.containsKey("oddSize") ? "oddSize" : "size");
      String to = given.get(odd && given.containsKey("oddTo") ? "oddTo" : "to");
      sends.add(client.sendAsync(to, Message.text(text + " ".repeat(size - text.length()))));
    }
    StringJoiner failures = new StringJoiner(",");
    for (int index = 0; index < sends.size(); index++) {
      try {
        sends.get(index).get();
      } catch (ExecutionException error) {
        failures.add(index + ":" + word(((ClientException) error.getCause()).code()));
      }
    }
    answer.put("failures", failures);
  }

  private void describe(Delivery message) {
    answer.put("handle", held.size());
    if (message.id() != null) answer.putAll(Map.of("id", message.id(), "from", message.from(), "to", message.to()));
    answer.putAll(Map.of("path", String.join(",", message.path()), "type", message.type().orElse("")));
    answer.putAll(Map.of("priority", message.priority(), "redelivered", message.redelivered()));
    answer.putAll(Map.of("reason", message.reason().orElse(""), "correlationId", message.correlationId().orElse("")));
    answer.put("hex", HexFormat.of().formatHex(message.bytes()));
    var properties = message.properties().entrySet().stream().map(each -> each.getKey() + ":" + each.getValue());
    answer.put("properties", properties.sorted().collect(joining(",")));
    message.notice().ifPresent(notice -> answer.putAll(Map.of("notice", word(notice.kind()), "ref", notice.ref())));
    held.add(message);
  }

  private void settle() {
    String[] handles = given.get("handles").split(",");
    StringJoiner settled = new StringJoiner(",");
    for (int index = 0; index < handles.length; index++) {
      Delivery message = held.get(Integer.parseInt(handles[index]));
      settled.add(String.valueOf(switch (given.get("outcomes").split(",")[index]) {
        case "acknowledge" -> message.acknowledge();
        case "release" -> message.release();
        default -> message.reject();
      }));
    }
    answer.put("settled", settled);
  }

  private void consume() throws InterruptedException {
    StringJoiner seen = new StringJoiner(",");
    for (int left = number("count"); left > 0; left--) {
      Delivery message = client.receive(Duration.ofSeconds(30)).orElseThrow();
      message.acknowledge();
      seen.add(message.text().trim() + (message.redelivered() ? "*" : ""));
    }
    answer.put("seen", seen);
  }

  private int number(String name) {
    return Integer.parseInt(given.get(name));
  }

  private Duration time(String name) {
    return Duration.ofMillis(number(name));
  }

  private static String word(Enum<?> value) {
    return value.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
