import { causeOf } from '../model/figures.js';
import type { Attributes, HealthRecord } from '../model/outbox.js';
import type { IncidentNotice, IncidentView } from '../model/workloads.js';
import { tenantText } from '../model/workloads.js';

/** A change of an incident, as a log record. Null fields are left out. */
export function incidentRecord(event: IncidentNotice['event'], incident: IncidentView, at: number): HealthRecord {
  const { id, tenant, labels, context, session_id, job, ...fields } = incident;
  const ids = { 'incident.id': id, 'session.id': session_id, 'job.id': job, vitals_tenant: tenantText(tenant) || null };
  const all = Object.entries({ ...context, ...labels, ...fields, ...ids, 'incident.event': event });
  return {
    at,
    name: 'claude_code.health.incident',
    severity: event !== 'opened' ? 'INFO' : incident.severity === 'critical' ? 'ERROR' : 'WARN',
    body: `An incident of ${incident.workload} is ${event}: ${causeOf(incident)}`,
    attributes: Object.fromEntries(all.filter(([, value]) => value !== null)) as Attributes,
  };
}
