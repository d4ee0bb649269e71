import assert from 'node:assert/strict';
import { test } from 'node:test';
import { STATES_BY_URGENCY } from '#dist/model/states.js';
import { openPage, says, showsRows } from '../support/browser.js';
import { runCli } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { startSidecar } from '../support/sidecar.js';

const hook = (sidecar, session_id, hook_event_name, fields) =>
  sidecar.post('/v1/hooks', { session_id, hook_event_name, ...fields });
const focusedId = (page) => page.evaluate(() => document.activeElement.dataset.id ?? document.activeElement.id);

async function startWorking(sidecar, session_id, run) {
  const { body } = await sidecar.post('/v1/runs', { session_id, ...run });
  await hook(sidecar, session_id, 'UserPromptSubmit');
  return body.id;
}

async function startWithDemo(t) {
  const sidecar = await startSidecar(t);
  assert.equal((await runCli(['demo', '--count', '--url', sidecar.url])).code, 0);
  const { sessions } = (await sidecar.get('/v1/sessions')).body;
  return { sidecar, idOf: (state) => sessions.find((session) => session.state === state).id };
}

/** How many visible elements are drawn in some green. */
function countGreen(page) {
  const isGreen = (colour) => {
    const [red, green, blue] = colour.match(/[\d.]+/g).map(Number);
    return green > red * 1.3 && green > blue * 1.3;
  };
  return page
    .locator('body *:visible')
    .evaluateAll((all) => all.map(getComputedStyle).flatMap((style) => [style.color, style.backgroundColor]))
    .then((colours) => colours.filter(isGreen).length);
}

test('an empty page says how to connect, ignores a canary, and shows sessions come and go', async (t) => {
  const sidecar = await startSidecar(t);
  const page = await openPage(t, sidecar.url);
  await says(page, '#welcome', `claude-vitals init --url ${sidecar.url}`);
  await says(page, '#headline', 'No sessions');

  await hook(sidecar, 'vitals-canary-1', 'UserPromptSubmit');
  await startWorking(sidecar, 'real');
  await showsRows(page, ['working']);
  await says(page, '#headline', 'Nothing needs attention');
  await hook(sidecar, 'real', 'StopFailure', { error: 'rate_limit' });
  await showsRows(page, ['failed']);
  assert.equal(await page.title(), '1 session needs attention · Claude Vitals');

  await eventually(async () => {
    await startWorking(sidecar, 'brief', { expire_after: '2s' });
    assert.equal(await page.locator('#rows a').count(), 2);
  });
  await showsRows(page, ['failed']);
});

test('the list puts attention first, and filters by state, text and ending, in the address', async (t) => {
  const { sidecar } = await startWithDemo(t);
  const page = await openPage(t, sidecar.url);
  await showsRows(page, STATES_BY_URGENCY);
  await says(page, '#totals', /Cost of runs begun .*\$[1-9]/);
  assert.deepEqual(await page.locator('.tile b').allTextContents(), Array(10).fill('1'));
  assert.match(await page.locator('#rows a').first().innerText(), /Failed\s+rate limit\s+demo-dep.*\ds\s+\$0\.\d\d/s);

  await page.getByLabel('Filter sessions').pressSequentially('DEMO-platform loop');
  await showsRows(page, ['working']);
  await says(page, '#headline', /open incidents · 5 sessions need attention/);
  await page.getByLabel('Filter sessions').fill('demo-platform');
  await page.locator('.tile[data-state=failed]').click();
  await page.reload();
  await showsRows(page, ['failed']);
  await page.locator('.tile[data-state=idle]').click();
  await page.locator('#no-match').waitFor();
  await page.getByText('Clear filters').click();
  await showsRows(page, STATES_BY_URGENCY);
  await page.getByLabel('Hide ended').check();
  await showsRows(
    page,
    STATES_BY_URGENCY.filter((state) => state !== 'complete'),
  );
});

