import { putting } from '../../node/directory/index.ts';
import { SUBSCRIBER } from './stage.ts';

const TITLES = 'BP_ID,SYS_ID,ROUTE_HOP,ORGANIZATION,JMS_TYPE,SENDER,RECEIVER,WORK_FLAG,TRANS_HOP,ROUTE_TO'.split(',');
const CELLS = 'P,ADP,0,ORG,T,A,B,1,0,OUT'.split(',');
const row = Object.fromEntries(TITLES.map((title, place) => [title, CELLS[place]]));

/** A subscriber asks as a system that the table gives it. */
const lookup = (query) => ({
  role: 'auditor',
  wholeNode: true,
  also: ['subscriber'],
  async prepare({ node }) {
    await node.change(
      putting('tables', { name: 'mars-systems', key: ['ADDRESS'], rows: [{ ADDRESS: SUBSCRIBER, SYS_ID: 'ADP' }] }),
      putting('tables', { name: 'mars-processes', key: ['BP_ID'], rows: [row] }),
    );
    return { query: `HSYS_ID=ADP${query}` };
  },
});

export const rows = {
  'GET /api/mars/getBp': lookup('&JMSType=T&HSender=A&HReceiver=B&HOrganization=ORG'),
  'GET /api/mars/getMeta': lookup('&HBPID=P&HROUTE_HOP=0&HOrganization=ORG'),
  'GET /api/mars/getProperties': lookup(''),
  'PUT /api/mars/tables/{table}': {
    role: 'administrator',
    wholeNode: true,
    prepare: () => ({ params: ['processes'], body: `${TITLES}\n${CELLS}\n` }),
  },
};
