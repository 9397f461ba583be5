import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { PASSWORD } from '../kit/client.ts';
import { JavaProgram } from '../kit/java.ts';
import { launch, ROOT } from '../kit/processes.ts';

export const BUILD_TIMEOUT_MS = 600_000;

const JAVA_SOURCES = ['clients/java/src', 'clients/java/example', 'test/clients/Driver.java'];

/** Each builds what is out of date, and gives the ways to start its driver and its example. */
export const LANGUAGES = {
  TypeScript: async () => ({
    driver: ({ env }) => launch(process.execPath, [join(ROOT, 'test/clients/driver.js')], { env }),
    example: (parameters) =>
      launch(process.execPath, [join(ROOT, 'dist/clients/typescript/example.js'), ...parameters]),
  }),
  async Java({ optimised = false } = {}) {
    const program = await JavaProgram.build('clients/java/pom.xml', ...JAVA_SOURCES);
    return {
      driver: ({ properties }) =>
        optimised ? launch('java', ['-cp', program.classPath, 'Driver']) : program.start('Driver', [], properties),
      example: (parameters) => program.start('Example', parameters),
    };
  },
  async 'C++'({ optimised = false } = {}) {
    const type = optimised ? 'Release' : 'None';
    // CMake refuses a build folder that was made for a checkout elsewhere.
    const folder = join(
      ROOT,
      '.cache/clients',
      `${type}-${createHash('sha256').update(ROOT).digest('hex').slice(0, 8)}`,
    );
    const cmake = (...parameters) => promisify(execFile)('cmake', parameters);
    await cmake('-S', join(ROOT, 'test/clients'), '-B', folder, `-DCMAKE_BUILD_TYPE=${type}`);
    await cmake('--build', folder, '--target', 'driver', 'aos2_example');
    return {
      driver: ({ env }) => launch(join(folder, 'driver'), [], { env }),
      example: (parameters) => launch(join(folder, 'aos2/aos2_example'), parameters),
    };
  },
};

/**
 * A client in a process of its own, so that one set of tests serves every language. A call is one line of `name=value`
 * words with tabs between, and so is its answer. Lists have commas between. An answer with a `code` is a failure.
 */
export class Driver {
  private readonly process;
  private readonly answers;
  private user;

  /** `options` may have an `env`, and for Java system `properties`. */
  constructor(language, options = {}) {
    this.process = language.driver(options);
    this.answers = createInterface({ input: this.process.child.stdout })[Symbol.asyncIterator]();
  }

  async call(call, given = {}) {
    const words = Object.entries({ call, ...given }).map(([name, value]) => `${name}=${value}`);
    this.process.child.stdin.write(`${words.join('\t')}\n`);
    const { value, done } = await this.answers.next();
    if (done) throw new Error(`The driver ended during ${call}:\n${(await this.process.finished).stderr}`);
    const pairs = value.split('\t').map((word) => word.split(/=(.*)/s));
    const answer = Object.fromEntries(pairs.filter(([, text]) => text));
    if (answer.code) throw Object.assign(new Error(answer.message), answer);
    return answer;
  }

  async connect(urls, user, options = {}) {
    await this.call('connect', { urls, user, password: PASSWORD, ...options });
    this.user = user;
    return this;
  }

  async receive(options = {}) {
    const message = await this.call('receive', { from: this.user, timeoutMs: 30_000, ...options });
    const bytes = Buffer.from(message.hex ?? '', 'hex');
    return message.id && { ...message, bytes, text: bytes.toString() };
  }

  /** Takes pairs of a message and `acknowledge`, `release` or `reject`, and settles them in one go. */
  async settle(...pairs) {
    const [handles, outcomes] = [pairs.map(([{ handle }]) => handle), pairs.map(([, outcome]) => outcome)];
    const { settled } = await this.call('settle', { handles, outcomes, reason: 'нет вагона' });
    return settled.split(',').map((word) => word === 'true');
  }

  /** Receives and acknowledges. A text that was marked redelivered ends with `*`. */
  async consume(count) {
    return (await this.call('consume', { count })).seen.split(',');
  }

  /** The exit status once its input has ended, which a thread or timer that was left behind would put off for good. */
  async end() {
    this.process.child.stdin.end();
    return (await this.process.finished).status;
  }
}