test("a link opens a session with its checks, signals, delivery, timeline and the API's breakdown", async (t) => {
  const { sidecar, idOf } = await startWithDemo(t);
  const id = idOf('outcome_missing');
  const page = await openPage(t, `${sidecar.url}/#session=${id.slice(0, 8)}`);
  const section = (name) => page.getByRole('region', { name, exact: true }).innerText();
  await says(page, '#detail', 'demo-nightly-fixes');
  assert.match(await section('Checks'), /tests\s+passed.*pull-request\s+failed · exit 1/s);
  assert.match(await section('Signals'), /over budget/);
  assert.match(await section('Delivery'), /false complete/);
  assert.match(await section('Timeline'), /Turn 1.*Check.*Turn ended.*Wait ended.*Tool started.*Turn started/s);
  assert.match(await section('Time in finished work'), /Model\s+[1-9].*Tools\s+[1-9].*Human wait\s+[1-9]/s);
  const { models, slowest_tools } = (await sidecar.get(`/v1/sessions/${id}`)).body.breakdown;
  assert.ok(slowest_tools.length > 1);
  assert.match(await section('Time by tool'), /Bash × \d+\s+\d/);
  assert.match(
    await section('Slowest tools'),
    new RegExp(slowest_tools.map(({ tool }) => `${tool}\\s+\\d`).join('.*\\s')),
  );
  assert.equal(models.length, 2);
  for (const { model, requests, cache_hit_ratio, cost_usd } of models) {
    const line = `${model}\\s+${requests}\\s.*${Math.round(cache_hit_ratio * 100)}%\\s+\\$${cost_usd.toFixed(2)}`;
    assert.match(await section('Cost by model'), new RegExp(line));
  }

  await page.goto(`${sidecar.url}/#session=${'0'.repeat(32)}`);
  await says(page, '#detail', 'No session has this id');
});

test('the keyboard reaches everything, and the focus stays on its session when the order changes', async (t) => {
  const sidecar = await startSidecar(t);
  const ids = [await startWorking(sidecar, 'a'), await startWorking(sidecar, 'b'), await startWorking(sidecar, 'c')];
  const page = await openPage(t, `${sidecar.url}/#ended=hide`);
  await showsRows(page, ['working', 'working', 'working']);
  for (const key of ['/', 'ArrowDown', 'j', 'ArrowDown']) await page.keyboard.press(key);
  assert.equal(await focusedId(page), ids[2]);

  await hook(sidecar, 'c', 'PermissionRequest', { tool_name: 'Bash' });
  await showsRows(page, ['waiting_human', 'working', 'working']);
  assert.equal(await focusedId(page), ids[2]);
  await hook(sidecar, 'b', 'StopFailure', { error: 'overloaded' });
  await showsRows(page, ['failed', 'waiting_human', 'working']);
  assert.equal(await focusedId(page), ids[2]);

  await page.keyboard.press('Enter');
  await says(page, '.standing', 'Waiting for a person');
  await page.keyboard.press('Tab');
  await hook(sidecar, 'c', 'Interrupt');
  await says(page, '.standing', 'Idle');
  assert.equal(await focusedId(page), 'close');
  await page.keyboard.press('Escape');
  await eventually(async () => assert.equal(await focusedId(page), ids[2]));

  await hook(sidecar, 'c', 'SessionEnd', { reason: 'logout' });
  await showsRows(page, ['failed', 'working']);
  assert.equal(await focusedId(page), ids[0]);
});

test('text from events stays text', async (t) => {
  const sidecar = await startSidecar(t);
  const markup = '<img src=x>&amp;"<b>';
  const id = await startWorking(sidecar, 'a', { owner: markup, labels: { workload: markup } });
  const page = await openPage(t, `${sidecar.url}/#session=${id}&q=${encodeURIComponent('<img')}`);
  await says(page, '#detail-title', markup);
  await says(page, '#rows .who', markup);
  assert.equal(await page.locator('main img, aside img').count(), 0);
});

