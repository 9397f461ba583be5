import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { freePort } from '../../node/cli/demo/ports.ts';
import { installPackages, placeOf, succeeds } from '../../scripts/system.js';
import { CHART, finish, outputOf, tool } from '../kit/deployment.ts';
import { aos2, launch, MAIN, ROOT } from '../kit/processes.ts';
import { scratchDirectory } from '../kit/scratch.ts';

const deployed = (path) => join(ROOT, 'deploy', path);

beforeAll(() => {
  tool('helm');
  if (!succeeds('systemd-analyze', ['--version']))
    installPackages('systemd', { 'apt-get': ['systemd'], dnf: ['systemd'] });
}, 900_000);

it('has shell scripts that pass ShellCheck', async () => {
  const scripts = ['bundle/aos2', 'bundle/install', 'compose/certificates.sh'].map(deployed);
  expect(await outputOf(tool('shellcheck'), scripts)).toBe('');
});

it("gives the bundle's commands the variables beside the config, as text", async () => {
  const folder = scratchDirectory();
  cpSync(deployed('bundle/aos2'), join(folder, 'aos2'));
  mkdirSync(join(folder, 'node'));
  writeFileSync(join(folder, 'node/node'), '#!/bin/sh\nprintenv FIRST GIVEN LAST', { mode: 0o755 });
  writeFileSync(join(folder, 'environment'), '# A=note\n\nFIRST=a b=$(id) #c\nGIVEN=file\nno name=1\nLAST=z');
  const env = { AOS2_CONFIG: join(folder, 'aos2.yaml'), GIVEN: 'caller' };
  expect(await outputOf(join(folder, 'aos2'), [], { env })).toBe('a b=$(id) #c\ncaller\nz\n');
  writeFileSync(join(folder, 'environment'), `  FIRST = "a=b " \r\n; LAST=note\r\nLAST='пароль'\r\n`);
  expect(await outputOf(join(folder, 'aos2'), [], { env })).toBe('a=b \ncaller\nпароль\n');
});

it('has a systemd unit that is valid and little exposed', async () => {
  const unit = join(scratchDirectory(), 'aos2.service');
  writeFileSync(unit, readFileSync(deployed('systemd/aos2.service'), 'utf8').replaceAll('/usr/local/bin/aos2', MAIN));
  expect((await finish('systemd-analyze', ['verify', '--man=no', unit])).stderr).not.toContain('aos2.service');
  expect(await outputOf('systemd-analyze', ['security', '--offline=true', '--threshold=20', unit])).toMatch(/ OK/);
});

describe('the Compose tree', () => {
  const passwords = { ADMIN_PASSWORD: 'admin secret', APP_PASSWORD: 'app secret' };
  const config = (env) =>
    finish(tool('docker-compose'), ['--env-file', '/dev/null', '-f', deployed('compose/compose.yaml'), 'config'], {
      env,
    });

  it('has no default password, and serves only loopback', async () => {
    expect((await config({})).stderr).toMatch(/_PASSWORD.*choose one/);
    const services = Object.values(parse((await config(passwords)).stdout).services);
    expect(services.flatMap(({ ports = [] }) => ports.map((port) => port.host_ip))).toEqual(Array(7).fill('127.0.0.1'));
    const bound = services.flatMap(({ volumes }) => volumes).filter(({ type }) => type === 'bind');
    for (const { source } of bound) expect(readFileSync(source).length).toBeGreaterThan(0);
  });

  it('carries a message and is scraped, with its own configs and certificates, outside containers', {
    timeout: 600_000,
  }, async () => {
    const folder = scratchDirectory();
    const holders = ['rzd', 'msk', 'spb', 'prometheus'];
    for (const name of ['bin', 'pki/ca', ...holders.map((each) => `pki/${each}`)]) {
      mkdirSync(join(folder, name), { recursive: true });
    }
    symlinkSync(MAIN, join(folder, 'bin/aos2'));
    // The files stay this user's, as there is no container with users of its own. A node needs the real chown.
    symlinkSync('/bin/true', join(folder, 'bin/chown'));
    const [env, PATH] = [passwords, `${folder}/bin:${process.env.PATH}`];
    for (const _ of ['first', 'again'])
      await outputOf('sh', [deployed('compose/certificates.sh'), `${folder}/pki`], { env: { PATH } });
    for (const name of holders) cpSync(join(folder, 'pki', name), join(folder, name, 'tls'), { recursive: true });
    const [nodes, parentPort] = [{}, await freePort()];
    for (const name of holders.slice(0, 3)) {
      const listen = { amqp: name === 'rzd' ? parentPort : await freePort(), http: await freePort() };
      const written = parse(readFileSync(deployed(`compose/${name}.yaml`), 'utf8'));
      if (written.parent) written.parent.urls = [`amqps://localhost:${parentPort}`];
      nodes[name] = { ...listen, file: join(folder, name, 'aos2.yaml') };
      writeFileSync(nodes[name].file, stringify({ ...written, data: 'data', listen }));
      const { output } = launch(process.execPath, [MAIN, 'start', '-c', nodes[name].file], { env });
      await expect.poll(() => output().stdout + output().stderr, { timeout: 120_000 }).toContain('node is active');
    }
    const at = (name, ...words) => aos2([...words, '-c', nodes[name].file], { env });
    expect((await at('msk', 'send', '-u', 'RZD.MSK.APP', '--to', 'RZD.SPB.APP', '--text', 'across')).status).toBe(0);
    expect((await at('spb', 'receive', '-u', 'RZD.SPB.APP', '-n', '1')).stdout).toBe('across');

    const cwd = join(folder, 'prometheus');
    cpSync(deployed('compose/prometheus.yaml'), join(cwd, 'prometheus.yml'));
    cpSync(deployed('prometheus-rules.yaml'), join(cwd, 'prometheus-rules.yaml'));
    await outputOf('promtool', ['check', 'config', 'prometheus.yml'], { cwd, env: placeOf('promtool').env });
    const login = ['--cacert', 'tls/ca.crt', '--cert', 'tls/tls.crt', '--key', 'tls/tls.key', '-H', 'Forwarded: for=x'];
    const scrape = await outputOf('curl', ['-sf', ...login, `https://localhost:${nodes.rzd.http}/metrics`], { cwd });
    expect(scrape.match(/^aos2_link_up.* 1$/gm)).toHaveLength(2);
  });
});

