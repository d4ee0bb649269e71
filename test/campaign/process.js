// One Claude Code process as a puppet: its model holds every request until the script answers it.
// What it knows comes from the script, the model's side and the process's own output. It never reads our traffic.
import { createInterface } from 'node:readline';
import { READY } from '../support/claude.js';
import { startModelStub } from '../support/model-stub.js';
import { until } from './stage.js';

const PROMPT = 'CANARY-PROMPT';
const STREAMING = ['--input-format', 'stream-json', '--permission-prompt-tool', 'stdio'];

const textOf = ({ content }) => (typeof content === 'string' ? content : content.map(({ text }) => text).join('\n'));

function askerOf({ tools, messages }) {
  if (/summary of the conversation so far|detailed summary/.test(textOf(messages.findLast((m) => m.role === 'user'))))
    return 'compaction';
  if (!tools?.length) return undefined;
  return /CANARY-AGENT (\w+)/.exec(textOf(messages[0]))?.[1] ?? 'main';
}

/** `mode` is `print`, `stream` or `terminal`. */
export async function startProcess(stage, { mode, args, bare }) {
  const requests = new Map();
  const model = await startModelStub((request, response) => {
    const asker = askerOf(request);
    if (!asker) return { say: 'CANARY-TITLE' };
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
  Object.assign(self, await (mode === 'terminal' ? inTerminal : headless)(self, stage.claude, flags, env));
  return self;
}

function headless(self, claude, flags, env) {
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

async function inTerminal(self, claude, flags, env) {
  const DIALOG = /Do you want to|Type something/;
  claude.launch(`ANTHROPIC_BASE_URL=${env.ANTHROPIC_BASE_URL}`, 'claude', '--teammate-mode', 'in-process', ...flags);
  const pid = Number(claude.tmux('list-panes', '-F', '#{pane_pid}'));
  await claude.sees(READY);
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
    showsDialog: () => DIALOG.test(claude.screen()),
    decide: (allows) => claude.answer(allows ? 'Enter' : 'Escape', DIALOG),
    leave: () => gone(() => claude.type('/exit')),
    hangUp: () => gone(() => claude.tmux('kill-session')),
    kill: (signal) => gone(() => process.kill(pid, signal)),
  };
}
