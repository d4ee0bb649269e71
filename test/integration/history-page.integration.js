import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createClient } from 'claude-code-vitals';
import { hook, logs } from '../server/requests.js';
import { openPage, says } from '../support/browser.js';
import { startSidecar } from '../support/sidecar.js';

const TOKENS = { VITALS_TOKEN: 'ingest', VITALS_OUTCOME_TOKEN: 'j/k', VITALS_READ_TOKEN: 'read' };
const MARKUP = '<img src=x> & #1';

async function start(t) {
  const { url } = await startSidecar(t, { env: TOKENS });
  const api = createClient({ url, token: 'ingest', outcomeToken: 'j/k', readToken: 'read' });
  for (const [session_id, workload, exit_code, cost] of [
    ['a', 'docs', 0, 1.5],
    ['b', 'docs', 1, 0.5],
    ['c', MARKUP, 1],
  ]) {
    await api.registerRun({ session_id, checks: ['tests'], labels: { workload } });
    await api.hook(hook(session_id));
    if (cost) await api.otlp('logs', logs([session_id], cost));
    await api.hook(hook(session_id, 'Stop'));
    await api.reportExit({ session_id, exit_code: 0 });
    await api.reportOutcome({ session_id, check: 'tests', exit_code });
  }
  const page = await openPage(t, `${url}/history`);
  await page.locator('#stale').getByRole('link', { name: 'Sessions' }).click();
  await page.getByLabel('Read token').fill('read');
  await page.getByRole('button', { name: 'Unlock' }).click();
  return { api, page };
}

async function giveToken(page, token) {
  await page.getByLabel('Outcome token').pressSequentially(token);
  await page.keyboard.press('Enter');
}

test('the history shows success, duration and cost, filters by workload, and acknowledges one', async (t) => {
  const { api, page } = await start(t);
  await page.getByRole('link', { name: 'History' }).click();
  await says(page, 'figure[aria-label=Success] b', '33%');
  await says(page, '#groups', '$2.00 + 1 unknown');
  assert.equal(await page.locator('figure[aria-label=Cost] li i').count(), 1);

  await page.getByRole('link', { name: MARKUP }).click();
  await says(page, 'figure[aria-label=Cost] b', 'unknown');
  assert.match(
    await page.locator('#runs tbody').innerText(),
    /^[^\n]*check failed\s+<img src=x> & #1\s+\S+\s+unknown\s*$/s,
  );

  const row = page.locator('#workloads tr', { hasText: MARKUP });
  await row.getByRole('button').click();
  await giveToken(page, 'wrong');
  await says(page, 'dialog', 'refused that token');
  await giveToken(page, 'j/k');
  await row.getByRole('cell', { name: 'acknowledged', exact: true }).waitFor();
  const statuses = (await api.workloads()).workloads.map(({ name, status }) => [name, status]);
  assert.deepEqual(Object.fromEntries(statuses), { docs: 'failing', [MARKUP]: 'unknown' });
});

test('a session is acknowledged from its detail, and no longer counts as needing attention', async (t) => {
  const { page } = await start(t);
  await says(page, '#headline', '2 sessions need attention');
  await page.locator('#rows a').first().click();
  await page.getByRole('button', { name: 'Acknowledge' }).click();
  await giveToken(page, 'j/k');
  await says(page, '#headline', '1 session needs attention');
  await says(page, '#detail', 'acknowledged');
});
