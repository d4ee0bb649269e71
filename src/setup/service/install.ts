// Installs and removes the sidecar as the user's service. Nothing is written until `installService`.

import { existsSync, readFileSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { type Connection, createClient } from '../../client/api.js';
import { ApiError } from '../../client/request.js';
import { poll } from '../../client/waiting.js';
import { defaultDataDir } from '../../config/data-dir.js';
import { loadSettings } from '../../config/settings.js';
import { UserError } from '../../model/errors.js';
import type { Variables } from '../init/claude-settings.js';
import { replaceFile } from '../init/settings-file.js';
import { type Manager, thisManager } from './managers.js';
import { opsPortAside } from './ops-port.js';
import { readServiceRecord, type ServiceRecord, writeServiceRecord } from './record.js';
import { listenAddress, serviceUnit } from './units.js';
import { servicePath, serviceVariables, shellSettings } from './variables.js';

/** A start takes a second, and many more on a machine that is busy. */
const START_TIMEOUT_MS = 20_000;

export const NO_MANAGER =
  'no service manager runs for you here (systemd --user, or launchd). Keep the sidecar running in another way, such as:\n' +
  '  tmux new-session -d -s vitals claude-vitals serve\n' +
  'On WSL, systemd=true under [boot] in /etc/wsl.conf gives you one.';

export interface ServicePlan {
  manager: Manager;
  unit: string;
  record: ServiceRecord;
  /** An identical unit is already installed. */
  isInstalled: boolean;
}

/** A sidecar that asks for a token counts as answering. */
export function isAnswering({ url, token }: Connection): Promise<boolean> {
  const wantsToken = (error: unknown) => error instanceof ApiError && error.code === 'unauthorized';
  return createClient({ url, token }).info().then(Boolean, wantsToken);
}

/** The shell's variables outrank `given`, and `fixed` outranks both. */
export async function planService(url: string, given: Variables = {}, fixed: Variables = {}): Promise<ServicePlan> {
  const manager = thisManager();
  if (!(await manager.isThere())) throw new UserError(NO_MANAGER);
  const earlier = readServiceRecord();
  const chosen = serviceVariables(earlier?.variables ?? {}, { ...given, ...shellSettings(url), ...fixed });
  // Report a mistake now, and not in the log of a service that restarts for ever.
  const settings = await loadSettings(chosen, { http_addr: listenAddress(url) });
  const variables = { ...chosen, ...(await opsPortAside(settings.ops_addr)) };
  const dataDir = settings.data_dir ?? defaultDataDir({ ...variables, HOME: homedir() });

  const unit = `${serviceUnit(manager.kind, url, { ...variables, PATH: servicePath() })}\n`;
  const isInstalled = existsSync(manager.unitPath) && readFileSync(manager.unitPath, 'utf8') === unit;
  return { manager, unit, record: { url, variables, dataDir }, isInstalled };
}

export async function installService({ manager, unit, record }: ServicePlan): Promise<void> {
  const { url } = record;
  if ((await isAnswering({ url })) && !(await manager.isRunning()))
    throw new UserError(`a sidecar that is not the service runs at ${url}. Stop it first.`);
  writeServiceRecord(record);
  // The unit is private, because it may hold a backend's key.
  replaceFile(manager.unitPath, unit);
  await manager.start();
  if (await poll(() => isAnswering({ url }), Boolean, START_TIMEOUT_MS)) return;
  throw new UserError(`the service is installed, but nothing answers at ${url}. See why: ${manager.showLog}`);
}

/** Resolves to a message for the person. The data is never removed. */
export async function uninstallService(): Promise<string> {
  const manager = thisManager();
  const record = readServiceRecord();
  const hasUnit = existsSync(manager.unitPath);
  if (!hasUnit && !record) return 'No service is installed.';
  const isManaged = hasUnit && (await manager.isThere());
  if (isManaged) await manager.stop();
  rmSync(manager.unitPath, { force: true });
  if (isManaged) await manager.forget();
  const isInUse = record && (await isAnswering(record));
  writeServiceRecord(undefined);
  const told = ['The service is removed.'];
  if (isInUse) told.push(`A sidecar still runs at ${record.url}.`);
  if (record && existsSync(record.dataDir)) {
    told.push(`The sessions and history stay in ${record.dataDir}, until you delete that folder.`);
  }
  return told.join(' ');
}
