import org.apache.activemq.broker.BrokerService;

/** Runs ActiveMQ Classic in the current directory, with AMQP at the host and port given. */
public final class Classic {
  public static void main(String[] listener) throws Exception {
    BrokerService broker = new BrokerService();
    broker.setUseJmx(false);
    broker.addConnector("amqp://" + listener[0]);
    broker.start();
    System.out.println("ready");
    broker.waitUntilStopped();
  }
}
