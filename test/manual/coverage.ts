// Which check each fenced block of the manual gets. One that gets none fails test/manual.test.ts.
import { blockWith, fileNameOf } from './pages.ts';
import { PROGRAMS } from './programs.ts';
import { commandsOf, isShell } from './shell.ts';

/** test/peers/manual.test.ts runs the commands and programs of these pages. */
export const WALKED = [
  'README.md',
  ...[
    'quick-start',
    'administration',
    'api',
    'archive',
    'backup',
    'business-processes',
    'clients',
    'commands',
    'core',
    'directory',
    'flows',
    'jms',
    'legacy-profiles',
    'logins',
    'messaging',
    'monitoring',
    'store',
    'tls',
    'trace',
    'web-services',
  ].map((name) => `docs/${name}.md`),
];

/** Each translation has the blocks of its original, but for their comments. */
export const TRANSLATIONS = { 'README.ru.md': 'README.md', 'docs/quick-start.ru.md': 'docs/quick-start.md' };

/** Kinds of block that another test takes from the page and runs. */
export const RUN_ELSEWHERE = [
  { page: 'docs/rest.md', language: 'sh', test: 'test/rest-docs.test.ts' },
  { page: 'docs/archive.md', language: 'sql', test: 'test/archive.test.ts' },
];

const blocksNamed = (entries) =>
  Object.fromEntries(Object.entries(entries).map(([name, [page, mark]]) => [name, blockWith(page, mark)]));

/** Blocks with a test of their own, which finds them here. */
export const SINGLES = blocksNamed({
  apiError: ['docs/api.md', '"problems"'],
  replay: ['docs/archive.md', '"selection"'],
  configFault: ['docs/configuration.md', 'did you mean'],
  notices: ['docs/legacy-profiles.md', 'notices:'],
  module: ['docs/steps.md', 'export default'],
  telegram: ['docs/steps.md', '"phrases"'],
  helmValues: ['docs/deployment.md', 'tlsSecret'],
  bean: ['docs/core.md', '@MessageDriven'],
  storeQueries: ['docs/store.md', 'stored_messages'],
  dryRun: ['docs/administration.md', 'a dry run:'],
  flowFault: ['docs/flows.md', '<fault>'],
  alert: ['docs/monitoring.md', '"raisedAt"'],
});

/** Blocks that are not run, and why. Their `aos2` and `npm run` lines are still held to the real commands. */
export const NOT_RUN = [
  ['README.md', 'npm start', 'test/demo.test.ts runs the first in a fresh clone, and the second would run itself'],
  ['docs/architecture.md', 'one commit', 'a diagram'],
  ['docs/availability.md', 'standby process', 'a diagram'],
  ['docs/availability.md', 'synchronous_mode', "Patroni's own keys, which test/kit/patroni.ts sets too"],
  ['docs/backup.md', '--old-bin', 'needs a second PostgreSQL, as test/peers/postgres-upgrade.test.ts has'],
  ['docs/business-processes.md', 'run.js', 'test/examples.test.ts runs both programs'],
  ['docs/clients.md', 'rates.config.ts', 'a benchmark'],
  ['docs/commands.md', '--install-links', 'test/peers/package.test.ts installs in both ways'],
  ['docs/commands.md', '--peer', 'needs a queue manager; test/legacy-inspect.test.ts browses its double'],
  ['docs/core.md', '/subsystem=', 'needs WildFly, and the page says that it has not been run'],
  ['docs/deployment.md', 'systemctl', 'changes the system as root; test/deploy does so in a system of its own'],
  ['docs/deployment.md', 'docker run', 'needs Docker, and the page says that it has not been run'],
  ['docs/deployment.md', 'docker compose', 'needs Docker, and the page says that it has not been run'],
  ['docs/deployment.md', 'helm install', 'needs a cluster; test/deploy installs the chart in an API server'],
  ['docs/jms.md', 'spring.artemis', "Spring's own keys, which test/spring.test.ts sets too"],
  ['docs/jms.md', 'JMS_TCK=', 'needs the TCK, and takes minutes'],
  ['docs/monitoring.md', '--duration', 'loads a node for minutes; test/monitor-commands.test.ts runs short loads'],
  ['docs/stdp.md', 'knows no address', 'a sample of a notice, which test/stdp.test.ts draws'],
].map(([page, mark, reason]) => ({ block: blockWith(page, mark), reason }));

const isSetApart = (block) => Object.values(SINGLES).includes(block) || NOT_RUN.some((entry) => entry.block === block);

/** What a walk may call. Anything else might change the machine. */
const HARMLESS = /^(aos2|curl|openssl|node|npm|mvn|java|cmake|build\/\w+|echo|export|mkdir|cd|kill|wait)$/;

const callsOnly = (block, programs) => isShell(block) && commandsOf(block).every(([program]) => programs.test(program));

export function isRunnable(block) {
  const canRun = callsOnly(block, HARMLESS) || block.language in PROGRAMS || Boolean(fileNameOf(block));
  return canRun && WALKED.includes(block.page) && !isSetApart(block);
}

export const isConfig = (block) => block.language === 'yaml' && !isSetApart(block);

/** All that it calls is this project's own, and so can be held to the real options, scripts and files. */
const isOwnCommands = (block) => block.language === 'sh' && callsOnly(block, /^(aos2|npm|npx|node)$/);

export const isAccountedFor = (block) =>
  [isRunnable, isConfig, isOwnCommands, isSetApart].some((holds) => holds(block)) ||
  block.page in TRANSLATIONS ||
  RUN_ELSEWHERE.some(({ page, language }) => page === block.page && language === block.language);
