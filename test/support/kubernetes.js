// A real API server with its etcd on loopback. It has no nodes, so it admits and stores objects and runs nothing.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from './cli.js';
import { eventually } from './eventually.js';
import { freePort } from './ports.js';
import { attempt, startServer, succeed } from './programs.js';
import { yamlFile } from './prometheus.js';

const LEVEL = 'pod-security.kubernetes.io';
const NAMESPACE = 'agents';

async function startEtcd(t) {
  const [client, peer] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  await startServer(t, 'etcd', [
    `--data-dir=${tempDir()}`,
    `--listen-client-urls=${client}`,
    `--advertise-client-urls=${client}`,
    `--listen-peer-urls=${peer}`,
    `--initial-advertise-peer-urls=${peer}`,
    `--initial-cluster=default=${peer}`,
  ]);
  return client;
}

/** Resolves to the `env` that points a client at it, and to `apply`. Its namespace enforces the restricted level. */
export async function startCluster(t) {
  const [dir, token, etcd, port] = [tempDir(), randomUUID(), await startEtcd(t), await freePort()];
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writeFileSync(join(dir, 'accounts.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
  writeFileSync(join(dir, 'tokens.csv'), `${token},test,test,system:masters\n`);
  const output = await startServer(t, 'kube-apiserver', [
    `--etcd-servers=${etcd}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    '--endpoint-reconciler-type=none',
    `--secure-port=${port}`,
    `--cert-dir=${dir}`,
    `--token-auth-file=${dir}/tokens.csv`,
    '--authorization-mode=RBAC',
    '--service-cluster-ip-range=192.0.2.0/24',
    `--service-account-issuer=https://127.0.0.1:${port}`,
    `--service-account-key-file=${dir}/accounts.key`,
    `--service-account-signing-key-file=${dir}/accounts.key`,
  ]);

  const cluster = { server: `https://127.0.0.1:${port}`, 'certificate-authority': join(dir, 'apiserver.crt') };
  const env = {
    KUBECONFIG: yamlFile({
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: 'test', cluster }],
      users: [{ name: 'test', user: { token } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test', namespace: NAMESPACE } }],
      'current-context': 'test',
    }),
  };
  const kubectl = (...args) => succeed('kubectl', args, { env });
  const isReady = () => {
    output();
    return kubectl('get', '--raw=/readyz');
  };
  await eventually(isReady, { timeoutMs: 180_000, intervalMs: 1000 });
  await kubectl('create', 'namespace', NAMESPACE);
  await kubectl('label', 'namespace', NAMESPACE, `${LEVEL}/enforce=restricted`, `${LEVEL}/warn=restricted`);
  await kubectl('create', 'serviceaccount', 'default');

  const apply = (items, ...flags) =>
    attempt('kubectl', ['apply', '--filename=-', '--validate=strict', '--warnings-as-errors', ...flags], {
      env,
      input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
    });
  return { env, kubectl, apply };
}
