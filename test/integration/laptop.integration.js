// A developer's afternoon: three real sessions in tmux, `watch` in a fourth window, and the page in a real browser.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { openPage, says } from '../support/browser.js';
import { ASKS_PERMISSION, prepareClaude, READY, REPLIED } from '../support/claude.js';
import { CLI } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { createLaptop, onPath, startHookReceiver, writeJson } from '../support/laptop.js';
import { bash, prompt } from '../support/model-stub.js';
import { startSidecar } from '../support/sidecar.js';

const PROJECTS = ['CANARY-shop', 'CANARY-blog', 'CANARY-infra'];
const PROMISED_MS = 5000;

/** Notes each notification that the page makes, and passes it on to the browser. */
function recordNotifications() {
  globalThis.told = [];
  globalThis.Notification = class extends Notification {
    constructor(title, options) {
      super(title, options);
      globalThis.told.push({ title, body: options.body, at: Date.now() });
      this.index = globalThis.told.length - 1;
    }
    close() {
      globalThis.told[this.index].closed = true;
      super.close();
    }
  };
}

async function openWindows(claude) {
  const answers = JSON.parse(readFileSync(join(claude.home, '.claude.json'), 'utf8'));
  const folders = PROJECTS.map((name) => join(claude.home, name));
  for (const folder of folders) answers.projects[folder] = { hasTrustDialogAccepted: true };
  writeJson(join(claude.home, '.claude.json'), answers);
  claude.launch('sleep', '900');
  claude.tmux('rename-session', 'work');
  const open = (cwd, ...argv) => claude.tmux('new-window', '-c', cwd, 'env', `PATH=${claude.env.PATH}`, ...argv);
  for (const folder of folders) {
    mkdirSync(folder);
    open(folder, 'claude');
    await claude.sees(READY);
  }
  open(claude.home, 'node', CLI, 'watch');
}

