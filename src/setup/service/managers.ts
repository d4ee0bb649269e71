// The user's own service manager: systemd's on Linux, launchd's on macOS. Nothing here needs root.
import { execFile } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { printable } from '../../client/printable.js';
import { UserError } from '../../model/errors.js';
import { launchdLog, SERVICE_NAME, type ServiceKind } from './units.js';

/** Longer than the sidecar takes to stop. */
const TIMEOUT_MS = 30_000;

export interface Manager {
  kind: ServiceKind;
  unitPath: string;
  showLog: string;
  isThere(): Promise<boolean>;
  isRunning(): Promise<boolean>;
  /** Starts the current unit now and at each login. */
  start(): Promise<void>;
  stop(): Promise<void>;
  /** Cleans up after the unit is deleted. */
  forget(): Promise<unknown>;
}

async function call(program: string, ...args: string[]): Promise<string> {
  try {
    return (await promisify(execFile)(program, args, { timeout: TIMEOUT_MS })).stdout;
  } catch (error) {
    const { stderr, code, signal } = Object(error);
    throw new UserError(`${program} ${args.join(' ')} failed: ${printable(stderr?.trim() || String(code ?? signal))}`);
  }
}

const succeeds = async (done: Promise<string>) => (await done.catch(() => undefined)) !== undefined;

function systemd(): Manager {
  const systemctl = (...args: string[]) => call('systemctl', '--user', ...args);
  const config = process.env.XDG_CONFIG_HOME || join(homedir(), '.config');
  return {
    kind: 'systemd',
    unitPath: join(config, 'systemd', 'user', `${SERVICE_NAME}.service`),
    showLog: `journalctl --user -u ${SERVICE_NAME}`,
    isThere: () => succeeds(systemctl('show-environment')),
    isRunning: () => succeeds(systemctl('is-active', SERVICE_NAME)),
    async start() {
      await systemctl('daemon-reload');
      await systemctl('enable', SERVICE_NAME);
      await systemctl('restart', SERVICE_NAME);
    },
    stop: async () => void (await systemctl('disable', '--now', SERVICE_NAME)),
    forget: () => systemctl('daemon-reload'),
  };
}

function launchd(): Manager {
  const domain = `gui/${process.getuid?.()}`;
  const unitPath = join(homedir(), 'Library', 'LaunchAgents', `${SERVICE_NAME}.plist`);
  const print = () => call('launchctl', 'print', `${domain}/${SERVICE_NAME}`);
  async function stop() {
    if (!(await succeeds(print()))) return;
    await call('launchctl', 'bootout', `${domain}/${SERVICE_NAME}`);
    // `bootout` may return before the process has exited, and until then the name cannot be reused.
    for (const end = Date.now() + TIMEOUT_MS; Date.now() < end && (await succeeds(print())); ) await sleep(200);
  }
  return {
    kind: 'launchd',
    unitPath,
    showLog: `tail ${launchdLog()}`,
    isThere: () => succeeds(call('launchctl', 'print-disabled', domain)),
    isRunning: async () => /state = running/.test(await print().catch(() => '')),
    async start() {
      await stop();
      await call('launchctl', 'bootstrap', domain, unitPath);
    },
    stop,
    forget: () => rm(launchdLog(), { force: true }),
  };
}

export const thisManager = (): Manager => (process.platform === 'darwin' ? launchd() : systemd());
