// Incidents, the history and its panels, in a real browser: on a phone and a desktop, and on both databases.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { createClient } from 'claude-code-vitals';
import { hook, logs } from '../server/requests.js';
import { assertAccessible, openPage, says, showsRows } from '../support/browser.js';
import { runCli } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { startPostgres } from '../support/postgres.js';
import { startSidecar } from '../support/sidecar.js';

const postgres = await startPostgres();
after(() => postgres.close());

const MARKUP = '<img src=x> & #1';
const RAW_ID = '3f9a1c0e-0000-4000-8000-000000000001';
const secret = (name) => `${name}-token-for-the-page-test/jk`;
const PLAIN = {
  VITALS_TOKEN: secret('ingest'),
  VITALS_OUTCOME_TOKEN: secret('outcome'),
  VITALS_READ_TOKEN: secret('read'),
};
const NAMED = [
  ...['ingest', 'outcome', 'read'].map((name) => ({ name, token: secret(name), can: [name] })),
  { name: 'docs', token: secret('docs'), can: ['read'], labels: { team: 'docs' } },
];
const onPostgres = async () => ({
  VITALS_TOKENS: JSON.stringify(NAMED),
  VITALS_DATABASE_URL: await postgres.createDatabase(),
  VITALS_HASH_KEY: 'k'.repeat(32),
});

async function startWith(t, env, width) {
  const sidecar = await startSidecar(t, { env });
  const api = createClient({
    url: sidecar.url,
    token: secret('ingest'),
    outcomeToken: secret('outcome'),
    readToken: secret('read'),
  });
  /** With no `exit_code`, the run has no check. */
  async function play(session_id, { exit_code, cost, ...run }) {
    const checks = exit_code === undefined ? undefined : ['tests'];
    const { id } = await api.registerRun({ session_id, checks, new_attempt: true, ...run });
    await api.hook(hook(session_id));
    if (cost) await api.otlp('logs', logs([session_id], cost));
    for (const event of ['PreToolUse', 'PostToolUse'])
      await api.hook(hook(session_id, event, { tool_name: 'Bash', tool_use_id: `call-${exit_code}` }));
    await api.hook(hook(session_id, 'Stop'));
    await api.reportExit({ session_id, exit_code: 0 });
    if (checks) await api.reportOutcome({ session_id, check: 'tests', exit_code });
    return id;
  }
  async function open(path, token = 'read') {
    const page = await openPage(t, sidecar.url + path, {
      viewport: { width, height: 800 },
      timezoneId: 'Europe/Berlin',
      locale: 'en-GB',
    });
    await give(page, token);
    return page;
  }
  const failJob = (id, workload) => {
    const end = { ago_ms: 0, exit_code: 13, state: 'outcome_missing', reason: 'check_failed', check: 'links' };
    return api.reportJob(id.repeat(32), { labels: { workload }, lease: 60, age_ms: 0, end });
  };
  return { sidecar, api, play, open, failJob };
}

async function give(page, name) {
  await page.locator('dialog[open] input:focus').waitFor();
  await page.keyboard.type(secret(name));
  await page.keyboard.press('Enter');
}

/** Reaches the element with Tab alone, and presses Enter on it. */
async function pressByKeyboard(page, locator) {
  await locator.waitFor();
  for (let left = 150; !(await locator.evaluate((element) => element === document.activeElement)); left--) {
    assert.ok(left > 0, 'Tab does not reach it');
    await page.keyboard.press('Tab');
  }
  await page.keyboard.press('Enter');
}

const button = (page, name) => page.getByRole('button', { name, exact: true });
const hasRuns = (page, runs) =>
  eventually(async () => assert.equal(await page.locator('#runs tbody tr').count(), runs));

