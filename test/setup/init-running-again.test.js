import assert from 'node:assert/strict';
import { chmodSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { manifestFor } from '#dist/model/manifest.js';
import { runCli, tempDir } from '../support/cli.js';
import { asRemote, createLaptop, handlersOf, writeJson } from '../support/laptop.js';
import { deadUrl } from '../support/ports.js';

const [url, otherUrl] = [await deadUrl(), await deadUrl()];
const theirs = { type: 'command', command: 'say done' };

test('a second run with no flags keeps every choice, and does not touch the file', async () => {
  const laptop = createLaptop();
  await laptop.init(['--url', url, '--transport', 'command', '--owner', 'ops', '--temporality', 'cumulative'], {
    VITALS_TOKEN: 'token',
  });
  laptop.edit(({ hooks }) => hooks.Stop.push({ hooks: [theirs] }));
  const { ino } = statSync(laptop.path);
  assert.match((await laptop.cli('init', [])).stdout, /Nothing to change/);
  assert.equal(statSync(laptop.path).ino, ino);
});

test("another URL, transport and version replace our hooks, keep the user's, and drop the old sidecar's token", async () => {
  const laptop = createLaptop({ url, settings: { hooks: { Stop: [{ hooks: [theirs] }] } } });
  await laptop.init([], { VITALS_TOKEN: 'SECRET' });
  await laptop.init(['--url', otherUrl, '--transport', 'command', '--claude-version', '2.1.81']);
  assert.deepEqual(Object.keys(laptop.read().hooks).sort(), manifestFor('2.1.81').sort());
  const [first, ours, ...more] = handlersOf(laptop.read(), 'Stop');
  assert.deepEqual([first, ours.type, more], [theirs, 'command', []]);
  assert.equal(laptop.read().env.OTEL_EXPORTER_OTLP_ENDPOINT, otherUrl);
  assert.doesNotMatch(laptop.text(), new RegExp(`${url}\\b|SECRET`));
});

test('a hook that was written by hand for the same sidecar is replaced, not doubled', async () => {
  const byHand = { type: 'http', url: `${url.replace('127.0.0.1', 'localhost')}/v1/hooks` };
  const laptop = createLaptop({ url, settings: { hooks: { Stop: [{ hooks: [byHand, theirs] }] } } });
  await laptop.init();
  assert.deepEqual(
    handlersOf(laptop.read(), 'Stop').map(({ type }) => type),
    ['command', 'command'],
  );
});

test('--remove restores the variables from before the first run, and keeps what the user has changed since', async () => {
  const env = {
    CLAUDE_CODE_ENABLE_TELEMETRY: 0,
    OTEL_METRICS_EXPORTER: 'prometheus',
    OTEL_LOGS_EXPORT_INTERVAL: '9000',
  };
  const laptop = createLaptop({ url, settings: { env } });
  await laptop.init();
  await laptop.init(['--url', otherUrl]);
  assert.equal(laptop.read().env.OTEL_METRICS_EXPORTER, 'prometheus,otlp');
  laptop.edit((settings) => {
    settings.env.OTEL_LOGS_EXPORT_INTERVAL = '250';
    settings.hooks.Stop[0].hooks.push(theirs);
  });
  await laptop.init(['--remove']);
  assert.deepEqual(laptop.read(), {
    env: { ...env, OTEL_LOGS_EXPORT_INTERVAL: '250' },
    hooks: { Stop: [{ hooks: [theirs] }] },
  });
});

test('--remove works on settings that were copied from another machine', async () => {
  const first = createLaptop({ url, settings: { env: { EDITOR: 'vi' } } });
  await first.init([], { VITALS_TOKEN: 'token' });
  const second = createLaptop({ settings: first.text() });
  await second.init(['--remove']);
  assert.deepEqual(second.read(), { env: { EDITOR: 'vi' } });
});

test('with no Claude Code on the PATH, init writes the events of the oldest version and says so', async () => {
  const { env, read } = createLaptop();
  const { stderr } = await runCli(['init', '--yes', '--url', url, '--managed-dir', env.HOME], { env });
  assert.match(stderr, /No claude on the PATH/);
  assert.deepEqual(Object.keys(read().hooks), manifestFor('2.1.81'));
});

test('a version older than the oldest checked gets telemetry and no hooks', async () => {
  const laptop = createLaptop({ url });
  assert.match((await laptop.init(['--claude-version', '2.0.77'])).stderr, /2\.0\.77 gets no hooks/);
  assert.deepEqual(Object.keys(laptop.read()), ['env']);
});

test('a gateway gets stripped commands and an owner, and never http hooks', async () => {
  const laptop = createLaptop({ url: asRemote(url), env: { OTEL_RESOURCE_ATTRIBUTES: 'site=b2' } });
  assert.match((await laptop.attempt(['--yes', '--transport', 'http'])).stderr, /Leave the flag out/);
  assert.match((await laptop.init(['--labels', 'team=docs & web'], { VITALS_TOKEN: 'token' })).stderr, /unencrypted/);
  assert.equal(laptop.read().env.OTEL_RESOURCE_ATTRIBUTES, 'site=b2,owner=login,team=docs%20%26%20web');
  for (const event of manifestFor('2.1.358')) assert.match(handlersOf(laptop.read(), event)[0].command, / hook --url /);
});

test("under npx, init asks the shell's Claude Code for its version, and not the project's", async () => {
  const claudeIn = (dir, version) => {
    writeJson(join(dir, 'claude'), `#!/bin/sh\necho '${version} (Claude Code)'`);
    chmodSync(join(dir, 'claude'), 0o755);
    return dir;
  };
  const laptop = createLaptop({ url, programs: { claude: join(claudeIn(tempDir(), '2.1.81'), 'claude') } });
  const ofProject = claudeIn(join(tempDir(), 'node_modules', '.bin'), '2.1.358');
  await laptop.init([], { PATH: `${ofProject}:${laptop.env.PATH}`, npm_execpath: 'npm-cli.js' });
  assert.deepEqual(
    ['Stop', 'Interrupt'].map((event) => event in laptop.read().hooks),
    [true, false],
  );
});
