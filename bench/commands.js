// What a person or a job waits for: each command and route, on a laptop's sidecar and on a fleet's.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { CLI, tempDir } from '../test/support/cli.js';
import { prompt } from '../test/support/model-stub.js';
import { prepareJob, startRun } from '../test/support/run.js';
import { startWithHistory } from './history.js';
import { liveSessions, median, scoped } from './rig.js';

const SIZES = [
  { sessions: 10, runs: 1000 },
  { sessions: 1000, runs: 100_000 },
];
const COMMANDS = ['status', 'status --short', 'history', 'history --by team', 'workloads'];
const ROUTES = ['/', '/v1/sessions', '/v1/workloads', '/v1/history', '/v1/history/values?by=team'];

/** A work may give its own time. */
async function msOf(work) {
  const startedAt = performance.now();
  return (await work()) ?? performance.now() - startedAt;
}

/** A shell times it, because forking this large process would add to each command and flatter their ratios. */
function secondsInShell(command, env) {
  const script = 'TIMEFORMAT=%3R; time "$@" >/dev/null 2>&1';
  const { status, stderr } = spawnSync('bash', ['-c', script, 'bash', ...command], { env, encoding: 'utf8' });
  assert.equal(status, 0);
  return Number(stderr);
}

/** The works take turns. Resolves to the median time of each. */
async function timeEach(rounds, works) {
  const times = works.map(() => []);
  for (let round = 0; round < rounds; round++)
    for (const [index, work] of works.entries()) times[index].push(await msOf(work));
  return times.map(median);
}

async function onFleet(scope, { sessions, runs }) {
  const sidecar = await startWithHistory(scope, runs);
  await liveSessions([sidecar.url], sessions);
  const [{ id }] = (await sidecar.get('/v1/sessions')).body.sessions;
  const env = { HOME: tempDir(), VITALS_URL: sidecar.url };
  const node =
    (...args) =>
    () =>
      secondsInShell([process.execPath, ...args], env) * 1000;
  const works = {
    bare: node('-e', ''),
    ...Object.fromEntries(COMMANDS.map((words) => [words, node(CLI, ...words.split(' '))])),
    explain: node(CLI, 'explain', id),
    ...Object.fromEntries(
      ROUTES.map((path) => [`GET ${path}`, async () => assert.equal((await sidecar.get(path)).status, 200)]),
    ),
  };
  const times = await timeEach(7, Object.values(works));
  return Object.fromEntries(Object.keys(works).map((name, index) => [name, times[index]]));
}

async function addedByRun(scope) {
  const claude = await prepareJob(scope);
  const passes = (start) => async () => assert.equal((await start().done).code, 0);
  const agent = ['-p', prompt('works')];
  const [alone, wrapped] = await timeEach(7, [
    passes(() => claude.start('claude', agent)),
    passes(() => startRun(claude, { flags: ['--check', 'passes=true'], command: ['claude', ...agent] })),
  ]);
  return (wrapped - alone) / 1000;
}

export async function commands() {
  const [usual, large] = [
    await scoped((scope) => onFleet(scope, SIZES[0])),
    await scoped((scope) => onFleet(scope, SIZES[1])),
  ];
  return [
    {
      name: 'status --short, over a bare start',
      value: usual['status --short'] / usual.bare,
      unit: '×',
      atMost: 1.5,
      aim: 1.2,
      note: '',
    },
    {
      name: 'added to a job by run --embedded',
      value: await scoped(addedByRun),
      unit: 's',
      atMost: 1,
      aim: 0.5,
      note: '',
    },
    ...Object.keys(usual).map((name) => ({
      name: `  ${name}`,
      value: usual[name],
      unit: 'ms',
      note: `${large[name].toPrecision(3)} ms with 1,000 sessions and 100,000 runs`,
    })),
  ];
}
