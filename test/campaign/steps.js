// What a script can do. A step is played only `when` it fits, so any part of a script is a script too.
// `play` resolves when Claude Code has come to rest again, and writes down what it has made true.
import { setTimeout as sleep } from 'node:timers/promises';
import { bash } from '../support/model-stub.js';
import { until, within } from './stage.js';

/** Claude Code looks for finished work and for messages about once a second. */
const WAKE_MS = 3000;
/** It tells of an open dialog after 6 s, and of an idle terminal as the stage has set. */
const DIALOG_NOTICE_MS = 7000;
const IDLE_NOTICE_MS = 4000;
const DECLARED_TIMEOUT_MS = 3_600_000;

const call = (name, input) => ({ tools: [[name, input]] });
const run = ({ command }, more) => call('Bash', { command, ...more });
const specific = (hookEventName, fields) => ({ hookSpecificOutput: { hookEventName, ...fields } });

const agentsOf = (p) => [p.main, ...p.subagents];
const asking = (p, agents = agentsOf(p)) => agents.filter(({ name }) => p.asks(name));
const inDialog = (p) => agentsOf(p).find(({ dialog }) => dialog);
const inTool = (p) => agentsOf(p).filter(({ gate, dialog }) => gate && !dialog);
const foreground = (p) => p.subagents.find(({ kind }) => kind === 'foreground');
export const isMainBusy = (p) => Boolean(p.asks('main') || p.asks('compaction') || p.main.gate || foreground(p));
const hasWorkBehind = (p) => p.subagents.length + p.shells.length > 0;
const takesInput = (p) => p.mode !== 'print' && !inDialog(p);
const mainAsks = (p) => p.asks('main');
const asksAgain = (p, { name }) => until(() => p.asks(name) || p.exit);

/** The main agent's turn is over. Unless something wakes it, `ending` stays true. */
async function turnEnds(p, ending, cause, results = p.results.length) {
  p.ending = ending;
  await cause();
  p.main.gate = p.main.dialog = undefined;
  p.subagents = p.subagents.filter(({ kind }) => kind !== 'foreground');
  if (p.mode === 'stream') await until(() => p.results.length > results || mainAsks(p));
  if (p.mode === 'print' && !hasWorkBehind(p)) await until(() => p.exit || mainAsks(p));
  else await within(p.mayWake ? WAKE_MS : 500, () => p.exit || mainAsks(p));
  p.mayWake = false;
}

/** Work behind the main agent has ended, which it hears of now or after its turn. */
async function tellsMain(p, { kind } = {}) {
  // A teammate wakes its lead with no hook, and a failure stands until there is a sign of recovery.
  p.mayStayFailed ||= kind === 'teammate' && p.ending?.how === 'failed';
  if (isMainBusy(p)) p.mayWake = true;
  else await within(WAKE_MS, () => p.exit || mainAsks(p));
}

async function subagentEnds(p, agent, step) {
  const results = p.results.length;
  if (step.status) await failsForGood(p, agent.name, step);
  else p.answer(agent.name, step);
  p.subagents = p.subagents.filter((other) => other !== agent);
  p.hasLostAgents ||= agent.kind === 'teammate';
  if (agent.isForked)
    return turnEnds(p, step.status ? { how: 'failed', cause: 'fork' } : { how: 'finished' }, () => {}, results);
  if (agent.parent) return asksAgain(p, agent.parent);
  // A workflow goes on to its next agent, unless this one's failure has ended it.
  if (agent.next && (await within(WAKE_MS, () => p.asks(agent.next.name)))) return p.subagents.push(agent.next);
  return agent.kind === 'foreground' ? asksAgain(p, p.main) : tellsMain(p, agent);
}

/** A step of any agent that is waiting for its model. `n` chooses which. */
const ofAnyAgent = (weight, play, when = () => true) => ({
  weight,
  when: (p, options) => asking(p).length > 0 && when(p, options),
  play: (p, n, stage) => play(p, asking(p)[n % asking(p).length], stage),
});
const ofMain = (weight, play, when = () => true) => ({
  weight,
  when: (p, options) => mainAsks(p) && when(p, options),
  play: (p, n, stage) => play(p, stage, n),
});
const ofSubagent = (weight, play, when = () => true) => ({
  weight,
  when: (p, options) => asking(p, p.subagents).length > 0 && when(p, options),
  play: (p, n, stage) => play(p, asking(p, p.subagents)[n % asking(p, p.subagents).length], stage),
});
const withOtherHooks = (p, { otherHooks }) => otherHooks && !p.bare;

