/** An address holds only letters, digits, dots and the like, so none of these needs escaping. */
export interface Target {
  readonly address: string;
  /** The AMQP listener, as `host:port`. */
  readonly listener: string;
  readonly tls: boolean;
  /** The URL of the HTTP port. */
  readonly origin: string;
}

/** In each the subscriber writes to itself and takes the next message, with its password in `AOS2_PASSWORD`. */
export function snippetsFor({ address: written, listener, tls, origin }: Target) {
  // In HTTP's Basic scheme, the colon of the legacy spelling would end the user name.
  const address = written.replace(':', '.');
  const url = `${tls ? 'amqps' : 'amqp'}://${listener}`;
  const curl = `curl${origin.startsWith('https:') ? ' --cacert ca.crt' : ''} -u "${address}:$AOS2_PASSWORD"`;
  const access = `--url ${url}${tls ? ' --ca ca.crt' : ' --allow-plaintext'} --user ${address}`;
  const jms = (factory: string, factoryUrl: string): string => `import jakarta.jms.*;
import ${factory};

ConnectionFactory factory = new ${factory.split('.').at(-1)}("${factoryUrl}");
try (JMSContext context = factory.createContext("${address}", System.getenv("AOS2_PASSWORD"))) {
  Queue own = context.createQueue("${address}");
  context.createProducer().send(own, "Hello");
  System.out.println(context.createConsumer(own).receiveBody(String.class, 5000));
}`;
  return {
    command: `aos2 send ${access} --to ${address} --text Hello
aos2 receive ${access} --count 1`,

    rest: `${curl} --data-binary Hello ${origin}/queues/${address}
${curl} -d autoAck=true -d wait=5 ${origin}/queues/${address}/receive`,

    typescript: `${tls ? "import { readFileSync } from 'node:fs';\n" : ''}import { Client } from 'aos2/client';

const client = await Client.connect({
  urls: '${url}',
  user: '${address}',
  password: process.env.AOS2_PASSWORD,${tls ? "\n  tls: { ca: readFileSync('ca.crt') }," : ''}
});
await client.send('${address}', 'Hello');
const message = await client.receive({ timeoutMs: 5000 });
console.log(message?.from, message?.text);
message?.acknowledge();
await client.close();`,

    java: `import aos2.client.*;
${tls ? 'import java.nio.file.Path;\n' : ''}import java.time.Duration;
import java.util.List;

var options = new ClientOptions(List.of("${url}"), "${address}", System.getenv("AOS2_PASSWORD"))${tls ? '\n    .ca(Path.of("ca.crt"))' : ''};
try (Client client = Client.connect(options)) {
  client.send("${address}", Message.text("Hello"));
  client.receive(Duration.ofSeconds(5)).ifPresent(message -> {
    System.out.println(message.from() + " " + message.text());
    message.acknowledge();
  });
}`,

    cpp: `#include <aos2/client.hpp>
#include <cstdlib>
#include <iostream>

int main() {
  aos2::Options options{{"${url}"}, "${address}", std::getenv("AOS2_PASSWORD")};${tls ? '\n  options.tls.ca = "ca.crt";' : ''}
  aos2::Client client(options);
  client.send("${address}", aos2::Message("Hello"));
  if (auto message = client.receive(std::chrono::seconds(5))) {
    std::cout << message->from() << " " << message->text() << "\\n";
    message->acknowledge();
  }
}`,

    qpid: jms('org.apache.qpid.jms.JmsConnectionFactory', `${url}${tls ? '?transport.trustStoreLocation=ca.p12' : ''}`),

    artemis: jms(
      'org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory',
      `tcp://${listener}${tls ? '?sslEnabled=true&trustStorePath=ca.p12' : ''}`,
    ),
  };
}
