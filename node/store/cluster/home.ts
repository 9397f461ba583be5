import { type ChildProcess, execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, fstatSync, fsyncSync, mkdirSync, openSync } from 'node:fs';
import { ALLOCATOR_SETTINGS } from './settings.ts';
import { shortPath } from './socket-directory.ts';

interface Account {
  readonly uid: number;
  readonly gid: number;
}

/** The directory that belongs to PostgreSQL's user, and the way to run a program as that user. */
export class Home {
  readonly path: string;
  /** Where a client finds the server's socket. */
  readonly clientPath: string;
  /**
   * The directory as PostgreSQL's programs name it. On Linux they inherit it as descriptor 3. That needs no right to
   * the folders above it, such as /root, grants none, and is short enough for a socket at any depth.
   */
  readonly serverPath: string;
  private readonly descriptor: number;
  private readonly account: Account | undefined;

  constructor(path: string) {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    this.path = path;
    this.descriptor = openSync(path, 'r');
    this.clientPath = shortPath(path, this.descriptor);
    this.serverPath = process.platform === 'linux' ? '/proc/self/fd/3' : path;
    if (process.getuid?.() !== 0) return;
    const { uid, gid } = fstatSync(this.descriptor);
    this.account = uid === 0 ? unprivilegedAccount() : { uid, gid };
    // A copy made by root, as from a backup, belongs to root throughout.
    if (uid === 0) execFileSync('chown', ['-Rh', `${this.account.uid}:${this.account.gid}`, path]);
  }

  /** Starts in a session of its own, out of reach of Ctrl-C, and without the secrets in the node's environment. */
  async spawn(program: string, parameters: readonly string[], output: number, cwd = '/'): Promise<ChildProcess> {
    const child = spawn(program, parameters, {
      ...this.account,
      cwd,
      detached: true,
      env: { PATH: '/usr/bin:/bin', LC_ALL: 'C', ...ALLOCATOR_SETTINGS },
      stdio: ['ignore', output, output, this.descriptor],
    });
    await once(child, 'spawn').catch((error: Error) => {
      const user = this.account ? ` as user ${this.account.uid}, who must be able to reach it` : '';
      throw new Error(`Cannot run ${program}${user}: ${error.message}`);
    });
    return child;
  }

  flush(): void {
    fsyncSync(this.descriptor);
  }

  close(): void {
    closeSync(this.descriptor);
  }
}

/** PostgreSQL refuses to run as root. */
function unprivilegedAccount(): Account {
  const override = process.env.AOS2_POSTGRES_USER;
  const names = override ? [override] : ['postgres', 'nobody'];
  for (const name of names) {
    const [uid, gid] = ['-u', '-g'].map((flag) => spawnSync('id', [flag, '--', name], { encoding: 'utf8' }).stdout);
    if (Number(uid) > 0) return { uid: Number(uid), gid: Number(gid) };
  }
  throw new Error(
    `PostgreSQL cannot run as root, and there is no unprivileged user "${names.join('" or "')}". ` +
      'Name one in AOS2_POSTGRES_USER',
  );
}
