// `npm run test:unit` loads this into each test file, so that a unit test which starts a process fails at once.

import childProcess from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';

// The test runner itself starts a process for each file.
if (process.env.NODE_TEST_CONTEXT) {
  for (const name of ['spawn', 'spawnSync', 'exec', 'execSync', 'execFile', 'execFileSync', 'fork']) {
    childProcess[name] = () => {
      throw new Error(
        'a unit test may start no process. Move this test to a file whose name does not end in .unit.test.js',
      );
    };
  }
  syncBuiltinESMExports();
}
