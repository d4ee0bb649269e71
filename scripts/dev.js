// Rebuilds and retests on each change in src or test. Arguments name the test files; the default is the unit tests.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { watch } from 'chokidar';

/** An editor's save, or a formatter's run, changes several files in a row. */
const SETTLE_MS = 100;

const files = process.argv.slice(2);
const [program, ...args] =
  files.length > 0 ? ['npm', 'run', '-s', 'test:files', '--', ...files] : ['npm', 'run', '-s', 'test:unit'];

// Node 20's own recursive watch loses a file that an editor saves by replacing it.
const changes = watch(['src', 'test'], { ignoreInitial: true });

for (;;) {
  // A change during a run starts the next run.
  const changed = once(changes, 'all');
  const [code] = await once(spawn(program, args, { stdio: 'inherit' }), 'exit');
  console.log(`\n${code === 0 ? 'Passed' : 'FAILED'}. Waiting for a change in src or test.`);
  await changed;
  await sleep(SETTLE_MS);
}