for (const [name, width, envOf] of [
  ['plain tokens on SQLite, at 390 px', 390, () => PLAIN],
  ['named tokens on PostgreSQL, at 1,280 px', 1280, onPostgres],
]) {
  describe(name, () => {
    const start = async (t) => startWith(t, await envOf(), width);

    test('an incident with no session comes first, and its acknowledgement names it, happens once and can be undone', async (t) => {
      const { api, open, failJob } = await start(t);
      await api.declareWorkload('first', { cron: '0 2 * * *', timezone: 'Asia/Tokyo' });
      await failJob('1', 'first');
      await failJob('2', MARKUP);
      const openOnes = async () =>
        (await api.workloads()).workloads.flatMap(({ name, incident }) => (incident ? name : []));
      const page = await open('/');
      await says(page, '#headline[data-tone=attention]', '2 open incidents');
      await says(page, '#incidents', /first.*check failed: links/s);
      assert.equal(await page.locator('#welcome').isVisible(), false);
      await assertAccessible(page);

      await button(page, 'Acknowledge first').click();
      await says(page, 'dialog[open] h2', 'Acknowledge first');
      await assertAccessible(page);
      await page.mouse.click(2, 2);
      await page.locator('dialog[open]').waitFor({ state: 'detached' });
      await pressByKeyboard(page, button(page, 'Acknowledge first'));
      await give(page, 'wrong');
      await says(page, 'dialog[open]', 'That token was refused');
      await give(page, 'outcome');
      await says(page, '#headline', /^1 open incident$/);
      await pressByKeyboard(page, button(page, 'Undo the acknowledgement of first'));
      await says(page, '#headline', '2 open incidents');

      const [top, other] = await page.locator('#incidents .who b').allTextContents();
      await button(page, `Acknowledge ${top}`).dblclick({ delay: 150 });
      await button(page, `Undo the acknowledgement of ${top}`).waitFor();
      assert.deepEqual(await openOnes(), [other]);

      await page.getByRole('link', { name: 'History' }).click();
      await says(page, '#workloads tr', /first.*02:00 GMT\+9/s);
      await assertAccessible(page);
    });

    test('an acknowledged session sorts last, is not counted, and can be taken back', async (t) => {
      const { api, play, open } = await start(t);
      await play(RAW_ID, { exit_code: 1, cost: 2, budget_usd: 1.25, owner: 'ada' });
      await api.hook(hook('other'));
      const page = await open(`/#session=${RAW_ID}`);
      await says(page, '#detail:focus', /Budget\$1\.25/);
      await assertAccessible(page);
      await pressByKeyboard(page, button(page, 'Acknowledge ada'));
      await give(page, 'outcome');
      await button(page, 'Undo the acknowledgement of ada').waitFor();
      await showsRows(page, ['working', 'outcome_missing']);
      assert.equal(await page.locator('.tile[data-state=outcome_missing] b').textContent(), '0');
      await pressByKeyboard(page, button(page, 'Undo the acknowledgement of ada'));
      await showsRows(page, ['outcome_missing', 'working']);
      await page.keyboard.press('Escape');
      await page.getByLabel('Filter sessions').fill('ended');
      await showsRows(page, ['outcome_missing']);
      await page.getByLabel('Filter sessions').fill('complete');
      await showsRows(page, []);
    });

    test('every figure leads to its runs, with the window and the success of the command', async (t) => {
      const { sidecar, play, open } = await start(t);
      for (let n = 0; n < 52; n++)
        await play(`ok-${n}`, { exit_code: 0, cost: 1, labels: { workload: 'docs-nightly', team: 'docs' } });
      await play('bad', { exit_code: 1, labels: { workload: MARKUP, team: 'data' } });
      await play('bare', { cost: 0.5, labels: { workload: 'dependency-updates', team: 'data' } });
      const page = await open('/history/#by=team');
      await says(page, '#counts', /54 runs52 verified1 unverified1 failed/);
      await says(page, 'figure[aria-label=Cost] b', 'at least $52.50');
      const { stdout } = await runCli(['history', '--by', 'day', '--since', '30d', '--url', sidecar.url], {
        env: { VITALS_READ_TOKEN: secret('read') },
      });
      assert.match(stdout, /54 +98\.1%/);
      await says(page, 'figure[aria-label=Success] b', '98.1%');
      await says(page, '#groups tbody tr', /^dataat least \$0\.5050%/);
      await assertAccessible(page);

      await hasRuns(page, 50);
      await pressByKeyboard(page, page.getByRole('link', { name: 'Older runs' }));
      await hasRuns(page, 4);
      await pressByKeyboard(page, page.locator('#counts a[href*="result=failed"]'));
      await says(page, '#runs:focus', MARKUP);
      await hasRuns(page, 1);

      await page.goto(`${sidecar.url}/history#`);
      await page.getByLabel('workload', { exact: true }).pressSequentially('DEP');
      await page.locator('#suggestions option[value=dependency-updates]').waitFor({ state: 'attached' });
      await page.keyboard.press('Enter');
      await says(page, '#counts', /^1 run0 verified1 unverified/);
      assert.equal(new URL(page.url()).hash, '#workload=dependency-updates');
      await page.getByLabel('Sum up by').selectOption('tool');
      await says(page, '#groups tbody th', 'Bash');
      await page.getByLabel('Last').selectOption('365');
      await says(page, '#counts', 'Runs are kept for');

      await page.locator('#workloads').getByRole('link', { name: MARKUP }).click();
      await page.locator('#figures:focus').waitFor();
      await says(page, 'figure[aria-label=Cost] b', 'unknown');
    });

    test('a failed first attempt keeps its own verdict, checks and waterfall after its session has expired', async (t) => {
      const { api, play, open } = await start(t);
      const context = { 'k8s.pod.name': 'nightly-1' };
      await play('retried', { exit_code: 1, cost: 0.75, context, expire_after: '5s' });
      await play('retried', { exit_code: 0 });
      await eventually(async () => assert.deepEqual((await api.sessions()).sessions, []));
      const page = await open('/history#days=7');
      const link = page.locator('#runs tbody tr', { hasText: 'check failed' }).getByRole('link');
      await pressByKeyboard(page, link);
      await says(page, '#detail:focus .standing', /Outcome missing.*check failed/);
      const section = (title) => page.getByRole('region', { name: title, exact: true }).innerText();
      assert.match(await section('Checks'), /tests\s+failed · exit 1/);
      assert.match(await section('Where it ran'), /nightly-1/);
      assert.match(await section('Waterfall'), /Model claude-test\s+1\.5s\s+Tool Bash/);
      await says(page, '.figures', '$0.75');
      await assertAccessible(page);

      await pressByKeyboard(page, page.locator('#detail a[href*="job="]'));
      await says(page, '#detail', /Job of .*Outcome missing.*Waterfall of/s);
      await assertAccessible(page);
      await page.keyboard.press('Escape');
      await eventually(async () => assert.ok(await link.evaluate((element) => element === document.activeElement)));
      assert.equal(new URL(page.url()).hash, '#days=7');
    });

    test("an error shows the server's own message and no old figures, and a token can be declined", async (t) => {
      const { sidecar, play, open } = await start(t);
      await play('a', { exit_code: 0, labels: { team: 'docs' } });
      const page = await open('/history#team=docs', 'wrong');
      await says(page, 'dialog[open]', 'That token was refused');
      await pressByKeyboard(page, button(page, 'Cancel'));
      await pressByKeyboard(page, button(page, 'Enter a token'));
      await give(page, 'read');
      await hasRuns(page, 1);
      assert.equal(await page.getByLabel('team', { exact: true }).inputValue(), 'docs');

      await page.goto(`${sidecar.url}/history#colour=red`);
      await says(page, '#stale', /The sidecar says: .*colour/);
      await hasRuns(page, 0);
      await page.route('**/v1/history?*', (route) => route.fulfill({ status: 502, body: '<html>' }), { times: 1 });
      await page.getByRole('link', { name: 'Clear filters' }).click();
      await says(page, '#stale', 'The server answered 502');
      await assertAccessible(page);
      await pressByKeyboard(page, button(page, 'Try again'));
      await hasRuns(page, 1);

      await page.route('**/v1/workloads', (route) => route.fulfill({ status: 502 }));
      await page.getByRole('link', { name: 'Sessions' }).click();
      await says(page, '#headline[data-tone=unknown]', 'Incidents unknown');
    });
  });
}

test("a token that cannot read, and another team's filter, each get their cause and another try", async (t) => {
  const { play, open } = await startWith(t, { VITALS_TOKENS: JSON.stringify(NAMED) }, 1280);
  await play('a', { exit_code: 0, labels: { team: 'data' } });
  const live = await open('/', 'ingest');
  await says(live, '#stale', /This page is locked\. The sidecar says: .*read/);
  await button(live, 'Enter a token').click();
  await give(live, 'read');
  await showsRows(live, ['complete']);

  const history = await open('/history#team=data', 'docs');
  await says(history, '#stale', /The sidecar says: .*team/);
  await button(history, 'Enter a token').click();
  await give(history, 'read');
  await hasRuns(history, 1);
});
