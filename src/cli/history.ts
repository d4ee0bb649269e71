import { Option } from 'commander';
import type { Api } from '../client/api.js';
import { printableJson } from '../client/printable.js';
import * as is from '../config/values.js';
import type { RunView } from '../model/runs.js';
import { RESULTS, RUN_FIELDS } from '../model/runs.js';
import { clientFor, createCommand, flagValue, urlOption } from './command.js';
import { csvOf, groupRecord, groupTable, runRecord, runTable } from './run-tables.js';

/** A screenful or two. JSON and CSV are for programs, and have no limit unless one is given. */
const TABLE_ROWS = 50;
const LIMIT_HELP = `at most this many runs (default: ${TABLE_ROWS}, or all with --json or --csv)`;
const PAGE_SIZE = 1000;

export async function main(args: string[]): Promise<void> {
  const { url, json, csv, by, limit, label, ...filters } = createCommand('history', 'List past runs, or sum them up.')
    .addOption(urlOption())
    .option('--by <what>', `sum up by a label's name, or by ${RUN_FIELDS.join(', ')}`)
    .option('--since <time>', 'runs that began since this date, ISO time or time ago, such as 7d')
    .option('--until <time>', 'runs that began before it')
    .option('--state <states>', 'only these states, separated by commas')
    .option('--result <result>', `only one of ${RESULTS.join(', ')}`)
    .option('--reason <reason>', 'only this reason')
    .option('--signal <signal>', 'only those that raised this signal')
    .option('--repository <name>', 'only this repository')
    .option('--model <name>', 'only those that used this model')
    .option('--tool <name>', 'only those that called this tool')
    .option('--job <id>', 'only the runs of this job')
    .option('--workload <name>', 'only this workload')
    .option('--team <name>', 'only this team')
    .option('--label <pairs>', 'only those with these labels, as NAME=VALUE pairs', flagValue(is.labels))
    .option('--owner <name>', 'only this owner')
    .option('--claude-version <version>', 'only this version of Claude Code')
    .option('--limit <count>', LIMIT_HELP, flagValue(is.whole(1)))
    .option('--json', 'print what GET /v1/history does, or its summary')
    .addOption(new Option('--csv', 'print CSV that is safe to open in a spreadsheet').conflicts('json'))
    .parse(args, { from: 'user' })
    .opts();
  const { claudeVersion: version, ...others } = filters;
  const query = { ...others, ...label, version };
  const api = clientFor({ url });

  if (by) {
    const { groups } = await api.historySummary({ ...query, by });
    if (json) console.log(printableJson({ groups }));
    else if (csv) process.stdout.write(csvOf(groups.map((group) => groupRecord(by, group))));
    else console.log(groups.length > 0 ? groupTable(by, groups) : 'No run matches.');
    return;
  }
  const { runs, more } = await readRuns(api, query, limit ?? (json || csv ? Infinity : TABLE_ROWS));
  if (json) console.log(printableJson({ runs }));
  else if (csv) process.stdout.write(csvOf(runs.map(runRecord)));
  else console.log(runs.length > 0 ? runTable(runs) : 'No run matches.');
  if (more && !json && !csv) console.log(`These are the newest ${runs.length}. See more with --limit or --until.`);
}

async function readRuns(api: Api, query: object, limit: number): Promise<{ runs: RunView[]; more: boolean }> {
  const runs: RunView[] = [];
  let cursor: string | undefined;
  do {
    const page = await api.history({ ...query, limit: Math.min(limit - runs.length, PAGE_SIZE), cursor });
    runs.push(...page.runs);
    cursor = page.next_cursor;
  } while (cursor && runs.length < limit);
  return { runs, more: cursor !== undefined };
}
