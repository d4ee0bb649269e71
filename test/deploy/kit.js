// The files of the deployment kit, read as their consumers read them.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parse, parseAllDocuments } from 'yaml';

export const pathOf = (name) => fileURLToPath(new URL(`../../${name}`, import.meta.url));
export const read = (name) => readFileSync(pathOf(name), 'utf8');
export const objectsIn = (text) => parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);

export const CHART = 'deploy/helm/claude-vitals';
export const RULES_FILE = `${CHART}/files/alerts.yaml`;
export const ROUTING = 'deploy/prometheus/alertmanager.yaml';
export const RULES = parse(read(RULES_FILE)).groups.flatMap(({ rules }) => rules);
export const ALERTS = RULES.filter(({ alert }) => alert);
const DASHBOARD = JSON.parse(read(`${CHART}/files/dashboard.json`));
export const PANELS = DASHBOARD.panels.filter(({ type }) => type !== 'row');

/** A panel's query as Grafana sends it, with each variable at its default unless `chosen` has it. */
export function asGrafanaSends(expr, chosen) {
  const defaults = DASHBOARD.templating.list.map(({ name, allValue, query }) => [name, allValue ?? query]);
  const values = { ...Object.fromEntries(defaults), __range: '10m', __rate_interval: '10m', ...chosen };
  return expr.replaceAll(/\$(\w+)/g, (_, name) => values[name] ?? assert.fail(`no variable ${name}`));
}
export const queryOf = (title, chosen) =>
  asGrafanaSends(PANELS.find((panel) => panel.title === title).targets[0].expr, chosen);

export const EXAMPLES = readdirSync(pathOf('deploy/kubernetes'))
  .filter((name) => name.endsWith('.yaml'))
  .flatMap((name) => objectsIn(read(`deploy/kubernetes/${name}`)));

/** Each instruction as `{ name, rest }`, with continued lines joined. */
export const DOCKERFILE = [
  ...read('Dockerfile')
    .replaceAll(/\\\n\s*/g, '')
    .matchAll(/^(?<name>[A-Z]+) (?<rest>.*)$/gm),
].map(({ groups }) => groups);

export const IMAGE_ENV = Object.fromEntries(
  DOCKERFILE.filter(({ name }) => name === 'ENV').flatMap(({ rest }) =>
    rest.split(' ').map((pair) => pair.split(/=(.*)/, 2)),
  ),
);

export const podOf = ({ spec }) => (spec?.jobTemplate?.spec ?? spec)?.template;

export function containerOf(workload, name) {
  const { initContainers = [], containers } = podOf(workload).spec;
  return [...initContainers, ...containers].find((container) => container.name === name);
}

/** The Secret that docs/guides/kubernetes.md has people create. */
export const SECRET = {
  kind: 'Secret',
  metadata: { name: 'claude-vitals' },
  data: Object.fromEntries(
    ['hash-key', 'token', 'outcome-token', 'read-token'].map((key) => [key, btoa(`${key}-for-the-tests`)]),
  ),
};
const POD_FIELDS = { 'metadata.name': 'pod-1', 'metadata.namespace': 'agents' };

/** A container's variables as the kubelet resolves them from `objects`, over those of the image. */
export function envOf({ env = [], envFrom = [] }, objects) {
  const dataOf = (kind, name) => objects.find((one) => one.kind === kind && one.metadata.name === name)?.data;
  const maps = envFrom.flatMap(({ configMapRef }) => (configMapRef ? dataOf('ConfigMap', configMapRef.name) : []));
  const resolved = Object.assign({}, ...maps);
  for (const { name, value, valueFrom: { fieldRef, secretKeyRef } = {} } of env) {
    assert.ok(!(name in resolved), `${name} is set twice`);
    const secret = secretKeyRef && dataOf('Secret', secretKeyRef.name)?.[secretKeyRef.key];
    if (secretKeyRef?.optional && !secret) continue;
    const expand = (_, other) => resolved[other] ?? assert.fail(`${name} needs ${other} before it`);
    resolved[name] = secret
      ? atob(secret)
      : (POD_FIELDS[fieldRef?.fieldPath] ?? value?.replaceAll(/\$\((\w+)\)/g, expand));
    assert.equal(typeof resolved[name], 'string', `${name} has no value`);
  }
  return { ...IMAGE_ENV, ...resolved };
}
