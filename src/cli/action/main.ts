// The GitHub Action is `run --program` with the job's own steps as the program. Its connect step leaves a keeper
// running, and its gate step asks that for the verdict.
import { UserError } from '../../model/errors.js';
import { annotate } from './runner.js';

try {
  const step: { main(): Promise<void> } = await import(`./${process.argv[2]}.js`);
  await step.main();
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  annotate('error', error.message);
  process.exitCode = 2;
}
