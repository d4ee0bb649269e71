// The long campaign. Each seed is played without the plugin and with it. It exits 1 on any fault, and prints each as a
// short script for regressions.json. It also exits 1 if too many scripts did not play.
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { optionsFor, play } from './play.js';
import { isFault } from './score.js';
import { shrink } from './shrink.js';

const MAX_UNPLAYED = 0.02;

const { values } = parseArgs({
  options: {
    seed: { type: 'string', default: new Date().toISOString().slice(0, 10) },
    headless: { type: 'string', default: '1000' },
    interactive: { type: 'string', default: '100' },
    jobs: { type: 'string', default: '4' },
    /** `with` or `without`, to play only one of the two. */
    plugin: { type: 'string' },
    /** A folder for the recordings that show a fault or did not play. They are then not shrunk. */
    keep: { type: 'string' },
  },
});

const worker = new Worker(new URL('scoring-worker.js', import.meta.url));
const inTurn = pLimit(1);
const score = (played, seed) =>
  inTurn(async () => {
    worker.postMessage({ played, seed });
    return (await once(worker, 'message'))[0];
  });

const tally = {};
const failing = [];
let unplayed = 0;

function count(kind, { sources, grade, isExcused }) {
  const row = `${kind}, ${sources}`;
  tally[row] ??= { exact: 0, uncertain: 0, wrong: 0, 'false green': 0, 'false page': 0, 'of those, blind spots': 0 };
  tally[row][grade]++;
  if (isExcused) tally[row]['of those, blind spots']++;
}

function keep(name, played, seed) {
  if (!values.keep) return;
  mkdirSync(values.keep, { recursive: true });
  writeFileSync(join(values.keep, `${name}.json`), JSON.stringify({ seed, ...played }));
}

async function tryOne({ seed, kind, plugin }) {
  const name = `${seed}${plugin ? ' plugin' : ''}`;
  const played = await play({ options: { ...optionsFor(seed, kind === 'interactive'), plugin }, seed });
  if (played.error) {
    unplayed++;
    keep(name, played, seed);
    return console.log(`${name} did not go as scripted: ${played.error}\n  ${JSON.stringify(played.script)}`);
  }
  const verdicts = await score(played, seed);
  for (const verdict of verdicts) count(kind, verdict);
  const fault = verdicts.find(isFault);
  const doubt = verdicts.find(({ sources, grade }) => sources === 'the plugin' && grade === 'uncertain');
  if (fault) failing.push({ played, seed });
  if (!fault && !doubt) return undefined;
  keep(name, played, seed);
  return console.log(`${name}: ${JSON.stringify(fault ?? doubt)}`);
}

const setUps = { with: [true], without: [false] }[values.plugin] ?? [false, true];
const scripts = ['interactive', 'headless'].flatMap((kind) =>
  Array.from({ length: Number(values[kind]) }, (_, i) => `${values.seed} ${kind} ${i}`).flatMap((seed) =>
    setUps.map((plugin) => ({ seed, kind, plugin })),
  ),
);
const limit = pLimit(Number(values.jobs));
await limit.map(scripts, tryOne);
await worker.terminate();

console.table(tally);
console.log(`Of ${scripts.length} scripts, ${failing.length} show a fault, and ${unplayed} did not go as scripted.`);
if (!values.keep)
  await limit.map(failing, async ({ played, seed }) => console.log(JSON.stringify(await shrink(played, seed))));
process.exitCode = failing.length > 0 || unplayed > scripts.length * MAX_UNPLAYED ? 1 : 0;
