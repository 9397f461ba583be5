import { onTestFinished } from 'vitest';
import { Relay as BareRelay } from '../../bench/chaos/relay.ts';

/** A relay that ends with the test. */
export class Relay extends BareRelay {
  static to(port) {
    const relay = new Relay(port);
    onTestFinished(() => relay.close());
    return relay.listen();
  }

  get url() {
    return `amqp://127.0.0.1:${this.port}`;
  }
}
