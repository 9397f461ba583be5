import com.google.gson.*;
import java.io.*;
import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

/** Kafka's own client, which answers each line of JSON with one. Bytes are written as Latin-1 strings. */
public class KafkaClient {
  static final Gson GSON = new GsonBuilder().serializeNulls().create();
  static final Map<String, KafkaProducer<byte[], byte[]>> TRANSACTIONS = new HashMap<>();
  static Map<String, Object> common;

  static class Item {
    Integer partition;
    long offset, timestamp;
    String key, value;
    List<List<String>> headers = new ArrayList<>();
  }

  static class Request {
    String action, topic, group, transaction;
    int partitions;
    short replicas = 1;
    long offset;
    Map<String, String> config = Map.of();
    List<Item> records;
  }

  public static void main(String[] parameters) throws Exception {
    common = Map.of("bootstrap.servers", parameters[0]);
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      try {
        System.out.println(GSON.toJson(Map.of("result", answer(GSON.fromJson(line, Request.class)))));
      } catch (Exception error) {
        System.out.println(GSON.toJson(Map.of("error", error.toString())));
      }
    }
    System.exit(0);
  }

  static Object answer(Request request) throws Exception {
    switch (request.action) {
      case "produce" -> produce(request);
      case "commit" -> TRANSACTIONS.get(request.transaction).commitTransaction();
      case "abort" -> TRANSACTIONS.get(request.transaction).abortTransaction();
      case "read" -> {
        return read(request.topic);
      }
      default -> {
        try (Admin admin = Admin.create(common)) {
          return administer(admin, request);
        }
      }
    }
    return true;
  }

  static Object administer(Admin admin, Request request) throws Exception {
    String topic = request.topic;
    switch (request.action) {
      case "create" ->
          admin.createTopics(List.of(new NewTopic(topic, request.partitions, request.replicas).configs(request.config))).all().get();
      case "grow" -> admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(request.partitions))).all().get();
      case "delete" -> admin.deleteTopics(List.of(topic)).all().get();
      case "trim" ->
          admin.deleteRecords(Map.of(new TopicPartition(topic, 0), RecordsToDelete.beforeOffset(request.offset))).all().get();
      case "offsets" -> {
        Map<String, Long> offsets = new TreeMap<>();
        admin.listConsumerGroupOffsets(request.group).partitionsToOffsetAndMetadata().get()
            .forEach((partition, offset) -> offsets.put(partition.toString(), offset.offset()));
        return offsets;
      }
      default -> throw new IllegalArgumentException(request.action);
    }
    return true;
  }

  static KafkaProducer<byte[], byte[]> producer(Request request) {
    Map<String, Object> config = new HashMap<>(common);
    config.putAll(request.config);
    if (request.transaction != null) config.put("transactional.id", request.transaction);
    KafkaProducer<byte[], byte[]> producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer());
    if (request.transaction != null) producer.initTransactions();
    return producer;
  }

  /** A transaction stays open until it is committed or aborted. */
  static void produce(Request request) throws Exception {
    boolean isPlain = request.transaction == null;
    KafkaProducer<byte[], byte[]> producer =
        isPlain ? producer(request) : TRANSACTIONS.computeIfAbsent(request.transaction, name -> producer(request));
    if (!isPlain) producer.beginTransaction();
    List<java.util.concurrent.Future<RecordMetadata>> sent = new ArrayList<>();
    for (Item item : request.records) {
      var record = new ProducerRecord<>(request.topic, item.partition, bytes(item.key), bytes(item.value));
      for (List<String> header : item.headers) record.headers().add(header.get(0), bytes(header.get(1)));
      sent.add(producer.send(record));
    }
    producer.flush();
    for (var each : sent) each.get();
    if (isPlain) producer.close();
  }

  static List<Item> read(String topic) throws Exception {
    List<Item> items = new ArrayList<>();
    Map<String, Object> config = new HashMap<>(common);
    config.put("fetch.max.wait.ms", 10);
    try (var consumer = new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      var partitions = consumer.partitionsFor(topic).stream().map(each -> new TopicPartition(topic, each.partition())).toList();
      consumer.assign(partitions);
      consumer.seekToBeginning(partitions);
      var ends = consumer.endOffsets(partitions);
      while (partitions.stream().anyMatch(each -> consumer.position(each) < ends.get(each))) {
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          Item item = new Item();
          item.partition = record.partition();
          item.offset = record.offset();
          item.timestamp = record.timestamp();
          item.key = text(record.key());
          item.value = text(record.value());
          for (var header : record.headers()) item.headers.add(Arrays.asList(header.key(), text(header.value())));
          items.add(item);
        }
      }
    }
    return items;
  }

  static byte[] bytes(String text) throws Exception {
    return text == null ? null : text.getBytes("ISO-8859-1");
  }

  static String text(byte[] bytes) throws Exception {
    return bytes == null ? null : new String(bytes, "ISO-8859-1");
  }
}
