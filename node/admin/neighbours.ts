import { DEFAULT_PARENT_ROLES } from '../directory/index.ts';
import { rehearse } from '../flows/index.ts';
import { answerProbe, answerTrace, type Topic, type Tree } from '../journal/index.ts';
import type { Caller, Inbound, LinkStatus, Outbound } from '../links/index.ts';
import { addressKey } from '../message/index.ts';
import { Authority } from './authority.ts';
import { jsonOf, readAnswer, readBody } from './bodies.ts';
import type { ActiveNode, AdministeredNode } from './server.ts';

const QUESTION_BYTES_MAX = 2 ** 21;

/** For one request: the states of the links are read once, when first needed. */
export function treeOf(node: AdministeredNode, { broker, links, connectors }: ActiveNode): Tree {
  const { directory } = broker;
  const roles = directory.definition.parent?.roles ?? DEFAULT_PARENT_ROLES;
  let states: Map<string, LinkStatus> | undefined;
  return {
    broker,
    openToParent: new Authority({ kind: 'admin', name: 'the parent', roles }, directory).branches('auditor'),
    link(key) {
      states ??= new Map(node.status(false).links.map((link) => [addressKey(link.node), link]));
      return states.get(key);
    },
    outlet: (queue) => connectors.outlet(queue),
    rehearse: (flow, copy, content) => rehearse(broker, flow, copy, content),
    async ask(neighbour, topic, question, timeoutMs) {
      const reply = await links.call(neighbour, topic, { head: null, body: [JSON.stringify(question)] }, timeoutMs);
      return readAnswer(reply.body, neighbour);
    },
  };
}

/** Answers a neighbour's part of a trace or a probe. */
export async function serveNeighbour(
  node: AdministeredNode,
  active: ActiveNode,
  topic: Topic,
  request: Inbound,
  { node: name, role }: Caller,
): Promise<Outbound> {
  const question = jsonOf(await readBody(request.body.iterator({ destroyOnReturn: false }), QUESTION_BYTES_MAX));
  const answer = topic === 'trace' ? answerTrace : answerProbe;
  const found = await answer(treeOf(node, active), question, { key: addressKey(name), role });
  return { head: null, body: [JSON.stringify(found)] };
}
