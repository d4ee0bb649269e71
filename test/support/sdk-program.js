// An Agent SDK program. Its argument is JSON: `rounds` lists the plans to run at once, round after round.
import { query } from '@anthropic-ai/claude-agent-sdk';
import { agentOptions } from '#dist/index.js';
import { prompt } from './model-stub.js';

const { rounds, options, library, leavesAtResult, listsModels, exitCode = 0 } = JSON.parse(process.argv[2]);
if (process.argv.length > 3) throw new Error('an argument was added');

async function ask(plan) {
  const all = { allowedTools: ['Bash'], ...(library && agentOptions(library)), ...options };
  try {
    for await (const message of query({ prompt: prompt(plan), options: all })) {
      if (message.type !== 'result') continue;
      console.log(message.session_id);
      if (leavesAtResult) process.exit(exitCode);
    }
  } catch {
    // Many programs log the error and go on.
  }
}

if (listsModels) {
  const idle = query({ prompt: { [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) } });
  await idle.supportedModels();
  idle.close();
}
for (const plans of rounds) await Promise.all(plans.map(ask));
process.exitCode = exitCode;
