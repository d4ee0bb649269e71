// A laptop whose `systemctl` is the stand-in.
import { existsSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { runCli, tempDir } from './cli.js';
import { ANY_CARRIER, createLaptop } from './laptop.js';
import { deadUrl } from './ports.js';

export const NO_OTHER_PORTS = { VITALS_GRPC_ADDR: 'off', VITALS_OPS_ADDR: 'off' };
export const onLinux = { skip: process.platform !== 'linux' };

/** `claude` is a rig from claude.js. */
export async function withManager(t, url, claude) {
  const [systemctl, pidFile] = ['systemctl', 'pid'].map((name) => join(tempDir(), name));
  const script = fileURLToPath(new URL('../support/systemctl.js', import.meta.url));
  writeFileSync(systemctl, `#!/bin/sh\nexec node '${script}' "$@"`, { mode: 0o755 });
  t.after(() => existsSync(pidFile) && process.kill(Number(readFileSync(pidFile, 'utf8')), 'SIGKILL'));
  url ??= await deadUrl();
  const env = { SERVICE_PID_FILE: pidFile, ...NO_OTHER_PORTS };
  const laptop = createLaptop({ url, programs: { ...ANY_CARRIER, systemctl }, env, claude });
  if (claude) symlinkSync(systemctl, join(claude.home, 'bin', 'systemctl'));
  const service = (action, more) => runCli(['service', action, '--url', url], { env: { ...laptop.env, ...more } });
  return { url, laptop, service, unit: join(laptop.home, '.config/systemd/user/claude-vitals.service') };
}

export const filesIn = (dir) =>
  readdirSync(dir, { recursive: true }).filter((name) => statSync(join(dir, name)).isFile());
