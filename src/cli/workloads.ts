import type { Api } from '../client/api.js';
import { printableJson } from '../client/printable.js';
import { ApiError } from '../client/request.js';
import * as is from '../config/values.js';
import { UserError } from '../model/errors.js';
import { causeOf } from '../model/figures.js';
import type { IncidentView, WorkloadView } from '../model/workloads.js';
import { tenantText } from '../model/workloads.js';
import { columns } from './columns.js';
import { clientFor, createCommand, flagValue, tenantOption, urlOption } from './command.js';
import { confirmed } from './confirm.js';
import { inUtc } from './run-tables.js';
import { age, SHORT_ID_DIGITS } from './session-table.js';

export async function main(args: string[]): Promise<void> {
  const command = createCommand('workloads', 'List the workloads, or declare when one should run.');
  command.addOption(urlOption());
  const client = () => clientFor(command.opts());
  command.option('--json', 'print what GET /v1/workloads does').action(async ({ json }) => {
    const { workloads } = await client().workloads();
    if (json) console.log(printableJson({ workloads }));
    else if (workloads.length > 0) console.log(table(workloads));
    else console.log('No workloads yet. Give a run the label "workload", or see claude-vitals workloads set --help.');
  });
  command
    .command('set <name>')
    .description('declare its schedule')
    .requiredOption('--cron <expression>', 'when it is due, such as "0 2 * * *"')
    .option('--timezone <name>', 'such as Europe/Berlin (default: UTC)')
    .option('--grace <duration>', 'how late a run may begin (default: 15m)')
    .option('--max-duration <duration>', 'how long a run may take')
    .addOption(tenantOption().argParser(flagValue(is.labels)))
    .action(async (name, { maxDuration, ...schedule }) => {
      is.read('the name', is.workloadName, name);
      console.log(table([await client().declareWorkload(name, { ...schedule, max_duration: maxDuration })]));
    });
  command
    .command('delete <name>')
    .description('forget its schedule and status; its runs stay in the history')
    .option('-y, --yes', 'delete it even if it has an open incident')
    .addOption(tenantOption())
    .action(async (name, { yes, tenant }) => {
      if (!yes) await confirmIfIncident(client(), name);
      await client().deleteWorkload(name, tenant);
      console.log('Deleted. Its runs stay in the history.');
    });
  await command.parseAsync(args, { from: 'user' });
}

function incidentCell(incident: IncidentView): string {
  return `${causeOf(incident)} ${incident.session_id?.slice(0, SHORT_ID_DIGITS) ?? ''}`;
}

function table(workloads: WorkloadView[]): string {
  return columns([
    ['NAME', 'STATUS', 'LAST RUN', 'FAILURES', 'SCHEDULE', 'NEXT DUE', 'INCIDENT'],
    ...workloads.map(
      ({ name, tenant, status, last_run, failures_in_a_row, schedule, next_due_at, incident, acknowledged }) => [
        tenantText(tenant) ? `${name} (${tenantText(tenant)})` : name,
        status,
        last_run ? `${last_run.state}, ${age(last_run.started_at, Date.now())} ago` : '-',
        String(failures_in_a_row),
        schedule ? `${schedule.cron} ${schedule.timezone}` : '-',
        next_due_at ? inUtc(next_due_at) : '-',
        incident ? incidentCell(incident) : acknowledged ? 'acknowledged' : '-',
      ],
    ),
  ]).join('\n');
}

async function confirmIfIncident(api: Api, name: string): Promise<void> {
  const listed = await api.workloads().catch((error: unknown) => {
    // The token that deletes may be one that cannot read.
    if (error instanceof ApiError && error.status === 401) return undefined;
    throw error;
  });
  const incident = listed?.workloads.find((workload) => workload.name === name && workload.incident)?.incident;
  if (listed && !incident) return;
  console.log(
    incident
      ? `It has an open incident, ${causeOf(incident)} since ${inUtc(incident.since)}, which goes too.`
      : 'Without the read token, this command cannot see whether it has an open incident. One would go too.',
  );
  if (!(await confirmed('Delete it?'))) throw new UserError('nothing was deleted');
}
