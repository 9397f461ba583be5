import { z } from 'zod';
import { BODY_BYTES_MAX, DKOI, ID_LENGTH, Networks, type NodeSettings, WINDOW_MAX } from '../../stdp/settings/index.ts';
import { parseEndpoint, parseSize, parseWhole } from '../notation/index.ts';
import { address, flag, scalar, section, timeout } from '../notation/shapes.ts';

const id = scalar((text) => {
  if (/[^\S ]|\p{C}/u.test(text)) throw new Error('it holds an invisible character or an unusual space; type it anew');
  if (DKOI.encode(text).length === ID_LENGTH) return text;
  throw new Error(`it has ${text.length} characters; write ${ID_LENGTH}, spaces included, such as "(11 8004 7)15"`);
});
const network = scalar((text) => {
  new Networks([text]);
  return text;
});
const server = scalar((text) => {
  const endpoint = parseEndpoint(text);
  if (endpoint.port === 0) throw new Error("give the server's port, such as 10.1.2.3:8085");
  return endpoint;
});
const window = scalar((text) => parseWhole(text, 1, WINDOW_MAX));

export const terminalSchema = section({
  id,
  from: z.array(network).min(1, 'it is empty; give the address that it connects from, such as [10.1.2.3]').optional(),
  connect: server.optional(),
  tls: flag.optional(),
  nodeId: id.optional(),
  window: window.optional(),
  uniqueIds: flag.optional(),
  closed: flag.optional(),
});

export const stdpSchema = section({
  id,
  ids: z.array(section({ id, address })).optional(),
  defaultSender: id.optional(),
  window: window.optional(),
  testInterval: timeout.optional(),
  answerTimeout: timeout.optional(),
  messageSize: scalar((text) => parseSize(text, 1, BODY_BYTES_MAX)).optional(),
});

export function toStdpSettings(file: z.output<typeof stdpSchema>): NodeSettings {
  const { testInterval, answerTimeout, messageSize, ...rest } = file;
  return { ...rest, testIntervalMs: testInterval, answerTimeoutMs: answerTimeout, messageBytesMax: messageSize };
}
