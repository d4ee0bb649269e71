// Where a job runs, from the variables of GitHub Actions, of GitLab CI and of OpenTelemetry.

import { fitting, resourceContext } from '../config/context.js';
import { CI_URL, type Context } from '../model/context.js';

function onGitHub(env: NodeJS.ProcessEnv): Context {
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: repository, GITHUB_RUN_ID: run, GITHUB_RUN_ATTEMPT } = env;
  // A run's own page shows only its last attempt.
  const attempt = Number(GITHUB_RUN_ATTEMPT) > 1 ? `/attempts/${GITHUB_RUN_ATTEMPT}` : '';
  return fitting({
    [CI_URL]: server && repository && run && `${server}/${repository}/actions/runs/${run}${attempt}`,
    // OpenTelemetry leaves the organisation out.
    'vcs.repository.name': repository?.split('/').at(-1),
    'vcs.ref.head.name': env.GITHUB_HEAD_REF || env.GITHUB_REF_NAME,
    'vcs.ref.head.revision': env.GITHUB_SHA,
  });
}

function onGitLab(env: NodeJS.ProcessEnv): Context {
  return fitting({
    [CI_URL]: env.CI_PIPELINE_URL || env.CI_JOB_URL,
    'vcs.repository.name': env.CI_PROJECT_NAME,
    'vcs.ref.head.name': env.CI_COMMIT_REF_NAME,
    'vcs.ref.head.revision': env.CI_COMMIT_SHA,
  });
}

export function findContext(env: NodeJS.ProcessEnv): Context {
  return { ...onGitLab(env), ...onGitHub(env), ...resourceContext(env) };
}
