import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.dataformat.xml.XmlMapper;
import jakarta.jms.BytesMessage;
import jakarta.jms.Connection;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.activemq.artemis.core.remoting.impl.invm.InVMRegistry;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;
import org.apache.camel.CamelContext;
import org.apache.camel.Endpoint;
import org.apache.camel.Exchange;
import org.apache.camel.Producer;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.component.jms.JmsComponent;
import org.apache.camel.impl.DefaultCamelContext;
import org.springframework.jms.connection.CachingConnectionFactory;

/** Artemis with Camel in one JVM. The arguments are the queues; the stylesheet is order.xsl in the current directory. */
public final class Routes extends RouteBuilder {
  private static final List<String> WORKS = List.of("XPATH", "XSLT", "JSON");
  private static final int BATCH_MAX = 1000;
  private static final String TO = "destination";

  public static void main(String[] queues) throws Exception {
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    });
    start(() -> Launcher.main(queues));
    while (InVMRegistry.instance.getAcceptor(0) == null) Thread.sleep(20);
    ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory("vm://0?consumerWindowSize=4194304&minLargeMessageSize=1500000&initialConnectAttempts=-1");
    factory.setCacheDestinations(true);
    CamelContext camel = new DefaultCamelContext();
    camel.disableJMX();
    camel.setStreamCaching(false);
    camel.addComponent("jms", JmsComponent.jmsComponent(new CachingConnectionFactory(factory)));
    camel.addRoutes(new Routes());
    camel.start();
    Connection connection = factory.createConnection();
    connection.start();
    for (String work : WORKS) start(() -> consumeInBatches(camel, connection, work));
    System.out.println("routes: Camel " + camel.getVersion());
  }

  @Override
  public void configure() {
    ObjectMapper json = new ObjectMapper();
    ObjectWriter xml = new XmlMapper().writer().withRootName("order");
    from("direct:XPATH").choice()
        .when(xpath("/order/head/business = 'billing'")).setProperty(TO, constant("BENCH.A"))
        .otherwise().setProperty(TO, constant("BENCH.B"));
    from("direct:XSLT").to("xslt:file:order.xsl?output=bytes&contentCache=true").setProperty(TO, constant("BENCH.A"));
    from("direct:JSON")
        .process(exchange -> {
          org.apache.camel.Message message = exchange.getMessage();
          message.setBody(xml.writeValueAsBytes(json.readTree(message.getBody(byte[].class))));
        })
        .setProperty(TO, constant("BENCH.A"));
    for (String work : WORKS) {
      from("jms:BENCH." + work + "-EACH?transacted=true&lazyCreateTransactionManager=false&cacheLevelName=CACHE_CONSUMER")
          .to("direct:" + work)
          .choice().when(exchangeProperty(TO).isEqualTo("BENCH.A")).to("jms:BENCH.A").otherwise().to("jms:BENCH.B");
    }
  }

  /** Camel's JMS component commits each message. This feeds the same routes, and commits all that is waiting at once. */
  private static void consumeInBatches(CamelContext camel, Connection connection, String work) throws Exception {
    Session session = connection.createSession(Session.SESSION_TRANSACTED);
    MessageConsumer consumer = session.createConsumer(session.createQueue("BENCH." + work));
    MessageProducer producer = session.createProducer(null);
    producer.setDisableMessageID(true);
    producer.setDisableMessageTimestamp(true);
    Map<String, Queue> queues = new HashMap<>();
    for (String name : List.of("BENCH.A", "BENCH.B")) queues.put(name, session.createQueue(name));
    Endpoint endpoint = camel.getEndpoint("direct:" + work);
    Producer route = endpoint.createProducer();
    route.start();
    while (true) {
      Message message = consumer.receive();
      for (int count = 1; message != null; message = count++ < BATCH_MAX ? consumer.receive(1) : null) {
        Exchange exchange = endpoint.createExchange();
        exchange.getMessage().setBody(message.getBody(byte[].class));
        route.process(exchange);
        if (exchange.getException() != null) throw exchange.getException();
        BytesMessage output = session.createBytesMessage();
        output.writeBytes(exchange.getMessage().getBody(byte[].class));
        producer.send(queues.get(exchange.getProperty(TO, String.class)), output);
      }
      session.commit();
    }
  }

  private interface Work {
    void run() throws Exception;
  }

  private static void start(Work work) {
    new Thread(() -> {
      try {
        work.run();
      } catch (Exception error) {
        throw new IllegalStateException(error);
      }
    }).start();
  }
}
