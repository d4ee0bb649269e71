import { printableJson } from '../client/printable.js';
import { JUDGING_NAMES } from '../config/schema.js';
import { UserError } from '../model/errors.js';
import { parseIsoTime } from '../model/time.js';
import { createCommand } from './command.js';
import { judgeRequests } from './judge.js';
import { readRecording, TIME_HINT } from './recording.js';
import { sessionTable } from './session-table.js';
import { parseWithSettings } from './setting-flags.js';

export async function main(args: string[]): Promise<void> {
  const command = createCommand('replay', 'Judge a recording offline. Nothing is kept or exported.')
    .argument('<file>', 'a recording, with one JSON request on each line')
    .option('--at <time>', 'judge as of this ISO time (default: the last request)')
    .option('--json', 'print what GET /v1/sessions would');
  const settings = await parseWithSettings(command, JUDGING_NAMES, args);
  const { at, json } = command.opts<{ at?: string; json?: boolean }>();
  const until = parseIsoTime(at);
  if (at !== undefined && until === undefined) throw new UserError(`--at must be ${TIME_HINT}`);

  const requests = await readRecording(command.processedArgs[0]);
  const warn = (message: string) => console.error(`claude-vitals: ${message}`);
  const { sessions, now } = await judgeRequests(requests, { until, settings, warn });
  if (json) console.log(printableJson({ sessions }));
  else console.log(sessions.length > 0 ? sessionTable(sessions, now) : 'The recording leaves no session at that time.');
}
