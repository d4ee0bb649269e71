// Rebuilds and retests on each change in src or test. Arguments name the test files; the default is the unit tests.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { watch } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** An editor's save, or a formatter's run, changes several files in a row. */
const SETTLE_MS = 100;

const files = process.argv.slice(2);
const [program, ...args] =
  files.length > 0 ? ['npm', 'run', '-s', 'test:files', '--', ...files] : ['npm', 'run', '-s', 'test:unit'];

const changes = new EventTarget();
for (const folder of ['src', 'test'])
  watch(folder, { recursive: true }, () => changes.dispatchEvent(new Event('change')));

for (;;) {
  // A change during a run starts the next run.
  const changed = once(changes, 'change');
  const [code] = await once(spawn(program, args, { stdio: 'inherit' }), 'exit');
  console.log(`\n${code === 0 ? 'Passed' : 'FAILED'}. Waiting for a change in src or test.`);
  await changed;
  await sleep(SETTLE_MS);
}
