import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseAddress } from '../message/address.ts';
import { causeOf, Failure, isLoopback } from '../notation/index.ts';

export function withConfig(program: Command, name: string, description: string): Command {
  const config = new Option('-c, --config <file>', "the node's config").env('AOS2_CONFIG').default('aos2.yaml');
  return program.command(name).description(description).addOption(config);
}

export function withLogin(command: Command, exampleUrl: string): Command {
  command
    .option('--url <url>', `reach the node at ${exampleUrl}, instead of through its config`)
    .addOption(new Option('-u, --user <name>', 'log in with this name').env('AOS2_USER'))
    .addOption(new Option('--password <password>', 'the variable hides it from other users').env('AOS2_PASSWORD'))
    .option('--allow-plaintext', 'send the login to another machine without TLS');
  return withTls(command);
}

export function withTls(command: Command): Command {
  return command
    .addOption(new Option('--ca <file>', "trust this CA for the node's certificate (PEM)").env('AOS2_CA'))
    .addOption(new Option('--cert <file>', 'log in with this certificate (PEM)').env('AOS2_CERT'))
    .addOption(new Option('--key <file>', "the certificate's private key (PEM)").env('AOS2_KEY'));
}

/** For a URL without TLS. Throws unless the login stays on this machine, or the user has allowed more. */
export function checkPlaintext(scheme: 'amqp' | 'http', host: string, isAllowed: boolean | undefined): void {
  if (isAllowed || isLoopback({ host, port: 0 })) return;
  throw new Failure(
    'badInput',
    `${scheme}:// would show the login to the network on the way to ${host}; use ${scheme}s://, or give --allow-plaintext`,
  );
}

/** Makes a parser's error one that commander reports with the option's name. */
export function checked<Value>(
  parse: (text: string, previous: Value) => Value,
): (text: string, previous: Value) => Value {
  return (text, previous) => {
    try {
      return parse(text, previous);
    } catch (error) {
      throw new InvalidArgumentError(causeOf(error));
    }
  };
}

export function addressText(text: string): string {
  return parseAddress(text).text;
}

export function addPair(text: string, previous: Record<string, string> | undefined): Record<string, string> {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new Error('write name=value');
  return { ...previous, [name]: value };
}
