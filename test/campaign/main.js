// The long campaign. It exits 1 on any fault, and prints each as a short script for regressions.json.
import { parseArgs } from 'node:util';
import pLimit from 'p-limit';
import { optionsFor, play } from './play.js';
import { isFault, score } from './score.js';
import { shrink } from './shrink.js';

const { values } = parseArgs({
  options: {
    seed: { type: 'string', default: new Date().toISOString().slice(0, 10) },
    headless: { type: 'string', default: '1000' },
    interactive: { type: 'string', default: '100' },
    jobs: { type: 'string', default: '4' },
  },
});

const tally = {};
const failing = [];
let unplayed = 0;

async function tryOne(seed, interactive) {
  const played = await play({ options: optionsFor(seed, interactive), seed });
  if (played.error) {
    unplayed++;
    return console.log(`${seed} did not go as scripted: ${played.error}\n  ${JSON.stringify(played.script)}`);
  }
  const verdicts = await score(played, seed);
  for (const { oneSource, grade } of verdicts) {
    const row = `${interactive ? 'interactive' : 'headless'}, ${oneSource ? 'one source' : 'both sources'}`;
    tally[row] ??= { exact: 0, uncertain: 0, 'blind spot': 0, wrong: 0, 'false green': 0, 'false page': 0 };
    tally[row][grade]++;
  }
  const fault = verdicts.find(isFault);
  if (!fault) return;
  console.log(`${seed}: ${JSON.stringify(fault)}`);
  failing.push({ played, seed });
}

const limit = pLimit(Number(values.jobs));
const seeds = (kind) => Array.from({ length: Number(values[kind]) }, (_, i) => `${values.seed} ${kind} ${i}`);
await Promise.all(
  ['headless', 'interactive'].flatMap((kind) => seeds(kind).map((seed) => limit(tryOne, seed, kind === 'interactive'))),
);

console.table(tally);
console.log(`${failing.length} scripts show a fault, and ${unplayed} did not go as scripted.`);
await limit.map(failing, async ({ played, seed }) => console.log(JSON.stringify(await shrink(played, seed))));
process.exitCode = failing.length > 0 ? 1 : 0;
