// The words of a notification, which every format shares.

import { CI_URL, placeOfRun } from '../model/context.js';
import { causeOf } from '../model/figures.js';
import type { IncidentNotice, IncidentView } from '../model/workloads.js';
import { tenantText } from '../model/workloads.js';

/** What the outbox holds, and a webhook's body. */
export interface Notification {
  event: IncidentNotice['event'];
  incident: IncidentView;
  /** Present if `notify --test` sent it. */
  test?: true;
}

const OPENINGS = { opened: '', acknowledged: 'Acknowledged: ', resolved: 'Resolved: ' };

export function headline({ event, incident, test }: Notification): string {
  const { workload, tenant, context } = incident;
  const [team, place] = [tenantText(tenant), placeOfRun(context)];
  const subject = `${test ? 'Test: ' : ''}${OPENINGS[event]}${workload}${team && ` (${team})`}`;
  return `${subject}: ${causeOf(incident)}${place && `, in ${place}`}`;
}

export function details({ id, since, due_at, owner, labels, context }: IncidentView): Record<string, string> {
  return { ...labels, ...context, ...(owner && { owner }), ...(due_at && { due_at }), since, incident: id };
}

export function links({ url, session_id, context }: IncidentView): { href: string; text: string }[] {
  const ciRun = context[CI_URL];
  return [
    { href: url, text: session_id ? 'Timeline' : 'Workload' },
    ...(ciRun ? [{ href: ciRun, text: 'CI run' }] : []),
  ];
}

/** Counts UTF-16 units, which are never fewer than characters, and leaves no half of a pair. */
export function cutTo(length: number, text: string): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}