test('a silent or stopped sidecar makes the page stale with no green, and its return makes it live', async (t) => {
  const sidecar = await startSidecar(t);
  const id = await startWorking(sidecar, 'a');
  await hook(sidecar, 'a', 'Stop');
  await sidecar.post('/v1/outcomes', { session_id: 'a', check: 'tests', exit_code: 0 });
  const page = await openPage(t, `${sidecar.url}/#session=${id}`);
  await says(page, '#headline', 'Nothing needs attention');
  await says(page, '#detail', 'passed');
  assert.ok((await countGreen(page)) > 0);

  sidecar.child.kill('SIGSTOP');
  await says(page, '#stale', 'stopped answering');
  await says(page, '#headline', 'Status unknown');
  assert.equal(await countGreen(page), 0);
  sidecar.child.kill('SIGCONT');
  await says(page, '#connection', 'Live');

  assert.equal(await sidecar.stop(), 0);
  await says(page, '#stale', 'This page is stale');
  assert.equal(await countGreen(page), 0);
  const elsewhere = await startSidecar(t, { dataDir: sidecar.dataDir });
  await startWorking(elsewhere, 'unseen');
  await elsewhere.stop();
  await startSidecar(t, { dataDir: sidecar.dataDir, env: { VITALS_HTTP_ADDR: new URL(sidecar.url).host } });
  await says(page, '#connection', 'Live');
  await showsRows(page, ['working', 'complete']);
});

test('one hidden tab keeps counting, and another lets go of its stream and catches up when it is shown', async (t) => {
  const sidecar = await startSidecar(t);
  const first = await openPage(t, sidecar.url);
  await says(first, '#connection', 'Live');
  const page = await first.context().newPage();
  await page.goto(sidecar.url);
  // A headless browser never hides a tab.
  const setHidden = (value, tab = page) =>
    tab.evaluate((value) => {
      Object.defineProperty(document, 'hidden', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
    }, value);
  await says(page, '#connection', 'Live');
  const [ended] = await Promise.all([page.waitForEvent('requestfailed'), setHidden(true)]);
  assert.equal(ended.url(), `${sidecar.url}/v1/stream`);
  await says(page, '#connection', 'Connecting');
  assert.equal(await page.title(), 'Claude Vitals');
  await setHidden(true, first);
  await hook(sidecar, 'a', 'PermissionRequest', { tool_name: 'Bash' });
  await eventually(async () => assert.match(await first.title(), /^1 session needs attention/));
  await setHidden(false);
  await showsRows(page, ['waiting_human']);
});

test('behind a read token, the page asks for it, refuses another, and keeps it out of addresses', async (t) => {
  const env = { VITALS_TOKEN: 'ingest-token-for-the-page-test', VITALS_READ_TOKEN: 'read-token-for-the-page-test' };
  const sidecar = await startSidecar(t, { env });
  const body = { session_id: 'a', hook_event_name: 'UserPromptSubmit' };
  await sidecar.post('/v1/hooks', body, { authorization: `Bearer ${env.VITALS_TOKEN}` });
  const page = await openPage(t, sidecar.url);
  const addresses = [];
  page.on('request', (request) => addresses.push(request.url()));
  const enter = async (token) => {
    await page.getByRole('dialog').getByLabel('Read token').fill(token);
    await page.keyboard.press('Enter');
  };

  await enter(env.VITALS_TOKEN);
  await says(page, '#dialog-title', 'refused');
  await showsRows(page, []);
  await enter(` ${env.VITALS_READ_TOKEN} `);
  await showsRows(page, ['working']);
  await page.reload();
  await page.locator('#rows a').click();
  await says(page, '.standing', 'Working');
  assert.ok(!addresses.join().includes(env.VITALS_READ_TOKEN));
  await page.getByText('Forget token').click();
  await page.getByLabel('Read token').waitFor();
});

test('with thousands of sessions it counts and searches them all, and draws a hundred at a time', async (t) => {
  const sidecar = await startSidecar(t);
  for (let batch = 0; batch < 60; batch++) {
    await Promise.all(Array.from({ length: 50 }, (_, i) => hook(sidecar, `${batch}-${i}`, 'UserPromptSubmit')));
  }
  await startWorking(sidecar, 'last', { owner: 'needle' });
  const page = await openPage(t, sidecar.url);
  await says(page, '#shown', '100 of 3,001 sessions');
  await page.getByText('Show more').click();
  await showsRows(page, Array(200).fill('working'));
  await page.getByLabel('Filter sessions').fill('needle');
  await showsRows(page, ['working']);
  await hook(sidecar, '59-49', 'StopFailure', { error: 'rate_limit' });
  await page.getByLabel('Filter sessions').fill('');
  // The first hundred, and the row that had the focus.
  await showsRows(page, ['failed', ...Array(100).fill('working')]);
});

test('it fits a phone, and follows the light or dark setting', async (t) => {
  const { sidecar } = await startWithDemo(t);
  const page = await openPage(t, sidecar.url, { viewport: { width: 360, height: 740 } });
  const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  await showsRows(page, STATES_BY_URGENCY);
  assert.equal(await overflow(), 0);
  await page.locator('#rows a[data-state=outcome_missing]').click();
  await says(page, '#detail', 'demo-large');
  assert.equal(await overflow(), 0);

  const brightness = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    return Number((await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).match(/\d+/)[0]);
  };
  assert.ok((await brightness('light')) > 200 && (await brightness('dark')) < 50);
});

