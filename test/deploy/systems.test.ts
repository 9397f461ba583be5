// Needs root on Debian, as it makes small systems of its own to install into.
import { generateKeyPairSync } from 'node:crypto';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { freePort } from '../../node/cli/demo/ports.ts';
import { build, cachedFolder } from '../../scripts/cache.js';
import { condaPrograms } from '../../scripts/conda.js';
import { installPackages, succeeds } from '../../scripts/system.js';
import { CHART, finish, outputOf, tool } from '../kit/deployment.ts';
import { launch, ROOT } from '../kit/processes.ts';
import { scratchDirectory } from '../kit/scratch.ts';

const LONG_MS = 1_200_000;

/** Sends a message through a flow that needs libxslt and a sandbox, and finds it after the node's restart. */
const trial = (prefix, restart) => `
ready() { for _ in $(seq 120); do ${prefix} aos2 status >/dev/null 2>&1 && return; sleep 1; done; false; }
ready
${prefix} aos2 send --user RZD.MSK.APP1 --to RZD.MSK.F --text '<a>kept</a>'
${restart}
ready
${prefix} aos2 receive --user RZD.MSK.APP2 --count 1 --timeout 60s
`;
const STYLESHEET = `<x:stylesheet version="1.0" xmlns:x="http://www.w3.org/1999/XSL/Transform"><x:output method="text"/><x:template match="/">was <x:value-of select="a"/></x:template></x:stylesheet>`;
const FLOW = stringify({
  flows: [{ address: 'RZD.MSK.F', steps: [{ xslt: 'a.xsl' }, { to: 'RZD.MSK.APP2' }], files: { 'a.xsl': STYLESHEET } }],
});

let debian = '';

beforeAll(async () => {
  if (!['debootstrap', 'systemd-nspawn', 'buildah'].every((program) => succeeds(program, ['--version']))) {
    installPackages('debootstrap, nspawn and Buildah', { 'apt-get': ['debootstrap', 'systemd-container', 'buildah'] });
  }
  const [release] = /(?<=^VERSION_CODENAME=).*/m.exec(readFileSync('/etc/os-release', 'utf8'));
  const parameters = ['--variant=minbase', '--include=systemd-sysv,dbus', release];
  debian = await cachedFolder('debian', parameters, (folder) =>
    build('debootstrap', [...parameters, `${folder}/root`]),
  );
}, LONG_MS);

async function freshSystem() {
  const root = join(scratchDirectory(), 'root');
  await outputOf('cp', ['-a', `${debian}/root`, root]);
  return root;
}

it('installs the bundle on a bare system with no network, and runs the node under systemd', {
  timeout: LONG_MS,
}, async () => {
  const root = await freshSystem();
  const archive = await outputOf(process.execPath, ['scripts/bundle.js', scratchDirectory()], { cwd: ROOT });
  await outputOf('tar', ['-xf', archive.trim(), '-C', `${root}/srv`]);
  writeFileSync(`${root}/root/flow.yaml`, FLOW);
  const restarts = `systemctl reload aos2
    kill -9 "$(systemctl show -P MainPID aos2)"
    ready
    /srv/aos2-*/install
    systemctl restart aos2`;
  writeFileSync(
    `${root}/root/trial.sh`,
    `/srv/aos2-*/install RZD.MSK
    cat /root/flow.yaml >>/etc/aos2/aos2.yaml
    systemctl enable --now aos2
    ${trial('runuser -u aos2 --', restarts)}
    grep -E '^(Seccomp|NoNewPrivs|CapBnd):' "/proc/$(systemctl show -P MainPID aos2)/status"
    pg_lsclusters --no-header | wc -l`,
  );
  writeFileSync(
    `${root}/etc/systemd/system/trial.service`,
    `[Unit]\nSuccessAction=poweroff\nFailureAction=poweroff\n[Service]\nType=oneshot
    ExecStart=sh -c 'sh -ex /root/trial.sh >/root/log 2>&1; journalctl -u aos2 >/root/journal'`,
  );
  const boot = ['--private-network', '--register=no', '--keep-unit', '--console=pipe', '--boot'];
  await outputOf('systemd-nspawn', ['-qD', root, ...boot, '--', 'systemd.unit=trial.service']);
  const [log, journal] = ['log', 'journal'].map((name) => readFileSync(`${root}/root/${name}`, 'utf8'));
  expect(log.slice(-2500), journal).toMatch(/was kept.*CapBnd:\s+0+\nNoNewPrivs:\s+1\nSeccomp:\s+2\n.*\n0\n$/s);
  expect(journal).toMatch(/status=9\/KILL.*node is active.*"msg":"stopped".*node is active/s);
});

