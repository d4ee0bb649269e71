import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { pipeline } from 'node:stream';
import { test } from 'node:test';
import { STATES_BY_URGENCY } from '#dist/model/states.js';
import { openPage, says, showsRows } from '../support/browser.js';
import { runCli } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { startPostgres } from '../support/postgres.js';
import { startSidecar } from '../support/sidecar.js';

const PREFIX = '/vitals';

/** Takes the replicas in turn, under a path prefix. `edit` may change the stream's text on its way. */
async function startBalancer(t, replicas, edit = (text) => text) {
  const balancer = { replicas, requests: 0 };
  const server = createServer((request, response) => {
    const replica = balancer.replicas[balancer.requests++ % balancer.replicas.length];
    const isStream = request.url.endsWith('/v1/stream');
    if (isStream) balancer.streaming = replica;
    const upstream = forward(replica.url + request.url.slice(PREFIX.length), {
      method: request.method,
      headers: request.headers,
    });
    upstream.on('response', (reply) => {
      response.writeHead(reply.statusCode, reply.headers).flushHeaders();
      pipeline(isStream ? reply.setEncoding('utf8').map(edit) : reply, response, () => {});
    });
    request.pipe(upstream.on('error', () => response.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return Object.assign(balancer, { url: `http://127.0.0.1:${server.address().port}${PREFIX}` });
}

test('the demo and the page work through a balancer with no affinity, and outlive a replica and the database', async (t) => {
  const postgres = await startPostgres();
  t.after(() => postgres.close());
  const env = { VITALS_DATABASE_URL: await postgres.createDatabase(), VITALS_HASH_KEY: 'k'.repeat(32) };
  const replicas = await Promise.all([1, 2, 3].map(() => startSidecar(t, { env })));
  const balancer = await startBalancer(t, replicas);
  const page = await openPage(t, `${balancer.url}/`);
  await says(page, '#welcome', `--url ${balancer.url}`);

  const { code, stdout, stderr } = await runCli(['demo', '--url', balancer.url]);
  assert.equal(code, 0, stdout + stderr);
  await showsRows(page, STATES_BY_URGENCY);
  await page.locator('#rows a[data-state=outcome_missing]').click();
  await says(page, '#detail', 'pull-request');

  const lost = balancer.streaming;
  balancer.replicas = replicas.filter((replica) => replica !== lost);
  await lost.stop('SIGKILL');
  await balancer.replicas[0].post('/v1/hooks', { session_id: 'new', hook_event_name: 'SessionStart' });
  await showsRows(page, [...STATES_BY_URGENCY, 'idle']);
  await says(page, '#connection', 'Live');

  await postgres.stop();
  await says(page, '#stale', 'This page is stale');
  await postgres.start();
  await says(page, '#connection', 'Live');
  const other = balancer.replicas.find((replica) => replica !== balancer.streaming);
  await eventually(async () => {
    const { status } = await other.post('/v1/hooks', { session_id: 'newer', hook_event_name: 'SessionStart' });
    assert.equal(status, 200);
  });
  // The wait may have been answered while the database was away.
  const doubted = STATES_BY_URGENCY.flatMap(
    (state) => ({ waiting_human: [], uncertain: [state, state] })[state] ?? state,
  );
  await showsRows(page, [...doubted, 'idle', 'idle']);
});

test('a page that gets heartbeats but loses changes sees that it differs from the gauge, and lists afresh', async (t) => {
  const sidecar = await startSidecar(t);
  const balancer = await startBalancer(t, [sidecar], (text) => text.replaceAll('event: session', 'event: lost'));
  const page = await openPage(t, `${balancer.url}/`);
  await says(page, '#headline', 'No sessions');
  await sidecar.post('/v1/hooks', { session_id: 'a', hook_event_name: 'UserPromptSubmit' });
  await page.locator('#rows a[data-state=working]').waitFor();
});
