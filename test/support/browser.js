import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { after } from 'node:test';
import axe from 'axe-core';
import { chromium } from 'playwright-core';
import { eventually } from './eventually.js';

let launched;
after(async () => (await launched)?.close());

/** Opens `url` in the Chromium on PATH. An uncaught error, a policy violation or an outside request fails the test. */
export async function openPage(t, url, options = {}) {
  launched ??= chromium.launch({ executablePath: execFileSync('sh', ['-c', 'command -v chromium']).toString().trim() });
  const context = await (await launched).newContext({ viewport: { width: 1440, height: 900 }, ...options });
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

/** Playwright matches a string in any case, so it would find "acknowledged" in a button "Acknowledge" above "docs". */
export function says(page, selector, text) {
  const hasText = text instanceof RegExp ? text : new RegExp(text.replace(/[^\w ]/g, '\\$&'));
  return page.locator(selector).filter({ hasText }).waitFor();
}

/** Waits until the list's rows have exactly these states. */
export function showsRows(page, states) {
  const statesOf = (rows) => rows.map((row) => row.dataset.state);
  return eventually(async () => assert.deepEqual(await page.locator('#rows a').evaluateAll(statesOf), states));
}

/** Nothing is wider than the window, and axe finds nothing serious or critical. */
export async function assertAccessible(page) {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth), 0);
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => globalThis.axe.run({ preload: false }));
  const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
  assert.deepEqual(
    serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
    [],
  );
}
