import { createClient } from '../client/api.js';
import { printableJson } from '../client/printable.js';
import { sameUrl } from '../config/address.js';
import { positiveDuration } from '../config/values.js';
import { readConfigured } from '../setup/doctor/configured.js';
import { examine } from '../setup/doctor/examine.js';
import { formatReport } from '../setup/doctor/report.js';
import { START_NOTICE } from '../setup/doctor/start-claude.js';
import { probeClaudeVersion } from '../setup/init/claude-version.js';
import { gatewayBehind } from '../setup/init/relay.js';
import { type ClaudeOptions, sidecarOf, withClaudeOptions } from './claude-options.js';
import { createCommand, flagValue } from './command.js';

/** Longer than a Collector's usual batching, and than a backend takes to answer. */
const TIMEOUT_MS = 15_000;

type DoctorOptions = ClaudeOptions & { timeout?: number; json?: boolean };

export async function main(args: string[]): Promise<void> {
  const description =
    'Starts Claude Code with your settings and no prompt, and reports what arrives. Your own start hooks will fire.';
  const options = withClaudeOptions(createCommand('doctor', description))
    .option('--timeout <duration>', 'how long to wait for each receipt (default: 15s)', flagValue(positiveDuration))
    .option('--json', 'print the report as JSON')
    .parse(args, { from: 'user' })
    .opts<DoctorOptions>();
  await runDoctor(options);
}

export async function runDoctor(options: DoctorOptions): Promise<void> {
  const configured = readConfigured(options.settings, options.managedDir);
  const own = { url: configured.url, token: configured.env.VITALS_TOKEN };
  const named = sidecarOf(options, own);
  // This machine reaches its gateway through its relay.
  const isRelayed = sameUrl(gatewayBehind(own.url)?.url, named.url);
  const api = createClient(own.url && isRelayed ? { ...own, url: own.url } : named);
  const version = options.claudeVersion ?? (await probeClaudeVersion());
  if (!options.json) console.log(`${START_NOTICE}\n`);
  const report = await examine(api, configured, version, options.timeout ?? TIMEOUT_MS);
  console.log(options.json ? printableJson(report) : formatReport(report));
  process.exitCode = report.ok ? 0 : 1;
}
