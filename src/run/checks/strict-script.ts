// Makes a shell script fail when any of its commands does. `set -e` alone ignores failures in a pipe, `a && b`, `! a`,
// a substitution in an argument, and a background job.

import { type Command, parse, type Statement } from 'unbash';
import { shellWord } from '../../config/shell.js';

/** `grep -q TODO notes && exit 1` is a test, and its first command may fail. */
const ENDS_IN_JUMP = /[&|;{\n]\s*(exit|return|continue|break)( +[\w$?]+)?[\s;}]*$/;

/** Repeats the previous status in a command that `set -e` checks. */
const HEED_STATUS = '; (exit $?)';
const NOTE_JOB = ' vitals_jobs="$vitals_jobs $!";';

/** On one line, so that the line numbers in bash's messages stay the script's own. */
const preamble = (failures: string) =>
  [
    'set -eE -o pipefail',
    // Bash 3, as on macOS, lacks the option and does the same in POSIX mode.
    'shopt -s inherit_errexit 2>/dev/null || set -o posix',
    `vitals_jobs= vitals_failures=${shellWord(failures)}`,
    // A subshell whose status nobody reads still runs this trap.
    `trap 'vitals_status=$?; case $- in *e*) echo $vitals_status >>"$vitals_failures";; esac' ERR`,
    // A job that was ended by a signal was stopped on purpose.
    'vitals_wait() { local job status=0; for job in $vitals_jobs; do wait $job || { set -- $?; [ $1 -ge 127 ] || status=$1; }; done; return $status; }',
  ].join('; ');

/** The syntax tree's nodes, except those inside backticks, whose positions are not relative to the script. */
function nodesOf(script: string): (Statement | Command)[] {
  const nodes: (Statement | Command)[] = [];
  JSON.stringify(parse(script), (_key, node) => {
    if (node?.type === 'Statement' || node?.type === 'Command') nodes.push(node);
    return node?.type === 'CommandExpansion' && node.text.startsWith('`') ? undefined : node;
  });
  return nodes;
}

export function wordsOf(script: string): string[] {
  const commands = nodesOf(script).filter((node) => node.type === 'Command');
  return commands.flatMap(({ name, suffix }) =>
    [name, ...suffix].flatMap((word) => (word?.type === 'Word' ? word.value : [])),
  );
}

function insertionFor(node: Statement | Command, script: string): [at: number, text: string] | undefined {
  if (node.type === 'Command') {
    const waitsForAll = node.name?.text === 'wait' && !node.suffix.some(({ type }) => type === 'Word');
    return node.name && waitsForAll ? [node.name.pos, 'vitals_'] : undefined;
  }
  const { command, background, end } = node;
  if (background) return [end, NOTE_JOB];
  const isNegated = command.type === 'Pipeline' && command.prefixes.some(({ type }) => type === 'Negation');
  const isChain = command.type === 'AndOr' && !ENDS_IN_JUMP.test(script.slice(command.pos, command.end));
  return isNegated || isChain ? [command.end, HEED_STATUS] : undefined;
}

/** Rewrites a bash script. The status of each failing command is also appended to the file `failures`. */
export function strictScript(script: string, failures: string): string {
  const insertions = nodesOf(script).map((node) => insertionFor(node, script));
  let strict = script;
  for (const [at, text] of insertions.filter((each) => each !== undefined).sort(([a], [b]) => b - a)) {
    strict = strict.slice(0, at) + text + strict.slice(at);
  }
  return `${preamble(failures)}; ${strict}`;
}
