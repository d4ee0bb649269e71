// Stands in for `systemctl --user`, which needs a machine that systemd has booted. It really runs the unit's command.
import { spawn } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const { HOME, SERVICE_PID_FILE: pidFile } = process.env;
const verb = process.argv[3];
const pid = existsSync(pidFile) && Number(readFileSync(pidFile, 'utf8'));
const isRunning = () => existsSync(`/proc/${pid}/stat`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));

if (verb === 'is-active') process.exit(isRunning() ? 0 : 3);
if (['restart', 'disable'].includes(verb) && isRunning()) {
  process.kill(pid);
  while (isRunning()) await sleep(50);
  rmSync(pidFile);
}
if (verb === 'restart') {
  const unit = readFileSync(join(HOME, '.config/systemd/user/claude-vitals.service'), 'utf8').replaceAll('%%', '%');
  const words = (key) =>
    [...unit.matchAll(new RegExp(`^${key}=(.*)`, 'gm'))].flatMap(([, line]) =>
      JSON.parse(`[${line.replaceAll('" "', '","')}]`),
    );
  const [program, ...args] = words('ExecStart');
  const env = Object.fromEntries(words('Environment').map((pair) => pair.split(/=(.*)/s, 2)));
  const child = spawn(program, args, { env: { HOME, ...env }, cwd: HOME, stdio: 'ignore', detached: true });
  writeFileSync(pidFile, String(child.pid));
  child.unref();
}
