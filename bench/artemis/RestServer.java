import java.net.InetSocketAddress;
import java.util.concurrent.Executors;
import javax.ws.rs.GET;
import javax.ws.rs.Path;
import javax.ws.rs.PathParam;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.apache.activemq.artemis.rest.MessageServiceConfiguration;
import org.apache.activemq.artemis.rest.MessageServiceManager;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;
import org.jboss.resteasy.plugins.server.servlet.HttpServletDispatcher;
import org.jboss.resteasy.spi.Registry;

/** Launcher's broker with Artemis's REST interface in the same JVM. ../README.md gives the reason for each setting. */
@Path("/waiting")
public final class RestServer {
  private static final String BROKER =
      "vm://0?blockOnDurableSend=true&consumerWindowSize=32768&minLargeMessageSize=1500000";
  private static final int PRODUCERS = 64;

  private final MessageServiceManager manager = new MessageServiceManager(null);

  public static void main(String[] queues) throws Exception {
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    });
    Launcher.start(queues);
    new RestServer().serve();
  }

  private void serve() throws Exception {
    MessageServiceConfiguration settings = new MessageServiceConfiguration();
    settings.setUrl(BROKER);
    settings.setProducerSessionPoolSize(PRODUCERS);
    manager.setConfiguration(settings);
    // Its own pool needs a method that this broker no longer has.
    manager.setThreadPool(Executors.newCachedThreadPool());
    manager.start();

    HttpServletDispatcher resteasy = new HttpServletDispatcher();
    ServletHolder holder = new ServletHolder(resteasy);
    holder.setInitOrder(0);
    ServletContextHandler context = new ServletContextHandler();
    context.addServlet(holder, "/*");
    Server jetty = new Server(new InetSocketAddress("127.0.0.1", 0));
    jetty.setHandler(context);
    jetty.start();
    Registry resources = resteasy.getDispatcher().getRegistry();
    resources.addSingletonResource(manager.getQueueManager().getDestination());
    resources.addSingletonResource(this);
    System.out.println("rest: " + jetty.getURI().getPort());
  }

  /** For the benchmark's checks; the interface itself gives no depth. */
  @GET
  @Path("{queue}")
  public String waiting(@PathParam("queue") String queue) throws Exception {
    try (ClientSession session = manager.getQueueManager().getSessionFactory().createSession()) {
      return String.valueOf(session.queueQuery(SimpleString.of(queue)).getMessageCount());
    }
  }
}
