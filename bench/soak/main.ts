import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { check } from '../chaos/checker/check.ts';
import { Dice } from '../chaos/dice.ts';
import { figure, printTable, printVerdict } from '../chaos/report.ts';
import type { Site } from '../chaos/site.ts';
import { Tree } from '../chaos/tree.ts';
import { conclude, pause } from '../chaos/waiting.ts';
import { positiveInteger } from '../options.ts';
import { anonymousMb, family } from '../usage.ts';
import { trendOf } from './trend.ts';

const SAMPLE_SECONDS = 5;
const RECONNECT_MS = 500;

/** Duplicate ids are kept for a day, so their tables cannot level off in a shorter run. */
const DISK_USE = `
  SELECT (pg_database_size(current_database()) - ids) / 1e6 AS "tablesMb", ids / 1e6 AS "idsMb",
         (SELECT sum(size) FROM pg_ls_waldir()) / 1e6 AS "walMb"
  FROM (SELECT coalesce(sum(pg_total_relation_size(oid)), 0) AS ids FROM pg_class WHERE relname ~ '^duplicates_[0-9]+$') AS kept`;

const options = new Command('npm run soak --')
  .description('Keeps a tree of real nodes under steady load, and checks that nothing grows; see docs/testing.md.')
  .option('--minutes <count>', 'length of the run', positiveInteger, 30)
  .option('--rate <count>', 'messages a second', positiveInteger, 1500)
  .option('--retention <duration>', 'how long the journal and the archive keep a message', '1m')
  .parse()
  .opts<{ readonly minutes: number; readonly rate: number; readonly retention: string }>();

/** Megabytes, by what they measure. */
const series = new Map<string, { readonly kind: 'memory' | 'disk' | undefined; readonly values: number[] }>();

async function sample({ name, members, database }: Site, file: string): Promise<void> {
  const note = (what: string, kind: 'memory' | 'disk' | undefined, value: unknown): void => {
    const key = `${name}: ${what}`;
    series.set(key, { kind, values: [...(series.get(key)?.values ?? []), Number(value)] });
    appendFileSync(file, `${Math.round(process.uptime())},"${key}",${Number(value).toFixed(1)}\n`);
  };
  const server = family(database.postmaster());
  for (const [index, member] of members.entries()) {
    const pids = family(member.process?.child.pid as number).filter((pid) => !server.includes(pid));
    note(`memory of process ${index + 1}, with its sandboxes`, 'memory', anonymousMb(pids));
  }
  note('memory of PostgreSQL, without its shared buffers', 'memory', anonymousMb(server));
  const [disk] = await database.query<Record<'tablesMb' | 'idsMb' | 'walMb', string>>(DISK_USE);
  note('tables', 'disk', disk?.tablesMb);
  note('write-ahead log, which max_wal_size bounds', undefined, disk?.walMb);
  note('duplicate ids, kept for a day', undefined, disk?.idsMb);
}

async function soak(tree: Tree): Promise<string[]> {
  await tree.start({ archive: [{ to: 'RZD.MSK', keep: options.retention }], journal: { keep: options.retention } });
  const dice = new Dice('soak');
  const relays = tree.sites.flatMap(({ clientRelays }) => clientRelays);
  const cuts = setInterval(() => dice.pick(relays.filter(({ carries }) => carries))?.cut(), RECONNECT_MS);
  const startedMs = Date.now();
  for (let seconds = SAMPLE_SECONDS; seconds <= 60 * options.minutes; seconds += SAMPLE_SECONDS) {
    await pause(Math.max(0, startedMs + 1000 * seconds - Date.now()));
    for (const site of tree.sites) await sample(site, join(tree.directory, 'samples.csv'));
    if (seconds % 60 === 0) console.log(`${seconds / 60} min: ${figure(tree.confirmations)} confirmed`);
  }
  clearInterval(cuts);
  const rate = (1000 * tree.confirmations) / (Date.now() - startedMs);
  const slow = rate < 0.9 * options.rate ? [`The tree carried only ${figure(rate)} messages a second`] : [];
  return [...slow, ...(await tree.drain())];
}

await conclude(async () => {
  const tree = new Tree('soak', { seed: 'soak', rate: options.rate, backlog: false });
  console.log(`In ${tree.directory}`);
  const complaints = await soak(tree).finally(() => tree.stop());
  const rows = [...series].map(([what, { kind, values }]) => {
    const { middleMb, lastMb, isFlat } = trendOf(kind ?? 'disk', values);
    if (kind && !isFlat) complaints.push(`Not flat: ${what}`);
    return [what, middleMb, lastMb, !kind ? 'not judged' : isFlat ? 'flat' : 'GROWS'];
  });
  printTable(['', 'MB in the middle third', 'In the last third', 'Verdict'], rows);
  const passed = printVerdict(await check(tree.histories), complaints);
  if (passed) tree.remove();
  return passed;
});
