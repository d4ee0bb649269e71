// A throw-away home for `init`, `hook` and `doctor`, whose PATH holds only the programs that a test names.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { delimiter, dirname, join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { runCli, tempDir } from './cli.js';
import { removeSocket } from './ports.js';

const VERSION = '2.1.358';

const find = (name) =>
  process.env.PATH.split(delimiter)
    .map((dir) => join(dir, name))
    .find(existsSync);
export const onPath = (name) => find(name) ?? assert.fail(`${name} is not on the PATH`);

/** For tests that hold with either kind of command hook. Where there is curl, they run faster. */
export const ANY_CARRIER = { node: process.execPath, ...(find('curl') && { curl: find('curl') }) };

export function writeJson(path, value) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(
    path,
    typeof value === 'string' || value instanceof Uint8Array ? value : JSON.stringify(value, null, 2),
  );
}

/** `url` is the sidecar that `init` is given. `claude` is a rig from claude.js, whose home and PATH then serve. */
export function createLaptop({ url, settings, programs = { node: process.execPath }, claude, env: extra } = {}) {
  const home = claude?.home ?? tempDir();
  const cwd = claude?.cwd ?? tempDir();
  const bin = claude ? join(home, 'bin') : tempDir();
  if (!claude) for (const [name, target] of Object.entries(programs)) symlinkSync(target, join(bin, name));
  const env = { HOME: home, PATH: bin, USER: 'login', ...claude?.env, ...extra };
  const path = join(home, '.claude', 'settings.json');
  const managedDir = tempDir();
  if (settings !== undefined) writeJson(path, settings);

  const read = () => JSON.parse(readFileSync(path, 'utf8').replace(/^\uFEFF/, ''));
  const cli = (command, args, more) => {
    const version = claude || programs.claude ? [] : ['--claude-version', VERSION];
    return runCli([command, '--managed-dir', managedDir, ...version, ...args], { env: { ...env, ...more }, cwd });
  };
  const attempt = (args = [], more = {}) => cli('init', [...(url ? ['--url', url] : []), ...args], more);

  return {
    home,
    cwd,
    env,
    path,
    managedDir,
    cli,
    read,
    attempt,
    text: () => readFileSync(path, 'utf8'),
    async init(args = [], more = {}) {
      const result = await attempt(['--yes', ...args], more);
      assert.equal(result.code, 0, result.stderr);
      return result;
    },
    edit(change) {
      const value = read();
      change(value);
      writeJson(path, value);
    },
    async doctor(args = [], more = {}) {
      const { code, stdout, stderr } = await cli('doctor', ['--json', ...args], more);
      assert.equal(stderr, '');
      const report = JSON.parse(stdout);
      assert.equal(code, report.ok ? 0 : 1);
      return {
        ...report,
        stdout,
        status: Object.fromEntries(report.boundaries.map(({ name, status }) => [name, status])),
        codes: report.boundaries.flatMap(({ findings }) => findings.map(({ code }) => code)),
      };
    },
    /** Runs a hook's command as Claude Code does. */
    async runHook(command, event, more = {}) {
      const child = spawn('/bin/sh', ['-c', command], { env: { ...env, ...more }, cwd });
      child.stdin.on('error', () => {}).end(JSON.stringify(event));
      const [stdout, stderr, [code]] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        once(child, 'close'),
      ]);
      return { code, stdout, stderr };
    },
  };
}

export async function listen(t, handler, host = '127.0.0.1') {
  const server = createServer(handler);
  await once(server.listen(0, host), 'listening');
  t.after(() => server.close().closeAllConnections());
  const url = `http://${host}:${server.address().port}`;
  removeSocket(url);
  return url;
}

/**
 * A reverse proxy that keeps each request. `route` gives the URL to pass it to, or answers by itself and gives nothing.
 */
export async function startProxy(t, route) {
  const requests = [];
  const url = await listen(t, async (incoming, outgoing) => {
    const { method, url: path, headers } = incoming;
    const seen = { at: new Date().toISOString(), method, path, headers, body: await buffer(incoming) };
    requests.push(seen);
    const target = route(seen, outgoing);
    if (typeof target !== 'string') return;
    const onward = request(target + path, { method, headers: { ...headers, host: new URL(target).host } }, (reply) => {
      outgoing.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.pipe(outgoing);
    });
    outgoing.on('close', () => onward.destroy());
    onward.on('error', () => outgoing.destroy()).end(seen.body);
  });
  return { url, requests };
}

export const handlersOf = (settings, event) => settings.hooks[event].flatMap((group) => group.hooks);

/** The same listener under a name that is not loopback's, so that the product takes it for a gateway. */
export const asRemote = (url) => url.replace('127.0.0.1', '0.0.0.0');

/** Stands in for a sidecar that answers every hook with `reply`. */
export const startHookReceiver = (t, reply = {}) => startProxy(t, (_, response) => response.end(JSON.stringify(reply)));
