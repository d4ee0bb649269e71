// Usage: npm run bench [-- [--against COMMIT] MEASURE ...]. It exits 1 if a figure misses its `atLeast` or `atMost`. docs/reference/performance.md has the method.
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { agent, processor } from './agent.js';
import { commands } from './commands.js';
import { gateway } from './gateway.js';
import { history } from './history.js';
import { incidents } from './incidents.js';
import { latency } from './latency.js';
import { memory } from './memory.js';
import { REFERENCE } from './rig.js';
import { scale } from './scale.js';
import { start } from './start.js';
import { hooks, logs } from './throughput.js';

const MEASURES = {
  agent,
  processor,
  commands,
  hooks,
  logs,
  latency,
  memory,
  start,
  scale,
  history,
  incidents,
  gateway,
};

function verdictOf({ value, atLeast, atMost, must = atLeast ?? atMost, aim }) {
  if (value === undefined) return 'not run';
  if (must === undefined) return '';
  const meets = (goal) => (atLeast ? value >= goal : value <= goal);
  return meets(aim) ? 'aim met' : meets(must) ? 'must met' : 'MISSED';
}

const { values, positionals } = parseArgs({ options: { against: { type: 'string' } }, allowPositionals: true });
if (values.against) Object.assign(REFERENCE, { fastest: values.against, released: values.against });
const chosen = positionals.length > 0 ? positionals : Object.keys(MEASURES);
if (process.platform !== 'linux' || !chosen.every((name) => Object.hasOwn(MEASURES, name))) {
  console.error(`The benchmark runs on Linux, and its measures are: ${Object.keys(MEASURES).join(' ')}`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}`);
for (const measure of chosen) {
  for (const figure of await MEASURES[measure]()) {
    const { name, value, unit, note } = figure;
    const verdict = verdictOf(figure);
    const amount = value === undefined ? '' : `${value.toPrecision(3)} ${unit}`;
    console.log(`${name.padEnd(46)} ${amount.padEnd(17)} ${verdict.padEnd(9)} ${note}`);
    if (verdict === 'MISSED') process.exitCode = 1;
  }
}
