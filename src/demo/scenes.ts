// One story for each state. A tight limit is registered last, so that a slow network cannot trip it mid-story.
import type { State } from '../model/states.js';
import type { Actor } from './actor.js';

export interface Scene {
  owner: string;
  /** A scene with no workload is a person's own session. */
  workload?: string;
  checks?: string[];
  play(claude: Actor): Promise<void>;
}

async function beginEditing(claude: Actor): Promise<void> {
  await claude.prompt();
  await claude.tool('Grep', { ms: 60 });
  await claude.tool('Read');
  await claude.tool('Edit');
}

async function explore(claude: Actor): Promise<void> {
  const subagent = { agent_id: 'demo-explorer', agent_type: 'Explore' };
  await claude.hook('SubagentStart', subagent);
  await claude.tool('Glob', { agent: subagent.agent_id, ms: 40 });
  await claude.tool('WebFetch', { agent: subagent.agent_id, ms: 280 });
  await claude.hook('SubagentStop', subagent);
}

export const SCENES: Record<State, Scene> = {
  failed: {
    owner: 'demo-platform',
    workload: 'demo-dependency-updates',
    async play(claude) {
      await beginEditing(claude);
      await claude.hook('StopFailure', { error: 'rate_limit' });
    },
  },
  waiting_human: {
    owner: 'demo-developer',
    async play(claude) {
      await beginEditing(claude);
      await claude.tool('Bash', { asks: true, ms: 200 });
      await claude.startTool('Bash', { asks: true });
      await claude.register({ wait_deadline: '1s' });
    },
  },
  uncertain: {
    owner: 'demo-reviewer',
    async play(claude) {
      claude.logPrompt();
      await claude.think();
      await claude.flush();
      await claude.register({ stall_after: '1s' });
    },
  },
  stalled: {
    owner: 'demo-data',
    workload: 'demo-schema-migration',
    async play(claude) {
      await beginEditing(claude);
      await claude.startTool('Bash');
      await claude.register({ stall_after: '1s' });
    },
  },
  working: {
    owner: 'demo-platform',
    workload: 'demo-flaky-tests',
    async play(claude) {
      await beginEditing(claude);
      for (let i = 0; i < 5; i++) await claude.tool('Bash', { input: 'the same test', fails: true, ms: 250 });
      await claude.startTool('Bash', { input: 'the same test' });
    },
  },
  waiting_background: {
    owner: 'demo-data',
    workload: 'demo-backfill',
    async play(claude) {
      await claude.prompt();
      for (let i = 0; i < 10; i++) await claude.think({ cacheMiss: true, contextTokens: 60_000 + i * 700 });
      await claude.tool('Bash');
      await claude.stop([{ id: 'demo-task', type: 'shell', status: 'running' }]);
    },
  },
  outcome_missing: {
    owner: 'demo-platform',
    workload: 'demo-nightly-fixes',
    checks: ['tests', 'pull-request'],
    async play(claude) {
      await beginEditing(claude);
      await explore(claude);
      await claude.tool('Bash', { asks: true, ms: 750 });
      await claude.tool('Bash', { fails: true, ms: 120 });
      await claude.stop();
      await claude.check('tests', 0);
      await claude.check('pull-request', 1);
      // After the last tool call, so that an enforced budget has nothing left to deny.
      await claude.register({ budget_usd: 0.25 });
    },
  },
  complete: {
    owner: 'demo-docs',
    workload: 'demo-release-notes',
    checks: ['changelog'],
    async play(claude) {
      await beginEditing(claude);
      await explore(claude);
      await claude.stop();
      await claude.hook('SessionEnd', { reason: 'other' });
      await claude.check('changelog', 0);
      await claude.exit(0);
    },
  },
  outcome_unknown: {
    owner: 'demo-developer',
    async play(claude) {
      await beginEditing(claude);
      await claude.stop();
      await claude.prompt();
      await claude.tool('Bash', { asks: true, ms: 400 });
      await claude.stop();
    },
  },
  idle: {
    owner: 'demo-reviewer',
    async play(claude) {
      await beginEditing(claude);
      await claude.hook('Interrupt');
    },
  },
};