describe('the Helm chart', () => {
  const least = { node: 'RZD.MSK', secret: 'msk' };

  function helm(command, values) {
    const file = join(scratchDirectory(), 'values.yaml');
    writeFileSync(file, stringify(values));
    return finish(tool('helm'), [...command, CHART, '--values', file]);
  }

  it.each([
    [{ allowPlaintext: true }, {}],
    [{ allowPlaintext: true, service: { stdp: true } }, { stdp: { id: '(11 8000 5)00' } }],
    [{ tlsSecret: 'msk-tls', service: { stdp: true } }, { stdp: { id: '(11 8000 5)00' } }],
  ])('with %j passes its linter, and writes a config that the node takes', async (values, keys) => {
    const config = {
      ...keys,
      subscribers: [
        { address: 'RZD.MSK.APP', password: `\${APP}`, owner: 'Отдел <"вагонов">', queue: { maxMessages: 1e7 } },
      ],
      flows: [{ address: 'RZD.MSK.F', steps: [{ module: 'own.js' }, { to: 'RZD.MSK.APP' }] }],
    };
    const all = { ...least, ...values, config, files: { 'own.js': 'export default (message) =>\n  message;' } };
    expect(await helm(['lint', '--strict'], all)).toMatchObject({ status: 0 });
    const objects = parseAllDocuments((await helm(['template', 'msk'], all)).stdout).map((each) => each.toJS());
    expect(objects.map(({ kind }) => kind)).toEqual(['ConfigMap', 'Service', 'Service', 'StatefulSet']);
    const cwd = scratchDirectory();
    for (const words of [['ca'], ['node', 'RZD.MSK', '--host', 'msk']]) await aos2(['pki', ...words], { cwd });
    for (const [name, text] of Object.entries(objects[0].data)) {
      writeFileSync(join(cwd, name), text.replaceAll('/etc/aos2/tls/tls', 'pki/RZD.MSK'));
    }
    expect(parse(objects[0].data['aos2.yaml'])).toMatchObject(config);
    const env = { DATABASE_URL: 'postgres://aos2@db1,db2/msk?sslmode=verify-full', APP: 'secret' };
    expect(await aos2(['check'], { cwd, env })).toMatchObject({ status: 0, stderr: '' });
  });

  it.each([
    [least, /tlsSecret, or set allowPlaintext/],
    [{ secret: 's', allowPlaintext: true }, /node's address/],
    [{ node: 'N', allowPlaintext: true }, /Secret with DATABASE_URL/],
    [{ ...least, allowPlaintext: true, config: { data: '/data' } }, /Take config.data out/],
  ])('refuses %j', async (values, cause) => {
    expect((await helm(['template', 'msk'], values)).stderr).toMatch(cause);
  });
});
