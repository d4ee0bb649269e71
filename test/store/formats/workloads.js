// Workloads as the server of format 2 stored them, and what they must be after the upgrade.
// To print the dump for that release, built in DIR, with an empty PostgreSQL at URL or without one for SQLite:
//   node test/store/formats/workloads.js DIR [URL]

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { declareSchedules, placeWorkloads } from '#dist/engine/workloads.js';
import { workloadKey } from '#dist/model/workloads.js';
import { takeJob } from '#dist/workloads/reports.js';
import { workloadView } from '#dist/workloads/view.js';
import { tempDir } from '../../support/cli.js';
import { openTestStore } from '../steps.js';
import { printDump } from './mid-turn.js';

const can = ['ingest', 'outcome', 'read'];
const TOKENS = [
  { name: 'fleet', token: 'the-token-of-the-fleet', can },
  { name: 'docs', token: 'the-token-of-the-team', can, labels: { team: 'docs' } },
];
const YEARLY = '0 0 1 12 *';

async function dump(dir, url) {
  const dist = pathToFileURL(join(dir, 'dist/'));
  const { startSidecar, createClient } = await import(new URL('index.js', dist));
  const data_dir = tempDir();
  const env = {
    VITALS_TOKENS: JSON.stringify(TOKENS),
    VITALS_WORKLOADS: JSON.stringify({ guides: { cron: YEARLY } }),
    VITALS_HASH_KEY: 'the-key-of-the-workloads-dump',
    ...(url ? { VITALS_DATABASE_URL: url } : { VITALS_DATA_DIR: data_dir }),
  };
  const options = { http_addr: '127.0.0.1:0', grpc_addr: 'off', ops_addr: 'off', log_level: 'silent' };
  const sidecar = await startSidecar(options, { env });
  const [fleet, docs] = TOKENS.map(({ token }) => createClient({ url: sidecar.url, token }));

  async function run(client, workload, exit_code) {
    const session_id = crypto.randomUUID();
    await client.registerRun({ session_id, labels: { workload }, checks: ['tests'], sources: 'hooks' });
    const events = exit_code === undefined ? ['UserPromptSubmit'] : ['UserPromptSubmit', 'Stop', 'SessionEnd'];
    for (const hook_event_name of events) await client.hook({ session_id, hook_event_name });
    if (exit_code !== undefined) await client.reportOutcome({ session_id, check: 'tests', exit_code });
  }
  for (const exitCode of [0, 1, 1]) await run(fleet, 'failing', exitCode);
  await run(fleet, 'passing', 0);
  await run(fleet, 'running');
  await run(fleet, 'seen', 1);
  await fleet.ackWorkload('seen');
  await run(docs, 'guides', 1);
  await docs.declareWorkload('declared', { cron: YEARLY, timezone: 'Europe/Berlin' });
  await fleet.declareWorkload('missed', { cron: '* * * * * *', grace: 0 });
  await new Promise((resolve) => setTimeout(resolve, 4000));
  const { workloads } = await fleet.workloads();
  await sidecar.close();
  console.log(`-- ${JSON.stringify({ at: Date.now(), workloads })}`);
  await printDump(dist, join(data_dir, 'vitals.db'), url);
}

/** `location` holds `dumped`, whose first line is what the release itself said of its workloads. */
export async function assertUpgradesWorkloads(t, location, dumped) {
  const { at, workloads: before } = JSON.parse(dumped.split('\n')[0].slice(3));
  const [, keyFingerprint] = /INTO vitals_meta .*VALUES \(\d+,'(.*?)'/.exec(dumped);
  const notices = [];
  function notify({ event, key }) {
    notices.push(`${event} ${key}`);
    return [];
  }
  const store = await openTestStore(t, location, { keyFingerprint, clock: () => at, notify });
  const listed = new Map([['guides', { cron: YEARLY, timezone: 'UTC', graceMs: 900_000 }]]);
  for (const _start of [1, 2]) {
    await placeWorkloads(store, TOKENS);
    await declareSchedules(store, listed, console);
  }
  const stored = [...(await store.workloads.all())].filter(([, { deleted }]) => !deleted);
  const after = stored.map(([key, workload]) => workloadView(key, workload, at, ''));

  const factsOf = ({ incident, last_run, ...view }) => [
    ...['name', 'status', 'schedule', 'overdue_since', 'failures_in_a_row', 'acknowledged'].map((name) => view[name]),
    incident && [incident.state, incident.reason, incident.session_id],
    last_run?.id,
  ];
  const byName = (views) => views.toSorted((a, b) => a.name.localeCompare(b.name));
  assert.deepEqual(byName(after).map(factsOf), byName(before).map(factsOf));
  const ofTeam = after.filter(({ tenant }) => tenant.team === 'docs').map(({ name }) => name);
  assert.deepEqual(ofTeam, ['declared', 'guides']);
  const open = [workloadKey('failing'), workloadKey('missed'), workloadKey('guides', { team: 'docs' })];
  assert.deepEqual(
    notices.splice(0).sort(),
    open.map((key) => `opened ${key}`),
  );

  const end = { exitCode: 0, state: 'complete', reason: 'verified', agoMs: 0 };
  const pass = takeJob({ id: 'next', ageMs: 0, leaseMs: 60_000, end }, { labels: {}, context: {} }, at);
  await store.workloads.update([open[2], pass]);
  assert.deepEqual(notices, [`resolved ${open[2]}`]);
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) await dump(...process.argv.slice(2));
