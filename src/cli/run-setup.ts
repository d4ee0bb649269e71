// Everything that happens before the agent starts, for `run` and for the Action.

import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Command } from 'commander';
import { createClient } from '../client/api.js';
import { ApiError } from '../client/request.js';
import type { Settings } from '../config/schema.js';
import { loadSettings } from '../config/settings.js';
import * as is from '../config/values.js';
import { UserError } from '../model/errors.js';
import { catchInterruptions } from '../run/checks/interruption.js';
import { linkAgent } from '../run/link.js';
import { hasBudget, planRun, type RunOptions, requestOf } from '../run/plan.js';
import { alsoReportingTo } from '../run/sidecars.js';
import { openUplink, type Uplink } from '../run/uplink.js';
import { warningsOf } from '../run/warnings.js';
import { connectionOf } from './connection.js';
import { settingFlags } from './run-flags.js';

/** A socket's path has room for 104 bytes on macOS. */
const MAX_TEMP_DIR_BYTES = 60;

/** Undefined if no sidecar was named, and none runs at the usual address. */
async function findShared(options: RunOptions): Promise<Uplink | undefined> {
  if (options.embedded) return undefined;
  const uplink = await openUplink(connectionOf(options));
  const failure = uplink.failure();
  const refusesUs = failure instanceof ApiError && failure.code !== undefined && failure.status !== 404;
  if (uplink.info || refusesUs || options.url || process.env.VITALS_URL) return uplink;
  uplink.close();
  return undefined;
}

/** A misspelt `workload` would page nobody. A shared sidecar that is down cannot say which names it keeps. */
function requireKnownLabels({ labels, label_names }: Settings, uplink: Uplink | undefined): void {
  const names = [...new Set([...label_names, ...(uplink?.info?.label_names ?? [])])];
  if ((uplink && !uplink.info) || Object.keys(labels).every((name) => names.includes(name))) return;
  throw new UserError(`--labels may use only the names in VITALS_LABEL_NAMES: ${names.join(', ')}`);
}

/** The run's sidecar shares no port and no data with any other, so that runs can go in parallel. */
async function startSidecars(settings: Settings, uplink: Uplink | undefined, dataDir: string) {
  const { startSidecar } = await import('./sidecar.js');
  const token = randomUUID();
  const outcomeToken = settings.outcome_token.length > 0 ? randomUUID() : undefined;
  const own: Settings = {
    ...settings,
    http_addr: { host: '127.0.0.1', port: 0 },
    grpc_addr: 'off',
    ops_addr: 'off',
    data_dir: dataDir,
    database_url: undefined,
    relay_url: undefined,
    tls_cert: undefined,
    tls_key: undefined,
    token: [token],
    outcome_token: outcomeToken ? [outcomeToken] : [],
    read_token: [],
    tokens: [],
    forward: uplink ? [] : settings.forward,
    notify: uplink ? [] : settings.notify,
    workloads: undefined,
    gateway: false,
    local_names: false,
    final_on_exit: true,
    log_level: process.env.VITALS_LOG_LEVEL ? settings.log_level : 'warn',
  };
  // With a shared sidecar, the run's own has no backend. Otherwise the backend would get everything twice.
  const env = Object.entries(process.env).filter(([name]) => !uplink || !name.startsWith('OTEL_'));
  const sidecar = await startSidecar(own, Object.fromEntries(env));
  const api = createClient({ url: sidecar.httpUrl, token, outcomeToken });
  return {
    api: alsoReportingTo(uplink, api),
    own: api,
    token,
    info: uplink?.info ?? (await api.info()),
    uplink,
    stop(): Promise<void> {
      uplink?.close();
      return sidecar.stop();
    },
  };
}

/** `command` has been parsed. The caller stops the sidecars. */
export async function setUpRun(command: Command) {
  const options = command.opts<RunOptions>();
  const flags = settingFlags(command);
  // The shared sidecar may keep labels that this machine's settings do not name.
  const { labels: given, ...others } = flags;
  const labels = is.read(
    given ? '--labels' : 'VITALS_LABELS',
    is.labels,
    given || process.env.VITALS_LABELS?.trim() || undefined,
  );
  const loaded = await loadSettings({ ...process.env, VITALS_LABELS: undefined }, others);
  const settings = { ...loaded, labels: labels ?? loaded.labels };
  const plan = await planRun(command.args, options, settings.budget_usd);

  const signals = catchInterruptions();
  const tempDir = Buffer.byteLength(tmpdir()) > MAX_TEMP_DIR_BYTES ? '/tmp' : tmpdir();
  const scratchDir = mkdtempSync(join(tempDir, 'claude-vitals-run-'));
  process.on('exit', () => rmSync(scratchDir, { recursive: true, force: true }));
  const uplink = await findShared(options);
  if (!uplink && !settings.budget_usd && hasBudget(plan))
    throw new UserError('over_budget needs a budget: give --budget-usd');
  requireKnownLabels(settings, uplink);
  // Their backend gets its telemetry already.
  const sidecars = await startSidecars(plan.theirs ? { ...settings, forward: [] } : settings, uplink, scratchDir);
  try {
    const link = await linkAgent(
      plan,
      requestOf(settings, flags, process.env),
      sidecars,
      scratchDir,
      settings.stall_after,
    );
    return { settings, plan, signals, scratchDir, sidecars, link, warnings: warningsOf(plan, sidecars) };
  } catch (error) {
    await sidecars.stop();
    throw error;
  }
}
