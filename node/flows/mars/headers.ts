import type { Value } from '../../message/index.ts';
import type { Message } from '../message.ts';
import { textOf } from '../routing/expressions.ts';

const BRANCH_HEADERS = ['HROUTE_HOP_KEY', 'HRoute_Hop_Key1', 'HRoute_Hope_key'];
const BRANCH_DEFAULT = '0';

/** Gives the trimmed value, and an empty text for a header that is absent. */
export type HeaderReader = (name: string) => string;

/** A message's properties as MARS has them: text, under names that compare without case. */
export class Headers {
  private readonly message: Message;
  private readonly spellings = new Map<string, string[]>();

  constructor(message: Message) {
    this.message = message;
    for (const name of message.head.properties.keys()) {
      const known = this.spellings.get(name.toLowerCase());
      if (known) known.push(name);
      else this.spellings.set(name.toLowerCase(), [name]);
    }
  }

  readonly get: HeaderReader = (name) => {
    const { head, envelope } = this.message;
    const values = this.spelled(name).map((each) => textOf(head.properties.get(each))?.trim() ?? '');
    return (
      agreed(values, name) || (name.toLowerCase() === 'jmstype' && (envelope.label.fields.type ?? head.subject)) || ''
    );
  };

  /** An empty text removes a header. Other spellings go too, so that no receiver can read a sender's own. */
  with(changes: Readonly<Record<string, string>>): Message {
    return this.message.withProperties(
      Object.entries(changes).flatMap(([name, value]): [string, Value | undefined][] => [
        ...this.spelled(name).map((each): [string, undefined] => [each, undefined]),
        [name, value || undefined],
      ]),
    );
  }

  /** As `with`, but `JMSType` becomes the message's type. */
  withTyped(changes: Readonly<Record<string, string>>): Message {
    const { JMSType: type = '' } = changes;
    return this.with({ ...changes, JMSType: '', stmq_type: type }).withHead({ subject: type || undefined });
  }

  private spelled(name: string): readonly string[] {
    return this.spellings.get(name.toLowerCase()) ?? [];
  }
}

function agreed(values: readonly string[], name: string): string {
  const [value = '', other] = new Set(values.filter(Boolean));
  if (other === undefined) return value;
  throw new Error(`the header ${name} is spelled in two ways with different values; send one`);
}

export function branchOf(header: HeaderReader): string {
  return agreed(BRANCH_HEADERS.map(header), BRANCH_HEADERS[0] as string) || BRANCH_DEFAULT;
}
