import { expect, it } from 'vitest';
import { apiAs, OPENAPI, validatorOf } from '../api-kit.ts';
import { PASSWORD } from '../kit/client.ts';
import { Relay } from '../kit/proxy.ts';
import { childrenNamed, parentOf, startTree, TestNode } from '../kit/tree.ts';
import { QUICK } from '../monitor-kit.ts';
import { inspectInBoth, openConsole, sees, visit } from './kit.ts';

const monitoring = { ...QUICK, checkEveryMs: 200, historyStepMs: 1000, stuckLinkMs: 500 };

it('leads from a cut link on the map to the waiting message, and shows it delivered once the link is back', async () => {
  const [root, middle] = await startTree(['R', 'R.M'], () => ({ monitoring }));
  middle.reload({ children: childrenNamed('R.M.T') });
  const relay = await Relay.to(middle.port);
  const leaf = await TestNode.start('R.M.T', { parent: parentOf(middle, relay.url), monitoring });
  await leaf.linked();
  const page = await openConsole(root);
  await sees(page, '3 of 3');

  relay.open = false;
  relay.cut();
  await expect.poll(() => middle.status().alerts).toHaveLength(1);
  await (await root.login('A')).send('R.M.T.B', 'a telegram');
  await sees(page, /The link to R.M.T has been down for .*; 1 message waits/);
  expect(await page.locator('[data-node="R.M.T"]').getAttribute('data-tone')).toBe('bad');
  await inspectInBoth(page, 'map');

  await page.getByRole('link', { name: 'Alerts' }).click();
  await sees(page.getByRole('row', { name: /Stuck link/ }), 'Critical');
  await inspectInBoth(page, 'alerts');
  await page.getByRole('link', { name: 'R.M', exact: true }).click();
  await sees(page.getByRole('row', { name: /R\.M\.T/ }).first(), 'Down');
  await inspectInBoth(page, 'node');

  await visit(page, '/map');
  await page.getByRole('link', { name: /^Link to R.M.T: Down/ }).click();
  await sees(page, 'Waiting at R.M');
  await inspectInBoth(page, 'link');
  await page.getByRole('link', { name: /^R-[\da-f]{12}-/ }).click();
  await sees(page.getByRole('alert'), 'Waits at R.M: R.M.T.B');
  await sees(page.locator('[data-stop="R.M"]'), 'The link is down');
  await inspectInBoth(page, 'trace-waiting');

  relay.open = true;
  await sees(page.locator('[data-stop="R.M.T"]'), 'Nobody reads the queue');
  await (await leaf.login('B')).receive('R.M.T.B');
  await sees(page.locator('[data-stop="R.M.T"]'), 'Delivered');

  await page.getByRole('link', { name: 'Events' }).click();
  await page.getByLabel('Kind').selectOption('Links');
  await sees(page, 'Link down');
  await expect.poll(() => page.getByText('Alert raised').count()).toBe(0);
  await inspectInBoth(page, 'events');
}, 300_000);

/** The test's PostgreSQL takes too few connections for 72 nodes, so this answer stands in for theirs. */
function treeOf72() {
  const roads = 'OKT KLG MSK GOR SEV SKV UVS PRV KBS SVR YUR ZSB KRS VSB ZAB DVS'.split(' ');
  const since = new Date(Date.now() - 420_000).toISOString();
  const faults = { 'RZD.GOR.NOD2': { state: 'down', waiting: 18_250 }, 'RZD.ZSB': { waiting: 5400, oldestMs: 95_000 } };
  const nodeOf = (node, rate, children = []) => {
    if (faults[node]?.state) return { node, state: 'down', roles: [], children };
    const links = children.map(({ node: child, vitals }) => {
      const perSecond = (vitals?.acceptedPerSecond ?? 0) / 2;
      const usual = { role: 'child', state: 'up', since, held: false, waiting: 0, oldestMs: 0 };
      return { node: child, ...usual, sentPerSecond: perSecond, receivedPerSecond: perSecond * 0.8, ...faults[child] };
    });
    const slowest =
      node === 'RZD.KBS.NOD1'
        ? { kind: 'subscriber', name: `${node}.ASU`, waiting: 920, oldestMs: 64_000, full: false }
        : undefined;
    const vitals = {
      acceptedPerSecond: rate,
      deadLetters: 0,
      waiting: slowest?.waiting ?? 0,
      slowest,
      links,
      alerts: [],
    };
    return { node, state: 'up', roles: [], vitals, children };
  };
  const regions = (road, place) =>
    Array.from({ length: place < 7 ? 4 : 3 }, (_, at) => nodeOf(`RZD.${road}.NOD${at + 1}`, 20 + 7 * place + 31 * at));
  return nodeOf(
    'RZD',
    2400,
    roads.map((road, place) => nodeOf(`RZD.${road}`, 300 + 20 * place, regions(road, place))),
  );
}

