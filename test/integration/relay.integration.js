import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { after, test } from 'node:test';
import { playAll } from '../relay/rig.js';
import { bearer } from '../server/requests.js';
import { prepareClaude } from '../support/claude.js';
import { eventually } from '../support/eventually.js';
import { hashed, startReplica } from '../support/gateway.js';
import { asRemote, startProxy } from '../support/laptop.js';
import { bash, prompt } from '../support/model-stub.js';
import { startPostgres } from '../support/postgres.js';
import { withManager } from '../support/service.js';

const TOKEN = 'the-gateways-token';
const postgres = await startPostgres({ fsync: 'off' });
after(postgres.close);

test('the real Claude Code reaches a gateway through the relay that init sets up, also after an outage', async (t) => {
  const gateway = await startReplica(t, await postgres.createDatabase(), { VITALS_TOKEN: TOKEN });
  let isDown = false;
  const proxy = await startProxy(t, (_, response) => (isDown ? response.destroy() : gateway.url));
  const claude = await prepareClaude(t, { plans: { work: [bash('touch CANARY-made')] }, allow: ['Bash'] });
  const { laptop, url } = await withManager(t, undefined, claude);
  const shell = { VITALS_TOKEN: TOKEN, VITALS_HTTP_ADDR: new URL(url).host };
  const { stdout } = await laptop.init(['--url', asRemote(proxy.url), '--labels', 'team=docs', '--start'], shell);
  assert.match(stdout, /ok +backend +acknowledged the canary, at the gateway.*Delivery: healthy/s);

  for (isDown of [false, true]) {
    const session_id = randomUUID();
    const { code, stderr } = await claude.print(prompt('work'), '--session-id', session_id).done;
    assert.deepEqual({ code, stderr }, { code: 0, stderr: '' });
    isDown = false;
    const account = async (base) => {
      const headers = { 'content-type': 'application/json', ...bearer(TOKEN) };
      const body = JSON.stringify({ session_id });
      return (await fetch(`${base}/v1/sessions/lookup`, { method: 'POST', headers, body })).json();
    };
    await eventually(async () => {
      const [local, remote] = await Promise.all([url, gateway.url].map(account));
      // Lines of the same millisecond have no order.
      for (const { evidence } of [local, remote])
        evidence.sort((a, b) => `${a.at} ${a.kind}`.localeCompare(`${b.at} ${b.kind}`));
      // Each side hashes with its own key, and a job that nothing wrapped has its session's id.
      assert.deepEqual(remote, JSON.parse(JSON.stringify(local).replaceAll(local.id, hashed(session_id))));
      const { state, ended, delivery, labels, usage } = remote;
      assert.deepEqual([state, ended, delivery, labels], ['outcome_unknown', true, 'delivered', { team: 'docs' }]);
      assert.ok(usage.cost_usd > 0);
    });
  }
  assert.doesNotMatch(proxy.requests.map(({ body }) => body).join(), /CANARY/);
});

test("a gateway on PostgreSQL ends with a direct sidecar's sessions, timelines and history", (t) =>
  playAll(t, async () => ({ postgres: await postgres.createDatabase() })));
