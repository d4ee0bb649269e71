// Runs the real Claude Code from npm against the model stub: empty environment, throw-away home, dummy key.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startModelStub } from './model-stub.js';

const require = createRequire(import.meta.url);
const platformPackage = `@anthropic-ai/claude-code-${process.platform}-${process.arch}/package.json`;
export const CLAUDE_BINARY = join(dirname(require.resolve(platformPackage)), 'claude');
export const CLAUDE_VERSION = require(platformPackage).version;

/** What the terminal shows, for `sees`. */
export const ASKS_PERMISSION = /Do you want to|Would you like to/;
export const REPLIED = /CANARY-REPLY/;
export const READY = /❯/;

const DUMMY_KEY = 'dummy-key-for-the-model-stub';
/** Far longer than any step needs, even on a loaded machine. */
const SCREEN_TIMEOUT_MS = 60_000;

/** The variables that send Claude Code's logs and metrics to `endpoint`, promptly. */
export const telemetryEnv = (endpoint, protocol = 'http/protobuf') => ({
  CLAUDE_CODE_ENABLE_TELEMETRY: '1',
  OTEL_METRICS_EXPORTER: 'otlp',
  OTEL_LOGS_EXPORTER: 'otlp',
  OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
  OTEL_EXPORTER_OTLP_ENDPOINT: endpoint,
  OTEL_LOGS_EXPORT_INTERVAL: '500',
  // On a busy machine the default is too short for the last metrics.
  CLAUDE_CODE_OTEL_SHUTDOWN_TIMEOUT_MS: '30000',
});

/**
 * Makes a home and a project for one test, and removes them and their processes after it.
 * `plans` script the model (see model-stub.js), `settings` become the user's settings.json, `allow` lists the tools
 * that need no permission, and `binary` is any version's executable.
 */
export async function prepareClaude(t, { plans = {}, settings = {}, allow = [], env, binary = CLAUDE_BINARY } = {}) {
  const model = await startModelStub(plans);
  const { home, cwd } = makeHome(binary, { permissions: { defaultMode: 'default', allow }, ...settings });
  const fullEnv = {
    HOME: home,
    TMPDIR: join(home, 'tmp'),
    // The home's own `claude` comes first, so that no test can start one that is installed on the machine.
    PATH: `${join(home, 'bin')}:/usr/bin:/bin`,
    TERM: 'xterm-256color',
    LANG: 'C.UTF-8',
    SHELL: '/bin/bash',
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: DUMMY_KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    DISABLE_AUTOUPDATER: '1',
    ...env,
  };
  const terminal = createTerminal(join(home, 'tmux.sock'), { cwd, env: fullEnv });
  const children = [];

  /** Starts any program in the project, with Claude Code's environment. */
  function start(command, args, { env: moreEnv, input, keepsInputOpen } = {}) {
    const child = spawn(command, args, { cwd, env: { ...fullEnv, ...moreEnv }, detached: true });
    children.push(child);
    child.stdin.on('error', () => {});
    if (!keepsInputOpen) child.stdin.end(input);
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name].setEncoding('utf8').on('data', (chunk) => {
        output[name] += chunk;
      });
    }
    return { child, output, done: once(child, 'close').then(([code, signal]) => ({ code, signal, ...output })) };
  }

  t.after(() => {
    // A group outlives a leader that was killed, and keeps its id for as long.
    for (const { pid, exitCode } of children.splice(0)) if (pid && exitCode === null) killGroup(pid);
    terminal.close();
    model.close();
    rmSync(home, { recursive: true, force: true, maxRetries: 10 });
  });

  return {
    home,
    cwd,
    env: fullEnv,
    model,
    start,
    /** A headless run. `done` resolves to `{ code, signal, stdout, stderr }`. */
    print: (prompt, ...args) => start('claude', ['-p', prompt, ...args]),
    /** An interactive run in tmux. Resolves when Claude Code takes input. */
    async open(...args) {
      terminal.launch('claude', ...args);
      await terminal.sees(READY);
    },
    ...terminal,
  };
}

function makeHome(binary, settings) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'vitals-home-')));
  const cwd = join(home, 'CANARY-PROJECT');
  for (const folder of [cwd, join(home, '.claude'), join(home, 'tmp'), join(home, 'bin')]) mkdirSync(folder);
  symlinkSync(realpathSync(binary), join(home, 'bin', 'claude'));
  symlinkSync(process.execPath, join(home, 'bin', 'node'));
  writeFileSync(join(home, '.claude', 'settings.json'), JSON.stringify(settings));
  const firstRunAnswers = {
    hasCompletedOnboarding: true,
    theme: 'dark',
    customApiKeyResponses: { approved: [DUMMY_KEY.slice(-20)], rejected: [] },
    projects: { [cwd]: { hasTrustDialogAccepted: true } },
  };
  writeFileSync(join(home, '.claude.json'), JSON.stringify(firstRunAnswers));
  return { home, cwd };
}

function createTerminal(socket, { cwd, env }) {
  // tmux is found on the test's own PATH; what runs inside it sees only `env`.
  const tmux = (...args) =>
    execFileSync('tmux', ['-S', socket, ...args], {
      env: { ...env, PATH: process.env.PATH },
      encoding: 'utf8',
      stdio: 'pipe',
    });
  const screen = () => tmux('capture-pane', '-p');
  const key = (name) => tmux('send-keys', name);

  async function shows(matches, timeoutMs) {
    for (const end = Date.now() + timeoutMs; Date.now() < end; await sleep(100)) if (matches(screen())) return true;
    return false;
  }

  return {
    screen,
    key,
    tmux,
    /** Starts any program in the terminal. */
    launch: (...argv) =>
      tmux('new-session', '-d', '-x', '140', '-y', '45', '-c', cwd, 'env', `PATH=${env.PATH}`, ...argv),
    async type(line) {
      // Claude Code draws its prompt before it reads keys, so the line is typed again until it shows.
      for (let attempt = 0; attempt < 10; attempt++) {
        key('C-u');
        tmux('send-keys', '-l', line);
        if (await shows((text) => text.includes(line), SCREEN_TIMEOUT_MS / 10)) break;
      }
      await sleep(400); // An Enter that comes at once is taken as part of a paste.
      key('Enter');
    },
    /** Presses a key until the dialog goes, since a dialog ignores keys at first. */
    async answer(name, dialog = ASKS_PERMISSION) {
      for (let attempt = 0; attempt < 10; attempt++) {
        await sleep(1000);
        key(name);
        if (await shows((text) => !dialog.test(text), SCREEN_TIMEOUT_MS / 10)) return;
      }
      throw new Error(`${name} did not close the dialog in:\n${screen()}`);
    },
    async sees(pattern, timeoutMs = SCREEN_TIMEOUT_MS) {
      if (!(await shows((text) => pattern.test(text), timeoutMs))) throw new Error(`No ${pattern} in:\n${screen()}`);
    },
    close() {
      if (!existsSync(socket)) return;
      // Killed outright, because on a hang-up Claude Code writes to the home that is being removed.
      const panes = spawnSync('tmux', ['-S', socket, 'list-panes', '-aF', '#{pane_pid}'], { encoding: 'utf8' });
      for (const pid of panes.stdout.match(/\d+/g) ?? []) killGroup(Number(pid));
      spawnSync('tmux', ['-S', socket, 'kill-server']);
    },
  };
}

function killGroup(pid) {
  try {
    process.kill(-pid, 'SIGKILL');
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}
