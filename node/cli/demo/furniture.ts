import { generatePassword } from '../../config/template.ts';
import { LOOPBACK } from '../../notation/index.ts';
import { type DemoNode, type DemoTree, STAND_IN } from './tree.ts';

export const FLOW = 'RZD.TO-JSON';
export const GROUP = 'RZD.STATIONS';
/** Leads to a queue at the other broker, from which the connector brings each message back. */
export const PARTNER_QUEUE = 'RZD.PARTNER-QUEUE';
/** Where a message starts the business process, and with which properties. */
export const PROCESS = {
  router: 'RZD.BP_ROUTER',
  headers: { HSYS_ID: 'ADP.STATION', HSender: 'STATION', HReceiver: 'SPB', HOrganization: 'RZD' },
};

const CONVERTER = 'RZD.CONVERTER';
const owner = 'Computing centre';

/** Through the API rather than the config, so that the console may change these entries and the audit has them. */
export async function furnish({ nodes, admin }: DemoTree): Promise<void> {
  const [root] = nodes as [DemoNode];
  const standIn = nodes.find(({ name }) => name === STAND_IN) as DemoNode;
  const ask = async (node: DemoNode, method: string, path: string, body: string): Promise<void> => {
    const headers = { Authorization: `Basic ${btoa(`${admin.name}:${admin.password}`)}` };
    const response = await fetch(`http://${LOOPBACK}:${node.httpPort}/api/${path}`, { method, headers, body });
    const answer = await response.text();
    if (!response.ok) throw new Error(`${node.name} has refused the demo's ${path}: ${answer}`);
  };
  const partner = { address: `${STAND_IN}.PARTNER`, password: generatePassword() };
  await ask(standIn, 'POST', 'subscribers', JSON.stringify(partner));
  const connector = {
    name: 'PARTNER',
    kind: 'amqp',
    urls: [`amqp://${LOOPBACK}:${standIn.amqpPort}`],
    user: partner.address,
    password: partner.password,
    targets: [{ name: partner.address, address: PARTNER_QUEUE }],
    sources: [{ name: partner.address, to: root.station.address }],
    owner,
  };
  for (const [collection, entry] of [...entriesOf(nodes), ['connectors', connector] as const]) {
    await ask(root, 'POST', collection, JSON.stringify(entry));
  }
  for (const [table, lines] of Object.entries(processTablesOf(root))) {
    await ask(root, 'PUT', `mars/tables/${table}`, lines.join('\n'));
  }
}

function entriesOf(nodes: readonly DemoNode[]): [collection: string, entry: object][] {
  const [{ station, subscriber }, ...others] = nodes as [DemoNode, ...DemoNode[]];
  return [
    ['archive', { name: 'everything', keep: '1h' }],
    ['flows', { address: FLOW, steps: ['telegramToJson', { set: { type: 'json' } }, { to: station.address }], owner }],
    ['flows', { address: PROCESS.router, steps: ['process', 'finish'], owner }],
    ['flows', { address: CONVERTER, steps: [{ process: { service: 'SRV.JSON' } }, 'telegramToJson', 'finish'], owner }],
    ['groups', { address: GROUP, members: others.map((node) => node.station.address), owner }],
    ['aliases', { address: 'RZD.DUTY', to: 'RZD.SPB.DUTY' }],
    ['queues', { name: 'REPORTS', readers: [subscriber.address], owner }],
    ['services', { name: 'inquiries', to: subscriber.address, owner }],
  ];
}

/** As lines of CSV. The processes come last, or their import would make queues for the names that are bound. */
function processTablesOf({ station }: DemoNode): Record<string, string[]> {
  return {
    systems: ['ADDRESS,SYS_ID', `${station.address},ADP.STATION`, `${PROCESS.router},*`],
    bindings: ['NAME,ADDRESS', `SRV.JSON.IN,${CONVERTER}`, 'ADP.SPB.IN,RZD.SPB.STATION'],
    processes: [
      'BP_ID,SYS_ID,ROUTE_HOP,ORGANIZATION,JMS_TYPE,SENDER,RECEIVER,WORK_FLAG,DESCR,TRANS_HOP,ROUTE_TO',
      'TELEGRAM.STATION.SPB,ADP.STATION,0,RZD,telegram,STATION,SPB,1,A station sends a telegram,0,SRV.JSON.IN',
      'TELEGRAM.STATION.SPB,SRV.JSON,1,RZD,telegram,STATION,SPB,1,It goes on as JSON,1,ADP.SPB.IN',
    ],
  };
}