test('a person is told which terminal needs them, and a stopped sidecar is never in their way', async (t) => {
  const plans = { ask: [bash('touch made')], read: [bash('ls')], slow: [{ delayMs: 600_000 }] };
  const claude = await prepareClaude(t, { plans });
  const backend = await startHookReceiver(t);
  const sidecar = await startSidecar(t, {
    env: {
      ...{ HOME: claude.home, VITALS_LOCAL_NAMES: 'true', VITALS_LOG_LEVEL: 'debug' },
      ...{ OTEL_EXPORTER_OTLP_ENDPOINT: backend.url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' },
      ...{ PATH: `${join(claude.home, 'bin')}:/usr/bin:/bin` },
    },
  });
  claude.env.VITALS_URL = sidecar.url;
  const desktopFile = join(claude.home, 'desktop');
  const program = (name, script) =>
    writeFileSync(join(claude.home, 'bin', name), `#!/bin/sh\n${script}`, { mode: 0o755 });
  program('notify-send', `echo "$(date +%s%3N) $3 / $4" >> ${desktopFile}`);
  program('tmux', `exec ${onPath('tmux')} -S ${join(claude.home, 'tmux.sock')} "$@"`);
  writeFileSync(desktopFile, '');
  const desktop = () => readFileSync(desktopFile, 'utf8').split('\n').filter(Boolean);
  const cli = async (...args) => (await claude.start('node', [CLI, ...args]).done).stdout;
  const sessions = async () => (await sidecar.get('/v1/sessions')).body.sessions;
  const goTo = (window) => claude.tmux('select-window', '-t', `:${window}`);

  await createLaptop({ url: sidecar.url, claude }).init();
  await openWindows(claude);
  await claude.sees(/(.*CANARY-\w+ .*idle.*\n){3}/);
  const page = await openPage(t, sidecar.url, { permissions: ['notifications'] });
  await page.evaluate(recordNotifications);
  await page.getByText('Notify me').click();
  await says(page, '#notify', 'Notifying');
  const told = () => page.evaluate(() => globalThis.told);

  await t.test('a permission prompt brings one notice that names its project and pane, within 5 s', async () => {
    goTo(2);
    await claude.type(prompt('ask'));
    await claude.sees(ASKS_PERMISSION);
    const askedAt = Date.now();
    await eventually(async () => assert.deepEqual([desktop().length, (await told()).length], [1, 1]));
    const [{ title, body, at }] = await told();
    assert.match(`${title} / ${body}`, /^CANARY-blog needs permission \/ .* · tmux work:2\.0$/);
    assert.equal(desktop()[0].replace(/^\d+ /, ''), `${title} / ${body}`);
    const delays = [Number.parseInt(desktop()[0], 10) - askedAt, at - askedAt];
    t.diagnostic(`told after ${delays.join(' and ')} ms`);
    assert.ok(Math.max(...delays) < PROMISED_MS, `${delays}`);
    assert.match(await page.title(), /^1 session needs attention/);
    await says(page, '#rows a[data-state=waiting_human]', /CANARY-blog.*tmux work:2\.0/);
    assert.equal(claude.tmux('display', '-pt', ':4', '#{window_bell_flag}').trim(), '1');
    await eventually(async () => assert.equal(await cli('status', '--short'), '1 waiting: CANARY-blog\n'));
  });

  await t.test('answering clears it, and the finished turn is ready', async () => {
    await claude.answer('Enter');
    await claude.sees(REPLIED);
    await eventually(async () => {
      const all = (await told()).map(({ title, closed }) => [title, closed]);
      assert.deepEqual(all, [
        ['CANARY-blog needs permission', true],
        ['CANARY-blog is ready', undefined],
      ]);
      assert.match(desktop().join('\n'), /^.*needs permission.*\n.*CANARY-blog is ready.*$/);
    });
    assert.equal(await page.title(), '1 session ready · Claude Vitals');
    goTo(4);
    await claude.sees(/Need attention: 0 of 3\. Ready: 1/);
  });

  await t.test('a killed process is seen within a minute, and comes with the command that resumes it', async () => {
    goTo(3);
    await claude.type(prompt('slow'));
    await eventually(async () => assert.ok((await sessions()).some(({ state }) => state === 'working')));
    await eventually(() => assert.ok(JSON.stringify(claude.model.requests).includes(prompt('slow'))));
    // There is nothing to resume until Claude Code has written its transcript.
    const projects = join(claude.home, '.claude/projects');
    await eventually(() => {
      const transcript = readdirSync(projects, { recursive: true }).find((name) => /infra.*\.jsonl$/.test(name));
      assert.ok(readFileSync(join(projects, transcript), 'utf8').includes('"cwd"'));
    });
    process.kill(Number(claude.tmux('display', '-p', '#{pane_pid}')), 'SIGKILL');
    const killedAt = Date.now();
    await eventually(async () => assert.ok((await sessions()).some(({ ended }) => ended)), { timeoutMs: 60_000 });
    t.diagnostic(`seen after ${Date.now() - killedAt} ms`);
    const [, rawId] = /Resume +cd \S+CANARY-infra && claude --resume (\S+)/.exec(await cli('explain', 'infra'));
    await page.getByLabel('Filter sessions').fill(rawId);
    await says(page, '#shown', /^1 session$/);
    await page.locator('#rows a').click();
    await says(page, '#detail', `claude --resume ${rawId}`);
    assert.ok(!page.url().includes(rawId));
  });

  await t.test('no name is stored, logged or exported', async () => {
    const metrics = await (await fetch(`${sidecar.opsUrl}/metrics`)).text();
    assert.equal(await sidecar.stop(), 0);
    const stored = readdirSync(sidecar.dataDir).map((name) => readFileSync(join(sidecar.dataDir, name), 'latin1'));
    const exported = backend.requests.map(({ body }) => body).join();
    assert.match(exported, /waiting_human/);
    assert.doesNotMatch([...stored, sidecar.output(), metrics, exported].join(), /canary-(shop|blog|infra)|work:2/i);
  });

  await t.test('with the sidecar stopped, no session shows an error', async () => {
    for (const window of [1, 2]) {
      goTo(window);
      await claude.type(prompt('read'));
      await claude.sees(/RUN read.*CANARY-REPLY/s);
      claude.key('C-o');
      await claude.sees(/transcript/i);
      assert.doesNotMatch(claude.screen(), /error|ECONNREFUSED|failed/i);
    }
    goTo(4);
    await claude.sees(/Nothing is being watched/);
    assert.equal(await cli('status', '--short'), '');
  });
});