const quickly = (step) => async (p, agent) => {
  p.answer(agent.name, step);
  await asksAgain(p, agent);
};

const hanging = (input) => async (p, agent, stage) => {
  agent.gate = { ...stage.gate(), timeoutMs: input?.timeout };
  p.answer(agent.name, run(agent.gate, input));
  await until(agent.gate.hasBegun);
};

async function opensDialog(p, agent, dialog, step) {
  p.answer(agent.name, step);
  // Nobody is asked on behalf of a forked skill.
  if (p.mode === 'print' || agent.isForked) {
    agent.gate = undefined;
    return asksAgain(p, agent);
  }
  agent.dialog = dialog;
  await until(p.showsDialog);
  await sleep(DIALOG_NOTICE_MS);
}

const taskFor = (name) => ({ description: 'CANARY', prompt: `CANARY-AGENT ${name}`, subagent_type: 'general-purpose' });

function delegating(kind, input) {
  return async (p) => {
    const name = `agent${++p.stats.agents}`;
    p.answer('main', call('Agent', { ...taskFor(name), ...input(name) }));
    p.subagents.push({ name, kind });
    await until(() => p.asks(name));
    if (kind !== 'foreground') await asksAgain(p, p.main);
  };
}

const API_ERRORS = {
  invalid_request: { status: 400, error: 'invalid_request_error' },
  authentication_failed: { status: 401, error: 'authentication_error' },
  forbidden: { status: 403, error: 'permission_error' },
  billing_error: { status: 400, error: 'invalid_request_error', message: 'Your credit balance is too low' },
  model_not_found: { status: 404, error: 'not_found_error' },
  rate_limit: { status: 429, error: 'rate_limit_error' },
  server_error: { status: 500, error: 'api_error' },
  overloaded: { status: 529, error: 'overloaded_error' },
  refusal: { stopReason: 'refusal' },
  max_tokens: { stopReason: 'max_tokens', usage: { output_tokens: 64_000 } },
  broken_reply: { breaksOff: true },
};
/** Longer than Claude Code's pause before its first retry. */
const RETRY_MS = 2000;

/** Gives the same answer to every retry. Resolves to false if Claude Code took to something else. */
async function failsForGood(p, name, step) {
  const results = p.results.length;
  const hasGivenUp = () => p.exit || (name === 'main' && p.results.length > results);
  do p.answer(name, step);
  while ((await within(RETRY_MS, () => p.asks(name) || hasGivenUp())) && !hasGivenUp());
}

const errorSteps = Object.entries(API_ERRORS).flatMap(([name, step]) => [
  [
    `api error: ${name}`,
    ofMain(
      0.3,
      async (p) => {
        await failsForGood(p, 'main', step);
        p.ending = { how: 'failed', cause: name };
        if (p.mode === 'print' && !hasWorkBehind(p)) await until(() => p.exit);
      },
      (p) => !p.mayWake,
    ),
  ],
  [
    `one api error: ${name}`,
    ofMain(
      0.2,
      async (p) => {
        p.ending = { how: 'failed', cause: name };
        p.answer('main', step);
        await within(RETRY_MS, () => mainAsks(p) || p.exit);
        if (p.mode === 'print' && !hasWorkBehind(p)) await until(() => p.exit || mainAsks(p));
      },
      (p) => !p.mayWake,
    ),
  ],
]);

function signalling(signal) {
  return {
    weight: 0.4,
    // In a terminal SIGINT is a key, and headless processes have no terminal to lose.
    when: (p) => signal !== 'SIGINT' || p.mode !== 'terminal',
    async play(p) {
      p.cut(signal);
      await p.kill(signal);
      await until(() => p.exit);
    },
  };
}

