// One Claude Code process as a puppet: its model holds every request until the script answers it.
// What it knows comes from the script, the model's side and the process's own output. It never reads our traffic.
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { READY } from '../support/claude.js';
import { bash, startModelStub } from '../support/model-stub.js';
import { until } from './stage.js';

const PROMPT = 'CANARY-PROMPT';
const STREAMING = ['--input-format', 'stream-json', '--permission-prompt-tool', 'stdio'];

const textOf = ({ content }) => (typeof content === 'string' ? content : content.map(({ text }) => text).join('\n'));

/** An agent hook looks around and approves, and a side question gets its answer. The script has no say in those. */
function ownAnswerTo({ messages }) {
  if (/CANARY-SIDE/.test(textOf(messages.findLast((m) => m.role === 'user')))) return { say: 'CANARY-ASIDE' };
  if (!/CANARY-HOOK/.test(textOf(messages[0]))) return undefined;
  const hasLooked = messages.some(({ role }) => role === 'assistant');
  return hasLooked ? { tools: [['StructuredOutput', { ok: true }]] } : bash('ls');
}

function askerOf({ tools, messages }) {
  if (/summary of the conversation so far|detailed summary/.test(textOf(messages.findLast((m) => m.role === 'user'))))
    return 'compaction';
  if (!tools?.length) return undefined;
  return /CANARY-AGENT (\w+)/.exec(textOf(messages[0]))?.[1] ?? 'main';
}

/** `mode` is `print`, `stream` or `terminal`. */
export async function startProcess(stage, { mode, args, bare, suspends }) {
  const requests = new Map();
  const model = await startModelStub((request, response) => {
    const asker = askerOf(request);
    const own = asker ? ownAnswerTo(request) : { say: 'CANARY-TITLE' };
    if (own) return own;
    return new Promise((resolve) => {
      requests.set(asker, resolve);
      if (asker === 'main') self.ending = undefined;
      response.on('close', () => requests.get(asker) === resolve && requests.delete(asker));
    });
  });
  stage.onClose(model.close);

  const self = {
    mode,
    bare,
    suspends: suspends && mode === 'terminal',
    /** An agent is `{ name, kind, gate?, dialog? }`. `gate` is the tool that it runs, or asks to run. */
    main: { name: 'main' },
    subagents: [],
    shells: [],
    /** How the main agent's last turn ended: `{ how, reason? }`. */
    ending: undefined,
    /** `{ code, signal }` once the process is gone. */
    exit: undefined,
    /** The `result` messages of a headless process. */
    results: [],
    asks: (name) => requests.has(name),
    answer(name, step) {
      if (name === 'main') self.mayStayFailed = self.isVetoed = false;
      requests.get(name)(step);
      requests.delete(name);
    },
  };
  const env = { ANTHROPIC_BASE_URL: model.url };
  const flags = [...args, ...(bare ? ['--bare', '--allowedTools', 'Bash'] : [])];
  Object.assign(self, await (mode === 'terminal' ? inTerminal : headless)(self, stage, flags, env));
  return self;
}

function headless(self, { claude }, flags, env) {
  const input = self.mode === 'stream' ? STREAMING : [PROMPT];
  const args = ['-p', ...input, '--output-format', 'stream-json', '--verbose', ...flags];
  const { child } = claude.start('claude', args, { env, keepsInputOpen: self.mode === 'stream' });
  const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  const dialogs = [];
  createInterface({ input: child.stdout }).on('line', (line) => {
    const message = JSON.parse(line);
    if (message.type === 'result') self.results.push(message);
    if (message.request?.subtype === 'can_use_tool') dialogs.push(message);
    if (message.type === 'control_cancel_request') dialogs.length = 0;
  });
  child.on('exit', (code, signal) => {
    self.exit = { code, signal };
  });
  return {
    type: (content = PROMPT) => send({ type: 'user', message: { role: 'user', content } }),
    interrupt: () => send({ type: 'control_request', request_id: 'stop', request: { subtype: 'interrupt' } }),
    showsDialog: () => dialogs.length > 0,
    decide(allows) {
      const { request_id, request } = dialogs.shift();
      const response = allows
        ? { behavior: 'allow', updatedInput: request.input }
        : { behavior: 'deny', message: 'CANARY' };
      send({ type: 'control_response', response: { subtype: 'success', request_id, response } });
    },
    leave: () => child.stdin.end(),
    kill: (signal) => child.kill(signal),
  };
}

async function inTerminal(self, { claude, onClose }, flags, env) {
  const DIALOG = /Do you want to|Type something/;
  // Ctrl-Z needs a shell with job control. This one brings the job back when it reads a line.
  const shell = self.suspends
    ? ['bash', '-mc', '"$@"; while [ -n "$(jobs -s)" ]; do echo SUSPENDED; read; fg; done', '-']
    : [];
  claude.launch(
    `ANTHROPIC_BASE_URL=${env.ANTHROPIC_BASE_URL}`,
    ...shell,
    'claude',
    '--teammate-mode',
    'in-process',
    ...flags,
  );
  const pane = Number(claude.tmux('list-panes', '-F', '#{pane_pid}'));
  await claude.sees(READY);
  const pid = self.suspends ? Number.parseInt(readFileSync(`/proc/${pane}/task/${pane}/children`, 'utf8'), 10) : pane;
  const isStopped = () => / T /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  onClose(() => self.exit || isGone() || process.kill(pid, 'SIGKILL'));
  const isGone = () => {
    try {
      return !process.kill(pid, 0);
    } catch {
      return true;
    }
  };
  async function gone(cause) {
    await cause();
    await until(isGone);
    self.exit = {};
  }
  let prompts = 0;
  return {
    // Each differs, since the terminal shows the earlier ones too.
    type: (line = `${PROMPT} ${pid}-${++prompts}`) => claude.type(line),
    interrupt: () => claude.key('Escape'),
    async shellCommand(command) {
      // An interrupted prompt is put back into the input.
      claude.key('C-u');
      claude.key('!');
      await claude.sees(/shell mode|bash mode/i);
      claude.tmux('send-keys', '-l', command);
      await sleep(500);
      claude.key('Enter');
    },
    async askAside() {
      await claude.type('/btw CANARY-SIDE');
      await claude.sees(/CANARY-ASIDE/);
      await claude.answer('Escape', /CANARY-ASIDE/);
    },
    async suspend() {
      claude.key('C-z');
      await until(isStopped);
    },
    async bringBack() {
      claude.key('Enter');
      await until(() => !isStopped());
      await sleep(1000);
    },
    showsDialog: () => DIALOG.test(claude.screen()),
    decide: (allows) => claude.answer(allows ? 'Enter' : 'Escape', DIALOG),
    leave: () => gone(() => claude.type('/exit')),
    hangUp: () => gone(() => claude.tmux('kill-session')),
    kill: (signal) => gone(() => process.kill(pid, signal)),
  };
}
