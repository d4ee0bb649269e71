// The GitHub Action is `run --program`, with the job's own steps as the program. The connect step starts a keeper
// process, and the gate step asks the keeper for the verdict.

import { UserError } from '../../model/errors.js';
import { annotate } from './messages.js';

try {
  const step: { main(): Promise<void> } = await import(`./${process.argv[2]}.js`);
  await step.main();
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  annotate('error', error.message);
  process.exitCode = 2;
}
