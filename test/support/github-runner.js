// As much of a GitHub Actions runner as the composite actions need: inputs, env, outputs and the job's files.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';
import { tempDir } from './cli.js';

const ACTIONS = fileURLToPath(new URL('../../action', import.meta.url));
const FILES = ['GITHUB_ENV', 'GITHUB_OUTPUT', 'GITHUB_STEP_SUMMARY'];

export const readAction = (name) => parse(readFileSync(join(ACTIONS, name, 'action.yml'), 'utf8'));

const expand = (text, context) =>
  String(text).replace(/\$\{\{ (.*?) \}\}/g, (_, expression) =>
    expression === 'toJSON(inputs)'
      ? JSON.stringify(context.inputs)
      : (expression.split('.').reduce((value, key) => value?.[key], context) ?? ''),
  );
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object ?? {}).map(([name, value]) => [name, change(value, name)]));
const valuesIn = (text) =>
  Object.fromEntries([...text.matchAll(/^(.+)<<(.+)\n([\s\S]*?)\n\2$/gm)].map(([, name, , value]) => [name, value]));

/** A job in the rig's project. `status` is the job's, which a test may set. */
export function createJob(claude, env = {}) {
  const job = {
    status: 'success',
    summary: '',
    env: { ...env, CI: 'true', GITHUB_ACTIONS: 'true', RUNNER_TEMP: tempDir() },
  };

  job.run = async (script, stepEnv) => {
    const dir = tempDir();
    const files = Object.fromEntries(FILES.map((name) => [name, join(dir, name)]));
    for (const file of Object.values(files)) writeFileSync(file, '');
    const args = ['--noprofile', '--norc', '-eo', 'pipefail', '-c', script];
    const result = await claude.start('bash', args, { env: { ...job.env, ...files, ...stepEnv } }).done;
    const [variables, outputs, summary] = Object.values(files).map((file) => readFileSync(file, 'utf8'));
    Object.assign(job.env, valuesIn(variables));
    job.summary += summary;
    if (result.code !== 0) job.status = 'failure';
    return { ...result, outputs: valuesIn(outputs) };
  };

  job.uses = async (name, given = {}, ownEnv = {}) => {
    const action = readAction(name);
    for (const input of Object.keys(given)) assert.ok(input in action.inputs, `${name} has no input ${input}`);
    const inputs = mapValues(action.inputs, (input, key) => expand(given[key] ?? input.default ?? '', { job }));
    const context = { inputs, steps: {} };
    let result;
    for (const step of action.runs.steps) {
      const stepEnv = {
        ...ownEnv,
        ...mapValues(step.env, (value) => expand(value, context)),
        GITHUB_ACTION_PATH: join(ACTIONS, name),
      };
      result = await job.run(`cd '${expand(step['working-directory'] ?? '.', context)}'\n${step.run}`, stepEnv);
      context.steps[step.id] = result;
      if (result.code !== 0) break;
    }
    return { ...result, outputs: mapValues(action.outputs, ({ value }) => expand(value, context)) };
  };
  return job;
}
