import { resolve } from 'node:path';
import { z } from 'zod';
import { type BridgeSettings, type LegacySettings, MANAGER_DEFAULTS } from '../../legacy-aos/bridge/settings.ts';
import type { QueueName } from '../../legacy-aos/mq/index.ts';
import type { Profile } from '../../legacy-aos/profile/index.ts';
import { parseWhole } from '../notation/index.ts';
import { address, flag, scalar, section, timeout } from '../notation/shapes.ts';
import { loadProfile } from './profile.ts';
import { ccsid, encoding } from './profile-schema.ts';

const MQ_PORT = 1414;
/** The lengths of the fields in MQ's structures. */
const CONNECTION_LENGTH_MAX = 264;
export const KEY_REPOSITORY_BYTES_MAX = 256;
/** The client's structures hold ASCII names, so its code page must extend ASCII. */
const CLIENT_CCSIDS = ['1208', '1251', '866'];

function mqName(lengthMax: number): z.ZodString {
  const remedy = `use 1 to ${lengthMax} Latin letters, digits and . _ / %, in the case that MQ shows`;
  return z.string().regex(new RegExp(`^[\\w./%]{1,${lengthMax}}$`), remedy);
}

function line(lengthMax: number): z.ZodString {
  return z.string().regex(new RegExp(`^\\P{Cc}{1,${lengthMax}}$`, 'u'), `use 1 to ${lengthMax} characters on one line`);
}

/** Gives MQ's own form, `host(port)`. The binding cannot take an IPv6 address. */
function parseConnection(text: string): string {
  const connection = text.split(',').map((part) => {
    const [, host, inBrackets, afterColon] = /^\s*([\w.-]+)(?:\((\d+)\)|:(\d+))?\s*$/.exec(part) ?? [];
    if (!host) throw new Error('write host(port) with a name or an IPv4 address, or several separated by commas');
    return `${host}(${parseWhole(inBrackets ?? afterColon ?? String(MQ_PORT), 1, 65_535)})`;
  });
  if (connection.join().length <= CONNECTION_LENGTH_MAX) return connection.join();
  throw new Error(`MQ takes at most ${CONNECTION_LENGTH_MAX} characters here`);
}

const objectName = mqName(48);
const remoteQueue = section({ queue: objectName, manager: objectName });
const file = z.string().min(1, 'it is empty; name a file');

export const bridgeSchema = section({
  manager: objectName.optional(),
  profile: file,
  put: objectName.optional(),
  remote: remoteQueue.optional(),
  get: objectName.optional(),
  replyTo: remoteQueue.optional(),
  drain: objectName.optional(),
});

const managerSchema = section({
  name: objectName,
  connection: scalar(parseConnection),
  channel: mqName(20),
  user: line(1024).optional(),
  password: line(256).optional(),
  tls: section({
    cipher: z.string().regex(/^\w{1,32}$/, "write the channel's SSLCIPH, such as ANY_TLS12_OR_HIGHER"),
    keyRepository: file,
    keyPassword: line(256).optional(),
    certificateLabel: z
      .string()
      .regex(/^[ -~]{1,64}$/, 'use 1 to 64 ASCII characters')
      .optional(),
    peerName: line(1024).optional(),
  }).optional(),
  allowPlaintext: flag.optional(),
  ccsid: z.enum(CLIENT_CCSIDS).transform(Number).optional(),
  native: section({ ccsid, encoding })
    .transform(({ ccsid: codedCharSetId, encoding }) => ({ codedCharSetId, encoding }))
    .optional(),
  stateQueue: objectName.optional(),
  timeout: timeout.optional(),
});

export const legacySchema = section({
  managers: z.array(managerSchema).default([]),
  nodes: z.array(address).default([]),
  nodesComplete: flag.optional(),
  twin: bridgeSchema.optional(),
});

export type BridgeFile = z.output<typeof bridgeSchema>;
type LegacyFile = z.output<typeof legacySchema>;

/** Fills in the defaults of the MQ keys, and reads each profile once. Paths start at `folder`. */
export class MqKeys {
  private readonly legacy: LegacyFile | undefined;
  private readonly folder: string;
  private readonly profiles = new Map<string, Profile>();

  constructor(legacy: LegacyFile | undefined, folder: string) {
    this.legacy = legacy;
    this.folder = folder;
  }

  settings(): LegacySettings | undefined {
    if (!this.legacy) return undefined;
    const { managers, nodes, nodesComplete, twin } = this.legacy;
    return {
      managers: managers.map(({ timeout: timeoutMs = MANAGER_DEFAULTS.timeoutMs, allowPlaintext, tls, ...rest }) => ({
        ...rest,
        ccsid: rest.ccsid ?? MANAGER_DEFAULTS.ccsid,
        stateQueue: rest.stateQueue ?? MANAGER_DEFAULTS.stateQueue,
        timeoutMs,
        tls: tls && { ...tls, keyRepository: resolve(this.folder, tls.keyRepository) },
      })),
      nodes,
      nodesComplete,
      twin: twin && this.bridge(twin),
    };
  }

  /** The entry with its `mq` key, if it has one, made ready. */
  entry<Entry extends { readonly mq?: BridgeFile | undefined }>({
    mq,
    ...rest
  }: Entry): Omit<Entry, 'mq'> & { mq?: BridgeSettings } {
    return mq ? { ...rest, mq: this.bridge(mq) } : rest;
  }

  private bridge({ manager, profile, remote, replyTo, ...queues }: BridgeFile): BridgeSettings {
    const name = (given: typeof remote): QueueName | undefined =>
      given && { queue: given.queue, queueManager: given.manager };
    const path = resolve(this.folder, profile);
    const loaded = this.profiles.get(path) ?? loadProfile(path);
    this.profiles.set(path, loaded);
    return {
      ...queues,
      manager: manager ?? this.legacy?.managers[0]?.name ?? '',
      profile: loaded,
      remote: name(remote),
      replyTo: name(replyTo),
    };
  }
}
