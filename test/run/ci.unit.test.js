import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { findContext } from '#dist/run/ci-context.js';
import { reasonOfStop } from '#dist/run/ci-timeouts.js';
import { tempDir } from '../support/cli.js';

function onGitHub(job) {
  const workspace = tempDir();
  mkdirSync(join(workspace, '.github/workflows'), { recursive: true });
  writeFileSync(join(workspace, '.github/workflows/n.yml'), JSON.stringify({ jobs: { agent: { steps: [], ...job } } }));
  const reference = 'org/repo/.github/workflows/n.yml@refs/heads/main';
  return { GITHUB_ACTIONS: 'true', GITHUB_WORKSPACE: workspace, GITHUB_WORKFLOW_REF: reference, GITHUB_JOB: 'agent' };
}

function onGitLab(minutesAgo) {
  const CI_JOB_STARTED_AT = new Date(Date.now() - minutesAgo * 60_000).toISOString();
  return { GITLAB_CI: 'true', CI_JOB_TIMEOUT: '3600', CI_JOB_STARTED_AT };
}

for (const [name, signal, env, expected] of [
  ['Ctrl-C', 'SIGINT', {}, 'cancelled'],
  ['an eviction', 'SIGTERM', {}, 'terminated'],
  ["GitLab's cancel", 'SIGTERM', onGitLab(10), 'cancelled'],
  ["GitLab's timeout", 'SIGTERM', onGitLab(59.5), 'deadline'],
  ["a GitLab script's timeout", 'SIGTERM', { ...onGitLab(10), RUNNER_SCRIPT_TIMEOUT: '10m' }, 'deadline'],
  ['a GitLab that tells no limit', 'SIGTERM', { GITLAB_CI: 'true' }, 'terminated'],
  ["GitHub's cancel", 'SIGINT', onGitHub({}), 'cancelled'],
  ["a GitHub job's timeout", 'SIGINT', onGitHub({ 'timeout-minutes': 0.0001 }), 'deadline'],
  ["a GitHub step's timeout", 'SIGINT', onGitHub({ steps: [{ 'timeout-minutes': 0.0001 }] }), 'deadline'],
  ['a GitHub limit that is no number', 'SIGINT', onGitHub({ 'timeout-minutes': 'inputs.limit' }), 'terminated'],
  ['a GitHub runner that goes', 'SIGTERM', onGitHub({}), 'terminated'],
]) {
  test(`${name} reads as ${expected}`, async () => assert.equal(await reasonOfStop(signal, env), expected));
}

test("a job's context is its CI run and its pod, and no other resource attribute", () => {
  const context = findContext({
    GITHUB_SERVER_URL: 'https://github.example',
    GITHUB_REPOSITORY: 'org/repo',
    GITHUB_RUN_ID: '7',
    GITHUB_RUN_ATTEMPT: '2',
    GITHUB_REF_NAME: 'main',
    OTEL_RESOURCE_ATTRIBUTES: 'k8s.pod.name=a%20b,user.email=someone',
  });
  assert.deepEqual(context, {
    'cicd.pipeline.run.url.full': 'https://github.example/org/repo/actions/runs/7/attempts/2',
    'vcs.repository.name': 'repo',
    'vcs.ref.head.name': 'main',
    'k8s.pod.name': 'a b',
  });
  assert.deepEqual(findContext({ CI_PIPELINE_URL: 'javascript:alert(1)' }), {});
});