it('builds the image, whose node runs without root', { timeout: LONG_MS }, async () => {
  // The base is that system with this Node.js, in the place of the public image.
  const root = await freshSystem();
  const npm = dirname(dirname((await outputOf('sh', ['-c', 'readlink -f "$(command -v npm)"'])).trim()));
  cpSync(process.execPath, `${root}/usr/local/bin/node`);
  cpSync(npm, `${root}/usr/local/lib/npm`, { recursive: true });
  await outputOf('ln', ['-s', '../lib/npm/bin/npm-cli.js', `${root}/usr/local/bin/npm`]);
  const trusted = process.env.NODE_EXTRA_CA_CERTS;
  if (trusted) cpSync(trusted, `${root}/etc/extra-ca.crt`);
  const store = scratchDirectory();
  const env = { BUILDAH_ISOLATION: 'chroot' };
  const buildah = async (...words) =>
    (
      await outputOf('buildah', ['--root', `${store}/r`, '--runroot', `${store}/s`, '--storage-driver=vfs', ...words], {
        cwd: ROOT,
        env,
      })
    ).trim();
  const base = await buildah('from', 'scratch');
  await buildah('add', base, root, '/');
  await buildah(
    'config',
    '--env',
    'PATH=/usr/local/bin:/usr/sbin:/usr/bin',
    ...(trusted ? ['--env', 'NODE_EXTRA_CA_CERTS=/etc/extra-ca.crt'] : []),
    base,
  );
  await buildah('commit', '--rm', base, 'base');
  await buildah(
    'build',
    '--pull-never',
    '--build-arg',
    'BASE=localhost/base',
    '-f',
    'deploy/Dockerfile',
    '-t',
    'aos2',
    '.',
  );
  const [amqp, http] = [await freePort(), await freePort()];
  const script = `export AOS2_CONFIG=/tmp/aos2.yaml
    aos2 init RZD.MSK --data /var/lib/aos2/data
    sed -i 's/:5672/:${amqp}/; s/:8080/:${http}/' $AOS2_CONFIG
    printf %s "$1" >>$AOS2_CONFIG
    trap 'kill $!; wait' EXIT
    tini -s -- aos2 start >&2 &
    ${trial('', 'kill $!; wait; tini -s -- aos2 start >&2 &')}
    id -u; ls /opt/aos2/dist/admin-web/index.html*`;
  const output = await buildah(
    'run',
    await buildah('from', '--pull-never', 'aos2'),
    '--',
    'sh',
    '-ec',
    script,
    'trial',
    FLOW,
  );
  expect(output).toMatch(/was kept10001\n.*index.html/);
});

it("installs the chart in a real API server, under Kubernetes' restricted policy", { timeout: LONG_MS }, async () => {
  const programs = condaPrograms('kubernetes-server', 'etcd');
  const cwd = scratchDirectory();
  const [clients, peers, port] = [await freePort(), await freePort(), await freePort()];
  const [etcd, peer] = [clients, peers].map((each) => `http://127.0.0.1:${each}`);
  const urls = [`--listen-client-urls=${etcd}`, `--advertise-client-urls=${etcd}`, `--listen-peer-urls=${peer}`];
  launch(join(programs, 'etcd'), urls, { cwd });
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  writeFileSync(join(cwd, 'key'), privateKey.export({ type: 'pkcs1', format: 'pem' }));
  writeFileSync(join(cwd, 'tokens'), 'secret,admin,1,system:masters\n');
  const flags = `--etcd-servers=${etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port=${port}
    --endpoint-reconciler-type=none --cert-dir=. --token-auth-file=tokens --service-account-issuer=test
    --service-account-key-file=key --service-account-signing-key-file=key --disable-admission-plugins=ServiceAccount`;
  launch(join(programs, 'kube-apiserver'), flags.split(/\s+/), { cwd });
  const server = `https://127.0.0.1:${port}`;
  const ask = async (path, body) => {
    const post = body ? ['-H', 'Content-Type: application/json', '-d', JSON.stringify(body)] : [];
    return (
      await finish(
        'curl',
        ['-s', '--cacert', 'apiserver.crt', '-H', 'Authorization: Bearer secret', ...post, server + path],
        { cwd },
      )
    ).stdout;
  };
  await expect.poll(() => ask('/readyz'), { timeout: 120_000, interval: 500 }).toBe('ok');
  await ask('/api/v1/namespaces', {
    metadata: { name: 'rail', labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } },
  });
  const env = { HELM_KUBEAPISERVER: server, HELM_KUBETOKEN: 'secret', HELM_KUBECAFILE: 'apiserver.crt', HOME: cwd };
  await outputOf(tool('helm'), ['install', 'msk', CHART, '-n', 'rail', '--set', 'node=RZD.MSK,secret=s,tlsSecret=t'], {
    cwd,
    env,
  });
  const { spec } = JSON.parse(await ask('/apis/apps/v1/namespaces/rail/statefulsets/msk')).spec.template;
  const admit = async (name, keys) =>
    JSON.parse(await ask('/api/v1/namespaces/rail/pods', { metadata: { name }, spec: { ...spec, ...keys } }));
  expect(await admit('ours', {})).toMatchObject({ kind: 'Pod' });
  expect((await admit('loose', { securityContext: {} })).message).toMatch(/violates PodSecurity/);
});