it('keeps 72 nodes apart and legible, and marks only those in trouble', async () => {
  const tree = treeOf72();
  validatorOf(OPENAPI.components.schemas.Node).parse(JSON.parse(JSON.stringify(tree)));
  const page = await openConsole(await TestNode.start('RZD'), '/events');
  await page.context().route('**/api/nodes?*', (route) => route.fulfill({ json: tree }));
  await page.setViewportSize({ width: 1440, height: 1000 });
  await visit(page, '/map');
  await sees(page, '71 of 72');
  const cards = await page.locator('[data-node]').evaluateAll((all) =>
    all.map((card) => ({
      ...card.dataset,
      ...card.getBoundingClientRect().toJSON(),
      isCut: [...card.querySelectorAll('span')].some((text) => text.scrollWidth > text.clientWidth),
    })),
  );
  await inspectInBoth(page, 'map-72');
  expect(cards).toHaveLength(72);
  expect(cards.filter(({ tone }) => tone !== 'good').map(({ node }) => node)).toEqual(['RZD.GOR.NOD2', 'RZD.KBS.NOD1']);
  expect(cards.filter(({ isCut, right, bottom }) => isCut || right > 1440 || bottom > 1000)).toEqual([]);
  const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  expect(cards.filter((one) => cards.some((other) => overlap(one, other)))).toEqual([]);
  expect(await page.getByRole('link', { name: /queue RZD.KBS.NOD1.ASU is behind/ }).getAttribute('href')).toBe(
    '/console/queues/subscriber/RZD.KBS.NOD1.ASU?node=RZD.KBS.NOD1',
  );
});

it('closes a connection after saying what is lost, audits changes, and offers an auditor no action', async () => {
  const reader = { name: 'reader', password: PASSWORD, roles: [{ role: 'auditor' }] };
  const node = await TestNode.start('N', { admins: [{ name: 'admin', password: PASSWORD }, reader] });
  await Promise.all([node.login('A'), node.login('B')]);
  const api = await apiAs(node, 'admin');
  await api.post('/api/groups', { address: 'N.G', members: ['N.A'], owner: 'Freight' });
  await api.patch('/api/groups/N.G', { owner: '<img src=x onerror=alert(1)>' });
  const page = await openConsole(node, '/connections');
  await inspectInBoth(page, 'connections');
  await page.getByRole('row', { name: /N\.A/ }).getByRole('button').click();
  await sees(page.getByRole('dialog'), 'temporary queues are lost');
  await page.getByRole('dialog').getByRole('button', { name: 'Disconnect' }).click();
  await page.getByRole('row', { name: /N\.A/ }).waitFor({ state: 'detached' });
  expect((await api.get('/api/connections')).items).toMatchObject([{ name: 'N.B' }]);

  await visit(page, '/audit');
  await sees(page, 'connections.close');
  await page.getByRole('button', { name: 'groups.update' }).click();
  await inspectInBoth(page, 'audit');
  expect(await page.getByRole('dialog').getByRole('cell').allTextContents()).toEqual([
    'owner',
    'Freight',
    '<img src=x onerror=alert(1)>',
  ]);

  const other = await openConsole(node, '/connections', { user: 'reader' });
  await sees(other, 'N.B');
  expect(await other.getByRole('button', { name: 'Disconnect' }).count()).toBe(0);
});
