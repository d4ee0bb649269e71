// All that comes before the agent starts, for `run` and for the Action.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Command } from 'commander';
import { ApiError, type Connection, createClient } from '../client/api.js';
import { catchInterruptions } from '../client/checks/interruption.js';
import { linkAgent, type Sidecar } from '../client/run/link.js';
import { addRunOptions, causesIn, type RunOptions, requestOf, settingFlags } from '../client/run/options.js';
import { planRun } from '../client/run/plan.js';
import { warningsOf } from '../client/run/warnings.js';
import { loadSettings, type Settings } from '../config/settings.js';
import { UserError } from '../model/errors.js';
import { connectionOf, createCommand, urlOption } from './command.js';

type Stoppable = Sidecar & { stop?(): Promise<void> };

async function connect(connection: Connection): Promise<Sidecar> {
  const api = createClient(connection);
  return { api, info: await api.info(), token: connection.token };
}

/** It shares neither ports nor data with any other sidecar, so that runs can go in parallel. */
async function embed(settings: Settings, dataDir: string): Promise<Stoppable> {
  const { startSidecar } = await import('./sidecar.js');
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
    tokens: [],
    gateway: false,
    final_on_exit: true,
    log_level: process.env.VITALS_LOG_LEVEL ? settings.log_level : 'warn',
  };
  const { httpUrl, stop } = await startSidecar(own, process.env);
  const [[token], [outcomeToken], [readToken]] = [settings.token, settings.outcome_token, settings.read_token];
  try {
    return { ...(await connect({ url: httpUrl, token, outcomeToken, readToken })), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** A sidecar that was named must answer, and so must one that is there but refuses us. */
async function findSidecar(options: RunOptions, settings: Settings, scratchDir: string): Promise<Stoppable> {
  if (options.embedded) return embed(settings, scratchDir);
  try {
    return await connect(connectionOf(options));
  } catch (error) {
    const refused = error instanceof ApiError && error.code !== undefined && error.status !== 404;
    if (!(error instanceof UserError) || options.url || process.env.VITALS_URL || refused) throw error;
    return embed(settings, scratchDir);
  }
}

export function runCommand(): Command {
  return addRunOptions(
    createCommand('run', 'Run Claude Code, verify its outcome and exit with the verdict.'),
  ).addOption(urlOption().conflicts('embedded'));
}

/** `command` has been parsed. The caller stops the sidecar. */
export async function setUpRun(command: Command) {
  const options = command.opts<RunOptions>();
  const flags = settingFlags(command);
  const settings = await loadSettings(process.env, flags);
  const plan = await planRun(command.args, options, process.env, settings.budget_usd);

  const signals = catchInterruptions();
  const scratchDir = mkdtempSync(join(tmpdir(), 'claude-vitals-run-'));
  process.on('exit', () => rmSync(scratchDir, { recursive: true, force: true }));
  const sidecar = await findSidecar(options, settings, scratchDir);
  try {
    const isEmbedded = sidecar.stop !== undefined;
    if (isEmbedded && !settings.budget_usd && causesIn(options).includes('over_budget')) {
      throw new UserError('over_budget needs a budget: give --budget-usd');
    }
    const warnings = warningsOf(plan, settings, sidecar.info, sidecar.api.url);
    const link = await linkAgent(plan, requestOf(settings, flags, process.env), sidecar, scratchDir);
    return { settings, plan, signals, scratchDir, sidecar, link, warnings };
  } catch (error) {
    await sidecar.stop?.();
    throw error;
  }
}
