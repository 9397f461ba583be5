import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, realpathSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { basename, dirname, join, resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import type { Admin, NodeStatus } from '../admin/index.ts';
import type { Changes } from '../config/changes.ts';
import { causeOf, Failure } from '../notation/index.ts';
import { http } from '../socket/http.ts';
import { SocketDirectory } from '../store/cluster/socket-directory.ts';

const ANSWER_TIMEOUT_MS = 60_000;

export interface ProcessStatus extends NodeStatus {
  readonly pid: number;
  /** The bound HTTP listener as `host:port`. */
  readonly http?: string | undefined;
}

export interface Controlled {
  status(): ProcessStatus;
  reload(): Promise<Changes>;
}

type Result<Command extends keyof Controlled> = Awaited<ReturnType<Controlled[Command]>>;
type Answer<Value> = { readonly result: Value } | { readonly kind: Failure['kind']; readonly message: string };

/**
 * The private sockets of the processes that run one config. They are found by the file's path and not its content,
 * so they can be reached while the file is broken, or from a shell that lacks the variables it uses.
 */
export class Control {
  private readonly file: string;
  private readonly group: string;
  private readonly sockets: SocketDirectory;

  constructor(file: string) {
    const folder = dirname(resolve(file));
    this.file = join(existsSync(folder) ? realpathSync(folder) : folder, basename(file));
    this.group = createHash('sha256').update(this.file).digest('hex').slice(0, 16);
    // Not TMPDIR, which often differs between a service and a login shell.
    this.sockets = new SocketDirectory(process.env.AOS2_RUN_DIR || `/tmp/aos2-${process.getuid?.()}`);
  }

  async isServed(): Promise<boolean> {
    return (await this.sockets.members(this.group)).length > 0;
  }

  /** Returns the function that ends the service. */
  async serve(node: Controlled, admin: Admin): Promise<() => void> {
    const server = http.createServer(async (incoming, response) => {
      const { url = '' } = incoming;
      if (url.startsWith('/api/')) return admin.serveLocal(incoming, response);
      let answer: Answer<unknown>;
      try {
        answer = { result: url === '/reload' ? await node.reload() : node.status() };
      } catch (error) {
        answer = { kind: error instanceof Failure ? error.kind : 'failed', message: causeOf(error) };
      }
      return void response.end(JSON.stringify(answer));
    });
    await this.sockets.join(this.group, server);
    return () => void server.close();
  }

  /** One result for each process: the active node and any standby. */
  async ask<Command extends keyof Controlled>(command: Command): Promise<Result<Command>[]> {
    return Promise.all((await this.socketPaths()).map((socketPath) => call<Result<Command>>(socketPath, command)));
  }

  /** Throws if there is none. */
  async socketPaths(): Promise<string[]> {
    const members = await this.sockets.members(this.group);
    if (members.length === 0) {
      throw new Error(`No node of this user runs with ${this.file}. Start it, or name its config with --config`);
    }
    return members;
  }
}

async function call<Value>(socketPath: string, command: string): Promise<Value> {
  const signal = AbortSignal.timeout(ANSWER_TIMEOUT_MS);
  const pending = http.request({ socketPath, method: 'POST', path: `/${command}`, agent: false, signal }).end();
  const [response]: IncomingMessage[] = await once(pending, 'response').catch((error: unknown) => {
    throw new Failure(signal.aborted ? 'timedOut' : 'failed', `The node did not answer: ${causeOf(error)}`);
  });
  const answer = (await json(response as IncomingMessage)) as Answer<Value>;
  if ('result' in answer) return answer.result;
  throw new Failure(answer.kind, answer.message);
}