export const STEPS = {
  prompt: {
    weight: 12,
    when: (p) => takesInput(p) && !isMainBusy(p),
    async play(p) {
      await p.type();
      await until(() => mainAsks(p));
    },
  },
  'prompt during the turn': {
    weight: 1,
    when: (p) => takesInput(p) && isMainBusy(p) && !p.asks('compaction'),
    async play(p) {
      await p.type();
      p.mayWake = true;
    },
  },
  reply: ofMain(7, (p) => turnEnds(p, { how: 'finished' }, () => p.answer('main', {}))),
  'tool passes': ofAnyAgent(3, quickly(bash('true'))),
  'tool fails': ofAnyAgent(1, quickly(bash('false'))),
  'words and two tools': ofAnyAgent(1, quickly({ say: 'CANARY', tools: [...bash('ls').tools, ...bash('pwd').tools] })),
  'unknown tool': ofAnyAgent(0.3, quickly({ say: 'CANARY', ...call('Missing', {}) })),
  'tool hangs': ofAnyAgent(2, hanging()),
  'tool hangs within its timeout': ofAnyAgent(0.7, hanging({ timeout: DECLARED_TIMEOUT_MS })),
  'tool returns': {
    weight: 6,
    when: (p) => inTool(p).length > 0,
    async play(p, n) {
      const agent = inTool(p)[n % inTool(p).length];
      agent.gate.release();
      agent.gate = undefined;
      await asksAgain(p, agent);
    },
  },

  'tool needs permission': ofAnyAgent(
    1.5,
    (p, agent, stage) => {
      agent.gate = stage.gate({ asks: true });
      return opensDialog(p, agent, 'permission', run(agent.gate));
    },
    (p) => !inDialog(p),
  ),
  question: ofMain(
    0.5,
    (p) => {
      const options = ['A', 'B'].map((label) => ({ label, description: 'CANARY' }));
      p.main.gate = { hasBegun: () => true };
      const questions = [{ question: 'CANARY?', header: 'CANARY', options, multiSelect: false }];
      return opensDialog(p, p.main, 'question', call('AskUserQuestion', { questions }));
    },
    (p) => takesInput(p) && !p.bare,
  ),
  approve: {
    weight: 6,
    when: inDialog,
    async play(p) {
      const agent = inDialog(p);
      const isQuestion = agent.dialog === 'question';
      agent.dialog = undefined;
      agent.gate.wasApproved = true;
      await p.decide(true);
      if (isQuestion) agent.gate = undefined;
      await (isQuestion ? asksAgain(p, agent) : until(agent.gate.hasBegun));
    },
  },
  reject: {
    weight: 4,
    when: inDialog,
    async play(p) {
      const agent = inDialog(p);
      if (p.mode === 'terminal' && agent === p.main) return turnEnds(p, { how: 'interrupted' }, () => p.decide(false));
      agent.dialog = agent.gate = undefined;
      await p.decide(false);
      await asksAgain(p, agent);
    },
  },

  ...Object.fromEntries(errorSteps),
  'prompt too long': ofMain(
    0.7,
    async (p) => {
      p.ending = { how: 'failed', cause: 'too_long' };
      p.answer('main', {
        status: 400,
        error: 'invalid_request_error',
        message: 'prompt is too long: 210000 tokens > 200000 maximum',
      });
      await within(RETRY_MS, () => p.asks('compaction') || mainAsks(p) || p.exit);
    },
    (p) => !p.mayWake,
  ),
  '/compact': {
    weight: 1.5,
    when: (p) => takesInput(p) && !isMainBusy(p) && p.ending?.how === 'finished',
    async play(p) {
      await p.type('/compact');
      await within(WAKE_MS, () => p.asks('compaction'));
    },
  },
  'compaction ends': {
    weight: 20,
    when: (p) => p.asks('compaction'),
    async play(p) {
      do p.answer('compaction', { say: '<summary>CANARY-SUMMARY</summary>' });
      while (await within(700, () => p.asks('compaction')));
    },
  },
  'compaction fails': {
    weight: 4,
    when: (p) => p.asks('compaction'),
    play: (p) => failsForGood(p, 'compaction', API_ERRORS.server_error),
  },

  'foreground subagent': ofMain(
    1,
    delegating('foreground', () => ({ run_in_background: false })),
    (p) => !p.bare && p.mode !== 'terminal',
  ),
  'background subagent': ofMain(
    2,
    delegating('background', () => ({ run_in_background: true })),
    (p) => !p.bare,
  ),
  teammate: ofMain(
    4,
    delegating('teammate', (name) => ({ name })),
    (p, { teams }) => teams && p.mode === 'terminal',
  ),
  'nested subagent': {
    weight: 2,
    when: (p) => p.mode !== 'terminal' && asking(p).some(({ kind }) => kind === 'background'),
    async play(p) {
      const parent = asking(p).find(({ kind }) => kind === 'background');
      const name = `agent${++p.stats.agents}`;
      p.answer(parent.name, call('Agent', { ...taskFor(name), run_in_background: false }));
      p.subagents.push({ name, kind: 'nested', parent });
      await until(() => p.asks(name));
    },
  },
  workflow: ofMain(
    1,
    async (p) => {
      const [first, second] = [1, 2].map(() => ({ name: `agent${++p.stats.agents}`, kind: 'workflow' }));
      const calls = [first, second].map(({ name }) => `await agent('CANARY-AGENT ${name}')`).join('\n');
      p.answer(
        'main',
        call('Workflow', { script: `export const meta = { name: 'canary', description: 'CANARY' }\n${calls}` }),
      );
      p.subagents.push({ ...first, next: second });
      await until(() => p.asks(first.name) && mainAsks(p));
    },
    (p) => !p.bare,
  ),
  // A terminal runs the skill in the background. A headless process waits for it, and its ending is the turn's.
  'forked skill': {
    weight: 3,
    when: (p) => takesInput(p) && !isMainBusy(p) && !p.bare && !hasWorkBehind(p),
    async play(p) {
      await p.type('/audit');
      const isForked = p.mode !== 'terminal';
      p.subagents.push({ name: 'fork', kind: isForked ? 'foreground' : 'background', isForked });
      if (isForked) p.ending = undefined;
      await until(() => p.asks('fork'));
    },
  },
  'subagent replies': ofSubagent(5, (p, agent) => subagentEnds(p, agent, { say: 'CANARY-SUB' })),
  'subagent fails': ofSubagent(1, (p, agent) => subagentEnds(p, agent, API_ERRORS.invalid_request)),
  'teammate writes to its lead': {
    weight: 4,
    when: (p) => asking(p).some(({ kind }) => kind === 'teammate'),
    async play(p) {
      const message = call('SendMessage', { to: 'team-lead', summary: 'CANARY', message: 'CANARY' });
      await quickly(message)(
        p,
        asking(p).find(({ kind }) => kind === 'teammate'),
      );
      await tellsMain(p, { kind: 'teammate' });
    },
  },
  'background shell': ofMain(
    1.5,
    async (p, stage) => {
      const gate = stage.gate();
      p.shells.push(gate);
      await quickly(run(gate, { run_in_background: true }))(p, p.main);
    },
    (p) => !p.bare,
  ),
  'shell ends': {
    weight: 3,
    when: (p) => p.shells.length > 0,
    async play(p) {
      p.shells.shift().release();
      await sleep(300);
      await tellsMain(p);
    },
  },
  'wake-up in a month': ofMain(
    0.5,
    async (p) => {
      const cron = `0 0 1 ${((new Date().getMonth() + 2) % 12) + 1} *`;
      await quickly(call('CronCreate', { cron, prompt: 'CANARY', recurring: false }))(p, p.main);
      p.isScheduled = true;
    },
    (p) => !p.bare && p.mode !== 'print',
  ),

  'hook vetoes the stop': ofMain(
    3,
    async (p, stage) => {
      stage.otherHookAnswers('Stop', { decision: 'block', reason: 'CANARY' });
      await quickly({})(p, p.main);
      p.isVetoed = isMainBusy(p);
    },
    withOtherHooks,
  ),
  'hook vetoes every stop': ofMain(
    0.5,
    async (p, stage) => {
      do {
        const hasAnswered = stage.otherHookAnswers('Stop', { decision: 'block', reason: 'CANARY' });
        p.ending = { how: 'finished', objected: true };
        p.answer('main', {});
        await until(hasAnswered);
      } while (await within(RETRY_MS, () => mainAsks(p)));
      if (p.mode === 'terminal') await sleep(IDLE_NOTICE_MS);
    },
    (p, options) => withOtherHooks(p, options) && !p.mayWake,
  ),
  "hook vetoes a subagent's stop": ofSubagent(
    2,
    (p, agent, stage) => {
      stage.otherHookAnswers('SubagentStop', { decision: 'block', reason: 'CANARY' });
      return quickly({ say: 'CANARY-SUB' })(p, agent);
    },
    withOtherHooks,
  ),
  'hook denies a tool': ofAnyAgent(
    1.5,
    (p, agent, stage) => {
      stage.otherHookAnswers('PreToolUse', specific('PreToolUse', { permissionDecision: 'deny' }));
      return quickly(bash('true'))(p, agent);
    },
    withOtherHooks,
  ),
  'hook gives permission': ofMain(
    1,
    async (p, stage) => {
      stage.otherHookAnswers('PermissionRequest', specific('PermissionRequest', { decision: { behavior: 'allow' } }));
      p.main.gate = stage.gate({ asks: true });
      p.answer('main', run(p.main.gate));
      await until(p.main.gate.hasBegun);
    },
    (p, options) => withOtherHooks(p, options) && !inDialog(p),
  ),
  'hook denies and interrupts': ofMain(
    1,
    (p, stage) => {
      const decision = { behavior: 'deny', message: 'CANARY', interrupt: true };
      stage.otherHookAnswers('PermissionRequest', specific('PermissionRequest', { decision }));
      return turnEnds(p, { how: 'halted' }, () => p.answer('main', run(stage.gate({ asks: true }))));
    },
    (p, options) => withOtherHooks(p, options) && !inDialog(p),
  ),
  'hook defers a tool': ofMain(
    1.5,
    (p, stage) => {
      stage.otherHookAnswers('PreToolUse', specific('PreToolUse', { permissionDecision: 'defer' }));
      return turnEnds(p, { how: 'deferred' }, () => p.answer('main', bash('true')));
    },
    (p, options) => withOtherHooks(p, options) && p.mode !== 'terminal',
  ),
  'hook stops the turn': ofMain(
    1,
    async (p, stage) => {
      stage.otherHookAnswers('PostToolUse', { continue: false, stopReason: 'CANARY' });
      await turnEnds(p, { how: 'halted' }, () => p.answer('main', bash('true')));
      if (p.mode === 'terminal') await sleep(IDLE_NOTICE_MS);
    },
    withOtherHooks,
  ),
  'hook refuses the prompt': {
    weight: 2,
    when: (p, options) => withOtherHooks(p, options) && takesInput(p) && !isMainBusy(p),
    play(p, _, stage) {
      stage.otherHookAnswers('UserPromptSubmit', { decision: 'block', reason: 'CANARY' });
      return turnEnds(p, { how: 'halted' }, () => p.type());
    },
  },

  escape: {
    weight: 1.5,
    when: (p) => takesInput(p) && isMainBusy(p) && !p.asks('compaction'),
    async play(p) {
      await turnEnds(p, { how: 'interrupted' }, async () => {
        p.interrupt();
        await sleep(500);
      });
      // A client's interrupt may take the background agents along.
      for (const agent of p.subagents) {
        const working = p.subagents.find(({ parent }) => parent === agent) ?? agent;
        if (p.asks(working.name) || (await working.gate?.isRunning())) continue;
        p.subagents = p.subagents.filter((other) => other !== agent);
        p.hasLostAgents = true;
      }
    },
  },
  'side question': {
    weight: 1,
    when: (p) => p.mode === 'terminal' && takesInput(p) && p.hasHistory && !isMainBusy(p),
    play: (p) => p.askAside(),
  },
  '! command': {
    weight: 2,
    when: (p) => p.mode === 'terminal' && takesInput(p) && !isMainBusy(p) && !hasWorkBehind(p),
    async play(p, _, stage) {
      p.main.gate = { ...stage.gate(), isTyped: true };
      p.ending = undefined;
      await p.shellCommand(p.main.gate.command);
      await until(p.main.gate.hasBegun);
    },
  },
  'Ctrl-Z': {
    weight: 2,
    when: (p) => p.suspends && !p.wasSuspended,
    async play(p) {
      await p.suspend();
      p.isSuspended = p.wasSuspended = true;
    },
  },
  '/clear': {
    weight: 1.5,
    when: (p) => takesInput(p) && !isMainBusy(p),
    async play(p) {
      await p.type('/clear');
      await sleep(1000);
      for (const agent of p.subagents) agent.isCarried = true;
      p.clear();
    },
  },
  leave: {
    weight: 2,
    when: (p) => takesInput(p) && !isMainBusy(p) && !hasWorkBehind(p) && !p.isScheduled,
    async play(p) {
      await p.leave();
      await until(() => p.exit);
    },
  },
  'close the terminal': {
    weight: 0.7,
    when: (p) => p.mode === 'terminal',
    play(p) {
      p.cut('SIGHUP');
      return p.hangUp();
    },
  },
  ...Object.fromEntries(['SIGTERM', 'SIGINT', 'SIGHUP', 'SIGKILL'].map((signal) => [signal, signalling(signal)])),
};

export const WHILE_SUSPENDED = {
  fg: {
    weight: 1,
    async play(p) {
      await p.bringBack();
      p.isSuspended = false;
    },
  },
};
