#!/usr/bin/env node
// Each command is loaded only when it is named, because `hook` runs on every event and must start fast.
import { UserError } from '../model/errors.js';

const COMMANDS: Record<string, string> = {
  serve: 'run the sidecar',
  init: 'connect Claude Code to the sidecar',
  service: 'keep the sidecar running as your user service',
  doctor: 'prove that events get through, boundary by boundary',
  status: 'list the sessions, those that need attention first',
  watch: 'show a live table, and notify when a session needs you',
  explain: 'show the evidence behind one verdict',
  history: 'list past runs, or sum them up',
  workloads: 'list the workloads, or declare a schedule',
  ack: 'acknowledge a session or a workload, which ends its page',
  notify: 'prove that the targets of notifications can be reached',
  run: 'run Claude Code unattended, verify its outcome and exit with the verdict',
  gate: 'exit with the verdict of a session that something else started',
  verify: 'run checks and report their results',
  demo: 'play a synthetic session for each state',
  replay: 'judge a recording offline',
  backup: 'copy the data directory, also while the sidecar runs',
  hook: 'pass one hook event on, stripped of content',
};

const USAGE = `Usage: claude-vitals <command> [options]

${Object.entries(COMMANDS)
  .map(([name, summary]) => `  ${name.padEnd(11)}${summary}`)
  .join('\n')}

Run claude-vitals <command> --help for its options.`;

async function dispatch([name = '--help', ...args]: string[]): Promise<void> {
  if (['--help', '-h', 'help'].includes(name)) return console.log(USAGE);
  if (['--version', '-V'].includes(name)) return console.log((await import('../config/version.js')).VERSION);
  if (!Object.hasOwn(COMMANDS, name)) throw new UserError(`unknown command "${name}"\n\n${USAGE}`);
  // A shell prompt waits for this one, so it loads no parser of arguments.
  if (name === 'status' && args.join() === '--short') return (await import('./short-status.js')).printShortStatus({});
  // Each command's file exports `main`, and sets `process.exitCode` itself.
  const command: { main(args: string[]): Promise<void> } = await import(`./${name}.js`);
  await command.main(args);
}

try {
  await dispatch(process.argv.slice(2));
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(`claude-vitals: ${error.message}`);
  process.exitCode = 2;
}
