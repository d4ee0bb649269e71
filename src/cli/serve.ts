import { DEFAULT_HTTP_ADDR } from '../config/address.js';
import { SETTING_NAMES } from '../config/schema.js';
import { whereabouts } from '../server/refusal.js';
import { createCommand } from './command.js';
import { keepHeapSmall } from './heap.js';
import { createLog } from './log.js';
import { parseWithSettings } from './setting-flags.js';
import { type RunningSidecar, startSidecar } from './sidecar.js';

/** Docker kills a container 10 s after SIGTERM. */
const STOP_DEADLINE_MS = 9500;

export async function main(args: string[]): Promise<void> {
  const description = 'Run the sidecar. The standard OTEL_EXPORTER_OTLP_* variables choose a backend.';
  const settings = await parseWithSettings(createCommand('serve', description), SETTING_NAMES, args);
  keepHeapSmall();
  const log = createLog(settings.log_level);
  // Registered before the start, and never removed. So an early signal is kept, and a second one changes nothing.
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

function banner({ httpUrl, grpcAddress, opsUrl, storage, backends }: RunningSidecar): string {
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
