import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Directory } from '../node/directory/index.ts';
import { parseAddress, parseRecipients } from '../node/message/index.ts';
import { seed } from './kit/property-seed.ts';

const routesOf = ({ node, parent, children = [], subscribers = [], routes = [] }) =>
  new Directory({
    node,
    parent: parent && { node: parent },
    children: children.map((child) => ({ node: child })),
    subscribers: subscribers.map((address) => ({ address })),
    routes,
  }).routes;
const where = (routes, address) => {
  const found = routes.resolve(parseAddress(address));
  return found ? `${found.kind} ${found.name}` : 'unknown';
};

const msk = {
  node: 'RZD.MSK',
  parent: 'RZD',
  children: ['RZD.MSK.TULA'],
  subscribers: ['RZD.MSK.ASOUP', 'RZD.MSK.ASOUP.WAGONS.EMPTY', 'RZD.MSK.TULA.MOVED'],
  routes: [{ prefix: 'RZD.MSK.ETRAN', via: 'RZD' }],
};

test.each([
  ['RZD.MSK.ASOUP', 'subscriber RZD.MSK.ASOUP'],
  ['rzd.msk:asoup', 'subscriber RZD.MSK.ASOUP'],
  ['RZD.MSK.ASOUP.WAGONS', 'subscriber RZD.MSK.ASOUP'],
  ['RZD.MSK.ASOUP.WAGONS.EMPTY.7', 'subscriber RZD.MSK.ASOUP.WAGONS.EMPTY'],
  ['RZD.MSK.ASOUP2', 'unknown'],
  ['RZD.MSK', 'unknown'],
  ['RZD.MSKA', 'link RZD'],
  ['RZD.MSK.TULA.DESK', 'link RZD.MSK.TULA'],
  ['RZD.MSK.TULA.MOVED', 'subscriber RZD.MSK.TULA.MOVED'],
  ['RZD.MSK.ETRAN.DOCS', 'link RZD'],
  ['UZ.KIEV', 'link RZD'],
])('%s goes to %s', (address, expected) => {
  expect(where(routesOf(msk), address)).toBe(expected);
});

test("a route for the node's own name catches the unknown addresses, and a root knows nothing else", () => {
  const routes = routesOf({ ...msk, routes: [{ prefix: 'RZD.MSK', via: 'RZD.MSK.TULA' }] });
  expect(where(routes, 'RZD.MSK.NOBODY')).toBe('link RZD.MSK.TULA');
  expect(where(routes, 'RZD.MSK.ASOUP')).toBe('subscriber RZD.MSK.ASOUP');
  expect(where(routesOf({ node: 'RZD' }), 'UZ.KIEV')).toBe('unknown');
});

test.each([
  ['RZD.МSK', /Cyrillic letter "М" \(U\+041C\) stands at position 5; type the Latin "M"/],
  ['RZD.MSK ', /character " " \(U\+0020\) stands at position 8/],
  ['RZD..MSK', /a name is missing beside "." at position 5/],
  ['RZD:MSK:A', /a second ":" stands at position 8/],
  ['', /it is empty/],
  ['A'.repeat(256), /longer than 255/],
])('the bad address %j is refused with its cause', (address, cause) => {
  expect(() => parseAddress(address)).toThrow(cause);
});

test('a list counts each recipient once, and is bounded', () => {
  expect(parseRecipients('A.B, a:b ,C').map((address) => address.text)).toEqual(['A.B', 'C']);
  expect(() => parseRecipients('A,'.repeat(1001))).toThrow(/at most 1000 recipients/);
});

const names = fc.array(fc.constantFrom('A', 'AA', 'B', 'A-1'), { minLength: 1, maxLength: 5 });
const starts = (prefix, address) => prefix.every((name, index) => address[index] === name);

test('in any tree and any spelling, a message ends at the longest matching subscriber by the shortest way', () => {
  const distinct = fc.uniqueArray(names, { selector: (path) => path.join('.'), maxLength: 25, size: 'max' });
  const property = fc.property(
    distinct,
    fc.nat(8),
    names,
    fc.nat(),
    fc.boolean(),
    (paths, count, target, from, legacy) => {
      const longest = (among, path) =>
        among.filter((each) => starts(each, path)).sort((a, b) => b.length - a.length)[0];
      const full = (path) => ['R', ...path].join('.');
      const nodes = [[], ...paths.slice(0, count)];
      const subscribers = paths.slice(count);
      const parentOf = (node) => node.length > 0 && longest(nodes, node.slice(0, -1));
      const tables = new Map(
        nodes.map((node) => [
          full(node),
          routesOf({
            node: full(node),
            parent: parentOf(node) && full(parentOf(node)),
            children: nodes.filter((other) => parentOf(other) === node).map(full),
            subscribers: subscribers.filter((path) => longest(nodes, path) === node).map(full),
          }),
        ]),
      );
      const spelled = legacy
        ? full(target)
            .toLowerCase()
            .replace(/\.(?=[^.]*$)/, ':')
        : full(target);
      const visited = [full(nodes[from % nodes.length])];
      let step = where(tables.get(visited[0]), spelled);
      for (; step.startsWith('link '); step = where(tables.get(step.slice(5)), spelled)) {
        expect(visited).not.toContain(step.slice(5));
        visited.push(step.slice(5));
      }
      const owner = longest([...nodes, ...subscribers], target);
      expect(step).toBe(subscribers.includes(owner) ? `subscriber ${full(owner)}` : 'unknown');
      expect(visited.at(-1)).toBe(full(longest(nodes, target)));
    },
  );
  fc.assert(property, { seed, numRuns: 2000 });
});
