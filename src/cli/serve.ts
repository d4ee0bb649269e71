import { setFlagsFromString } from 'node:v8';
import { DEFAULT_HTTP_ADDR } from '../config/address.js';
import { SETTING_NAMES } from '../config/schema.js';
import { whereabouts } from '../server/refusal.js';
import { createCommand } from './command.js';
import { createLog } from './log.js';
import { parseWithSettings } from './setting-flags.js';
import { type Sidecar, startSidecar } from './sidecar.js';

/** Docker kills a container 10 s after SIGTERM. */
const STOP_DEADLINE_MS = 9500;

/**
 * V8 lets garbage pile up to several times the live heap, which here is small. Collecting sooner saves some 20 MiB and
 * makes pauses too short for threads to help. Unlike the heap's sizes these are read at each use, so they can be set late.
 */
const COLLECT_EARLY = ['--minor-gc-task-trigger=20', '--heap-growing-percent=50', '--no-parallel-scavenge'];
/**
 * After one burst, V8 takes the objects of waiting requests for long-lived and makes them in the old heap from then on.
 * There they keep whole requests alive, and full collections come ten times as often.
 */
const START_YOUNG = '--no-allocation-site-pretenuring';

export async function main(args: string[]): Promise<void> {
  const command = createCommand(
    'serve',
    'Run the sidecar. The standard OTEL_EXPORTER_OTLP_* variables choose a backend.',
  );
  const settings = await parseWithSettings(command, SETTING_NAMES, args);
  for (const flag of [...COLLECT_EARLY, START_YOUNG]) setFlagsFromString(flag);
  const log = createLog(settings.log_level);
  // Listened for before the start and ever after: a signal during start-up is kept, and a second one cuts nothing short.
  const signalled = new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));

  const sidecar = await startSidecar(settings, process.env, log);
  process.on('uncaughtException', (error) => {
    log.error(whereabouts(error), 'the sidecar crashed');
    process.exit(1);
  });
  console.log(banner(sidecar));

  log.info({ signal: await signalled }, 'stopping');
  setTimeout(() => {
    log.warn({}, 'the store did not answer in time; all that was acknowledged is committed');
    process.exit(0);
  }, STOP_DEADLINE_MS);
  await sidecar.stop();
  process.exit(0);
}

function banner({ httpUrl, grpcAddress, opsUrl, storage, backends }: Sidecar): string {
  const url = httpUrl === `http://${DEFAULT_HTTP_ADDR}` ? '' : ` --url ${httpUrl}`;
  return [
    'Claude Vitals is listening.',
    `  HTTP     ${httpUrl}  (status page, hooks, OTLP, API)`,
    grpcAddress && `  gRPC     ${grpcAddress}  (OTLP)`,
    opsUrl && `  Ops      ${opsUrl}  (/metrics, /healthz, /readyz)`,
    `  Data     ${storage}`,
    `  Backend  ${backends.join(', ') || 'none; set OTEL_EXPORTER_OTLP_ENDPOINT to push to one'}`,
    `Next: connect Claude Code with "claude-vitals init${url}", or try "claude-vitals demo${url}".`,
  ]
    .filter(Boolean)
    .join('\n');
}
