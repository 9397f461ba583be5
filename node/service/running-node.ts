import { once } from 'node:events';
import type pg from 'pg';
import type { Logger } from 'pino';
import { type Changes, planReload } from '../config/changes.ts';
import type { Config } from '../config/config.ts';
import { hostsOf } from '../config/database-url.ts';
import { loadConfigAside } from '../config/load-aside.ts';
import { causeOf } from '../notation/index.ts';
import { PrivateCluster } from '../store/cluster/index.ts';
import { Control, type Controlled, type ProcessStatus } from './control.ts';
import { HttpListener } from './http-listener.ts';
import { Service } from './service.ts';
import { trimWhenIdle } from './trim.ts';

/** The messaging service with all that stands around it: its PostgreSQL, its HTTP listener and its control socket. */
export class RunningNode implements Controlled {
  private readonly file: string;
  private readonly log: Logger;
  private readonly http: HttpListener;
  private config: Config;
  private readonly service: Service;
  private lastReload: Promise<unknown> = Promise.resolve();

  constructor(file: string, config: Config, log: Logger) {
    this.file = file;
    this.config = config;
    this.log = log;
    this.service = new Service(config.settings, log);
    const certificates = config.settings.tlsListeners?.includes('http') ? this.service.certificates : undefined;
    this.http = new HttpListener((request, response) => this.service.serveHttp(request, response), log, certificates);
  }

  /** Probes and `aos2 status` are answered from the first moment, as PostgreSQL may take long to recover. */
  async run(stop: AbortSignal): Promise<void> {
    const { http, storage } = this.config;
    const control = new Control(this.file);
    const hasSibling = await control.isServed();
    const endControl = await control.serve(this, this.service.admin);
    let cluster: PrivateCluster | undefined;
    try {
      if (http) await this.http.open(http, hasSibling);
      if ('database' in storage) await this.serve(hostsOf(storage.database), stop);
      else {
        this.service.monitor.dataFolder = storage.data;
        cluster = await PrivateCluster.start(storage.data, this.log).catch((error: NodeJS.ErrnoException) => {
          throw error.syscall ? new Error(`Cannot use the data folder (${error.message}). Change "data"`) : error;
        });
        await this.serve([cluster.connection], stop);
      }
    } finally {
      await cluster?.stop();
      this.http.close();
      endControl();
    }
  }

  status(): ProcessStatus {
    return { ...this.service.status(), pid: process.pid, http: this.http.address() };
  }

  /** Reloads take turns, so an older reading of the file never follows a newer one. */
  reload(): Promise<Changes> {
    const reloading = this.lastReload.then(() => this.applyFile());
    this.lastReload = reloading.catch((error: unknown) => {
      this.log.error({ cause: causeOf(error) }, 'the config was not reloaded; the previous one stays in force');
      this.service.monitor.events.record('reload-failed', "The config was not reloaded; the node's log has the cause");
    });
    return reloading;
  }

  private async applyFile(): Promise<Changes> {
    const wanted = await loadConfigAside(this.file);
    const { next, changes } = planReload(this.config, wanted);
    await this.service.reloadInTurn(next.settings);
    this.config = next;
    this.log.level = next.logLevel;
    this.log[changes.needRestart.length > 0 ? 'warn' : 'info'](changes, 'config reloaded');
    const { applied, needRestart } = changes;
    const outcome = `Applied: ${applied.join(', ') || 'nothing'}. Needing a restart: ${needRestart.join(', ') || 'nothing'}`;
    this.service.monitor.events.record('reloaded', outcome);
    return changes;
  }

  private async serve(hosts: readonly pg.ClientConfig[], stop: AbortSignal): Promise<void> {
    if (stop.aborted) return;
    const { service } = this;
    void trimWhenIdle();
    await Promise.all([service.run(...hosts), once(stop, 'abort').then(() => service.stop())]);
  }
}
