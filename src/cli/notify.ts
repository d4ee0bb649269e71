import { randomBytes } from 'node:crypto';
import type { NotifyTarget } from '../config/notify.js';
import { pageUrlOf } from '../config/settings.js';
import { UserError } from '../model/errors.js';
import { type Incident, workloadKey } from '../model/workloads.js';
import { describeFailure, post } from '../notify/post.js';
import { incidentView } from '../workloads/view.js';
import { createCommand } from './command.js';
import { parseWithSettings } from './setting-flags.js';

/** Opens a made-up incident and resolves it, so that nothing is left open at a pager. */
async function tryTarget(target: NotifyTarget, pageUrl: string): Promise<string | undefined> {
  const now = Date.now();
  const made: Incident = {
    id: randomBytes(8).toString('hex'),
    state: 'outcome_missing',
    reason: 'check_failed',
    check: 'example',
    openedAt: now,
    atS: Math.floor(now / 1000),
    origin: { labels: target.labels, context: {} },
  };
  const view = incidentView(workloadKey('claude-vitals-test'), made, pageUrl);
  const incident = { ...view, next_action: 'None. Somebody ran claude-vitals notify --test.' };
  for (const event of ['opened', 'resolved'] as const) {
    const failure = await post(target, { event, incident, test: true });
    if (failure) return describeFailure(failure);
  }
  return undefined;
}

export async function main(args: string[]): Promise<void> {
  const command = createCommand(
    'notify',
    "Prove the targets of notifications. Run it with the sidecar's own settings.",
  );
  command.requiredOption('--test', 'open and resolve a made-up incident at each target');
  const settings = await parseWithSettings(command, ['notify', 'public_url'], args);
  if (settings.notify.length === 0)
    throw new UserError('no target is set. Give VITALS_NOTIFY, or notify in the settings file.');

  const faults = await Promise.all(settings.notify.map((target) => tryTarget(target, pageUrlOf(settings))));
  for (const [index, { format, url }] of settings.notify.entries()) {
    const fault = faults[index];
    console.log(
      `${fault ? 'FAILED' : 'ok    '}  entry ${index + 1}, ${format} at ${new URL(url).host}${fault ? `: ${fault}` : ''}`,
    );
  }
  if (faults.some(Boolean)) process.exitCode = 1;
}