test('filters hide no failure and keep the focus, and a double click or a short id opens no other session', async (t) => {
  const sidecar = await startSidecar(t);
  const ids = [];
  for (let count = 0; count < 17; count++) ids.push(await startWorking(sidecar, `${count}`));
  await hook(sidecar, '0', 'StopFailure', { error: 'rate_limit' });
  await hook(sidecar, '0', 'SessionEnd', { reason: 'other' });
  const page = await openPage(t, `${sidecar.url}/#ended=hide`);
  await showsRows(page, Array(16).fill('working'));
  await says(page, '#headline', '1 session needs attention');
  assert.deepEqual(new Set(await page.locator('#rows .cost').allTextContents()), new Set(['unknown']));
  await page.getByText('Clear filters').press('Enter');
  await eventually(async () => assert.ok(ids.includes(await focusedId(page))));

  const third = page.locator('#rows a').nth(2);
  const id = await third.getAttribute('data-id');
  await third.dblclick({ delay: 100, position: { x: 20, y: 5 } });
  assert.equal(new URL(page.url()).hash, `#session=${id}`);

  const shared = ids.map(([digit]) => digit).find((digit, index, all) => all.indexOf(digit) < index);
  await page.goto(`${sidecar.url}/#session=${shared}`);
  await says(page, '#detail', 'Give more of the id');
});

test('on a phone a long session opens at its top, says what it has lost, and keeps the stale banner in view', async (t) => {
  const sidecar = await startSidecar(t);
  for (let count = 0; count < 30; count++) await startWorking(sidecar, `${count}`);
  const id = await startWorking(sidecar, 'long');
  for (let call = 0; call < 300; call++) {
    for (const event of ['PreToolUse', 'PostToolUse'])
      await hook(sidecar, 'long', event, { tool_name: 'Read', tool_use_id: `${call}` });
  }
  const page = await openPage(t, sidecar.url, { viewport: { width: 390, height: 740 } });
  for (const _ of ['first', 'again']) {
    await page.goto(`${sidecar.url}/#`);
    await page.locator(`#rows a[data-id="${id}"]`).click();
    await says(page, '.timeline', /has lost \d+ older lines/);
    assert.equal(await page.evaluate(() => scrollY), 0);
  }
  await page.evaluate(() => scrollTo(0, 3000));
  await sidecar.stop();
  await says(page, '#stale', 'This page is stale');
  assert.equal(Math.round((await page.locator('#stale').boundingBox()).y), 0);
});
