import { existsSync } from 'node:fs';
import {
  browseQueue,
  legacyNodesOf,
  type MqMessage,
  type NodeSettings,
  type Peer,
  peersOf,
} from '../../../legacy-aos/index.ts';
import { loadConfig } from '../../config/load.ts';
import { loadProfile } from '../../config/profile.ts';
import { addressKey } from '../../message/index.ts';
import { Failure } from '../../notation/index.ts';
import { readCapture } from '../inspect/capture.ts';
import { Inspection, type Viewpoint } from '../inspect/inspection.ts';
import { RouteFinder } from '../inspect/route.ts';
import { plural, print } from '../terminal.ts';

export interface InspectOptions {
  readonly config: string;
  readonly profile?: string;
  readonly peer?: string;
  readonly queue?: string;
  readonly manager?: string;
  readonly ccsid?: number;
  readonly count: number;
}

/** A config is optional, unless it is named or an option needs it. */
export async function inspect(
  file: string | undefined,
  options: InspectOptions,
  isConfigNamed: boolean,
): Promise<void> {
  if (file !== undefined && options.queue !== undefined)
    throw new Failure('badInput', 'Give a file or --queue, not both');
  if (!(file ?? options.queue ?? options.peer))
    throw new Failure('badInput', 'Give a file, or --queue or --peer to browse a queue');
  const needsConfig = isConfigNamed || file === undefined || options.peer !== undefined;
  const settings =
    needsConfig || existsSync(options.config)
      ? loadConfig(options.config, process.env, { readsCertificates: false }).settings
      : undefined;
  const peer = settings && options.peer !== undefined ? findPeer(settings, options.peer) : undefined;
  const viewpoint: Viewpoint = {
    profile: options.profile === undefined ? peer?.profile : loadProfile(options.profile),
    peer,
    routes: settings && new RouteFinder(settings, peer),
    nodes: settings ? legacyNodesOf(settings) : [],
  };
  const messages = file === undefined ? await browse(settings, peer, options) : readCapture(file, options.ccsid);
  show(messages, viewpoint, options.count);
}

function findPeer(settings: NodeSettings, address: string): Peer {
  const peers = peersOf(settings);
  const peer = peers.find((candidate) => addressKey(candidate.address) === addressKey(address));
  if (peer) return peer;
  const known = peers.map((other) => other.address).join(', ') || 'none';
  throw new Failure('badInput', `The config has no peer ${address} on MQ; it has ${known}`);
}

function browse(
  settings: NodeSettings | undefined,
  peer: Peer | undefined,
  options: InspectOptions,
): Promise<MqMessage[]> {
  const managers = settings?.legacy?.managers ?? [];
  const wanted = options.manager ?? peer?.manager;
  const [manager, other] = managers.filter(({ name }) => wanted === undefined || name === wanted);
  if (!manager || other) {
    const known = managers.map(({ name }) => name).join(', ') || 'none';
    throw new Failure('badInput', `Name one of the config's legacy.managers with --manager; it has ${known}`);
  }
  const queue = options.queue ?? peer?.get;
  if (queue === undefined) throw new Failure('badInput', `${peer?.address} has no "get" queue; name one with --queue`);
  return browseQueue(manager, queue, options.count + 1);
}

function show(messages: Iterable<MqMessage>, viewpoint: Viewpoint, countMax: number): void {
  let [count, faulty] = [0, 0];
  for (const message of messages) {
    if (count === countMax) {
      print('More messages follow; raise --count to see them');
      break;
    }
    const { sections, hasFault } = new Inspection(message, viewpoint);
    const body = sections.map(({ title, text }) => `  ${title}\n${text.replace(/^(?=.)/gm, '    ')}`.trimEnd());
    print(`Message ${++count}\n${body.join('\n')}\n`);
    if (hasFault) faulty++;
  }
  if (faulty > 0) throw new Failure('failed', `${faulty} of ${plural(count, 'message')} would not get through`);
  print(`${plural(count, 'message')}${viewpoint.profile ? ', no faults' : '; give --profile to see the fields'}`);
}
