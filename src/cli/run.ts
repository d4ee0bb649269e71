import { whileAttached } from '../run/attach.js';
import { report } from '../run/report.js';
import { supervise } from '../run/supervise.js';
import { runCommand } from './run-flags.js';
import { setUpRun } from './run-setup.js';

export async function main(args: string[]): Promise<void> {
  const command = runCommand()
    .usage('[options] -- claude -p PROMPT …\n       claude-vitals run --program [options] -- COMMAND …')
    .argument('<command...>', 'Claude Code, or with --program any command, and its own arguments')
    .passThroughOptions()
    .parse(args, { from: 'user' });
  const run = await setUpRun(command);
  const { plan, signals, sidecars, warnings } = run;
  for (const warning of warnings) console.error(`claude-vitals: ${warning}`);
  const result = await whileAttached(sidecars.uplink?.api, supervise(run, signals)).finally(sidecars.stop);
  process.exitCode = report(plan, result, process.env).run.exit_code;
}
