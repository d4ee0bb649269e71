import * as is from '../config/values.js';
import { UserError } from '../model/errors.js';
import { catchInterruptions } from '../run/checks/interruption.js';
import { gate, type Waiting } from '../run/gate.js';
import { type GateOptions, planGate } from '../run/plan.js';
import { report } from '../run/report.js';
import { budgetWarning } from '../run/warnings.js';
import { clientFor, createCommand, flagValue, urlOption } from './command.js';
import { addGateOptions } from './run-flags.js';

export async function main(args: string[]): Promise<void> {
  const description = 'Exit with the verdict of a session that something else started.';
  const wait = 'for a session that is still at work (default: 5s, or 70s without hooks)';
  const command = addGateOptions(createCommand('gate', description))
    .option('--base <commit>', 'the starting commit, which a git check needs')
    .option('--budget-usd <value>', 'exit 19 past this cost, and 22 if some of it is unknown', flagValue(is.dollars))
    .option('--exit-code <status>', "the agent's own, if its process has gone", flagValue(is.whole(0, 255)))
    .option('--wait <duration>', wait, flagValue(is.duration))
    .addOption(urlOption())
    .argument('<session-id...>', "Claude Code's own id. Of several, the worst verdict counts")
    .parse(args, { from: 'user' });
  const options = command.opts<GateOptions & Waiting & { budgetUsd?: number }>();
  const rawIds = [...new Set(command.args.map((id) => id.trim()))];
  if (rawIds.includes('')) throw new UserError('the session id is empty');
  const plan = await planGate(options, options.budgetUsd);
  const warning = budgetWarning(plan);
  if (warning) console.error(`claude-vitals: ${warning}`);

  const result = await gate(plan, clientFor(options), rawIds, options, catchInterruptions());
  process.exitCode = report(plan, result, process.env).run.exit_code;
}
