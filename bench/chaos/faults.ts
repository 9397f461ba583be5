import { signal } from '../processes.ts';
import { family, readProc } from '../usage.ts';
import type { ReplicatedDatabase } from './databases.ts';
import type { Dice } from './dice.ts';
import type { Relay } from './relay.ts';
import type { Member, Site } from './site.ts';
import { pause, until } from './waiting.ts';

export interface Scene {
  readonly site: Site;
  readonly dice: Dice;
  /** Resolves when the site's node confirms messages. */
  serves(): Promise<void>;
}

export interface Fault {
  readonly name: string;
  /** How often it is chosen, beside the others. */
  readonly weight: number;
  /** Each site suffers one fault of the node's own and one of its network at a time. */
  readonly layer: 'node' | 'network';
  readonly needs?: 'pair' | 'parent';
  /** Resolves when whatever an operator would put right has been put right. */
  strike(scene: Scene): Promise<void>;
}

const briefly = (dice: Dice): Promise<void> => pause(200 + dice.below(2800));
const activeOf = async (site: Site): Promise<Member> => (await site.active()).member;

async function frozen(pids: () => number[], meanwhile: (pids: number[]) => Promise<void>): Promise<void> {
  // The first is stopped before the list is made again, so that it starts no process unseen.
  signal(pids()[0] as number, 'SIGSTOP');
  const stopped = pids();
  for (const pid of stopped) signal(pid, 'SIGSTOP');
  await meanwhile(stopped).finally(() => {
    for (const pid of stopped) signal(pid, 'SIGCONT');
  });
}

function killDatabase({ database }: Site): Promise<void> {
  const kill = async (pids: number[]): Promise<void> => {
    // However fast the machine, the kill then finds sends that await their commit.
    await pause(100);
    for (const pid of pids) signal(pid, 'SIGKILL');
  };
  return frozen(() => family(database.postmaster()), kill);
}

async function restart({ site, dice }: Scene, how: NodeJS.Signals): Promise<Member> {
  const member = await activeOf(site);
  await member.stop(how);
  await pause(dice.below(500));
  member.start();
  return member;
}

/** Keeps the active process out of action until the other has taken over and confirms messages. */
async function replaced({ site, serves }: Scene, old: Member): Promise<void> {
  const other = site.members.find((member) => member !== old);
  await until(
    `the standby of ${site.name} takes over`,
    async () => (await other?.process?.status())?.state === 'active',
  );
  await serves();
}

async function stalled(relays: readonly Relay[], meanwhile: () => Promise<void>): Promise<void> {
  for (const relay of relays) relay.stall();
  await meanwhile().finally(() => {
    for (const relay of relays) relay.resume();
  });
}

/** The three things that a network does to connections. Each waits for one to strike, and for one to follow. */
function networkFaults(
  what: string,
  kind: Pick<Fault, 'layer' | 'needs'>,
  [cuts, partitions, losses]: readonly [number, number, number],
  relaysOf: (site: Site) => readonly Relay[] | Promise<readonly Relay[]>,
): Fault[] {
  const fault = (
    name: string,
    weight: number,
    harm: (relays: readonly Relay[], dice: Dice) => Promise<void>,
  ): Fault => ({
    name: `${what} ${name}`,
    weight,
    ...kind,
    async strike({ site, dice }) {
      const connected = (): Promise<void> =>
        until(`${site.name} has a ${what} connection`, async () => (await relaysOf(site)).some((each) => each.carries));
      await connected();
      await harm(await relaysOf(site), dice);
      await pause(100);
      await connected();
    },
  });
  return [
    fault('cut', cuts, async (relays) => {
      for (const relay of relays) relay.cut();
    }),
    fault('partition', partitions, (relays, dice) => stalled(relays, () => pause(500 + dice.below(5500)))),
    fault('silent loss', losses, async (relays, dice) => {
      const [up, down] = [dice.below(2000), dice.below(200)];
      const allowance = dice.pick([{ up }, { down }, { up, down }]);
      for (const relay of relays) relay.silence(allowance);
    }),
  ];
}

export const FAULTS: readonly Fault[] = [
  { name: 'node kill', weight: 10, layer: 'node', strike: async (scene) => void (await restart(scene, 'SIGKILL')) },
  { name: 'node stop', weight: 2, layer: 'node', strike: async (scene) => void (await restart(scene, 'SIGTERM')) },
  {
    name: 'node kill, and again in its recovery',
    weight: 3,
    layer: 'node',
    async strike(scene) {
      const member = await restart(scene, 'SIGKILL');
      await pause(scene.dice.below(2000));
      const victim = scene.site.members.find((other) => other !== member) ?? member;
      await victim.stop('SIGKILL');
      victim.start();
    },
  },
  {
    name: 'node freeze',
    weight: 5,
    layer: 'node',
    async strike({ site, dice }) {
      const pid = (await activeOf(site)).process?.child.pid as number;
      await frozen(
        () => [pid],
        () => briefly(dice),
      );
    },
  },
  {
    name: 'node freeze until takeover',
    weight: 2,
    layer: 'node',
    needs: 'pair',
    async strike(scene) {
      const old = await activeOf(scene.site);
      await frozen(
        () => [old.process?.child.pid as number],
        () => replaced(scene, old),
      );
    },
  },
  {
    name: 'database immediate stop',
    weight: 6,
    layer: 'node',
    async strike({ site: { database, name } }) {
      const pid = database.postmaster();
      signal(pid, 'SIGQUIT');
      await until(`the database of ${name} has stopped`, () => readProc(pid, 'cmdline') === '');
      await database.revive();
    },
  },
  {
    name: 'database kill',
    weight: 3,
    layer: 'node',
    async strike({ site }) {
      await killDatabase(site);
      await site.database.revive();
    },
  },
  {
    name: 'kill of node and database together',
    weight: 2,
    layer: 'node',
    async strike({ site }) {
      await killDatabase(site);
      await Promise.all(site.members.map((member) => member.stop('SIGKILL')));
      for (const member of site.members) member.start();
      await site.database.revive();
    },
  },
  {
    name: 'database freeze',
    weight: 3,
    layer: 'node',
    strike: ({ site, dice }) =>
      frozen(
        () => family(site.database.postmaster()),
        () => briefly(dice),
      ),
  },
  {
    name: 'database failover',
    weight: 4,
    layer: 'node',
    needs: 'pair',
    strike: ({ site }) => (site.database as ReplicatedDatabase).failOver(),
  },
  {
    name: 'database failover with unreplicated commits',
    weight: 2,
    layer: 'node',
    needs: 'pair',
    async strike({ site, dice }) {
      const database = site.database as ReplicatedDatabase;
      await database.standby.stop();
      await pause(200 + dice.below(800));
      await database.primary.stop();
      await database.standby.start();
      await database.failOver();
    },
  },
  {
    name: 'database partition until takeover',
    weight: 1,
    layer: 'node',
    needs: 'pair',
    async strike(scene) {
      const old = await activeOf(scene.site);
      await stalled(old.databaseRelays, () => replaced(scene, old));
    },
  },
  ...networkFaults('database', { layer: 'node', needs: 'pair' }, [3, 2, 2], async (site) => {
    return (await activeOf(site)).databaseRelays;
  }),
  ...networkFaults('link', { layer: 'network', needs: 'parent' }, [12, 8, 8], (site) => site.linkRelays),
  ...networkFaults('client', { layer: 'network' }, [12, 5, 4], (site) => site.clientRelays),
];
