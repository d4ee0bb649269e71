// A home for the real Claude Code in which nothing happens unless a script says so, and all traffic is recorded.
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hookSettings, telemetryEnv } from '#dist/setup/init/claude-settings.js';
import { PLUGIN_DIR } from '#dist/setup/init/settings-paths.js';
import { CLAUDE_VERSION, prepareClaude } from '../support/claude.js';
import { eventually } from '../support/eventually.js';
import { startRecorder } from './recorder.js';

const LOG_INTERVAL_MS = 50;
/** No request for this long means that Claude Code has said all that it has to say. */
const QUIET_MS = 400;
const LOOK_MS = 20;
const PATIENCE_MS = 30_000;
const OTHER_HOOK_EVENTS = [
  'UserPromptSubmit',
  'PreToolUse',
  'PermissionRequest',
  'PostToolUse',
  'Stop',
  'SubagentStop',
];

/** Resolves to whether it came true in time. Time is counted in looks, since while we are held up we hear nothing. */
export async function within(timeoutMs, holds) {
  for (let leftMs = timeoutMs; leftMs > 0; leftMs -= await sleep(LOOK_MS, LOOK_MS)) if (holds()) return true;
  return false;
}

export async function until(holds) {
  if (!(await within(PATIENCE_MS, holds))) throw new Error(`never true: ${holds}`);
}

function settingsFor(url, { sandbox, otherHooks, agentHook, plugin }) {
  // Under `sandbox: 'http'` the sandbox swallows every hook but SessionStart.
  const hooks = hookSettings({ url, version: CLAUDE_VERSION, carrier: { kind: 'curl-or-node' }, withoutTools: plugin });
  // The same events, at a quarter of the time.
  const byCommand = ['SessionStart', ...(plugin ? ['UserPromptSubmit'] : [])];
  const byHttp = Object.keys(hooks).filter((event) => sandbox !== 'command' && !byCommand.includes(event));
  for (const event of byHttp) hooks[event] = [{ hooks: [{ type: 'http', url: `${url}/v1/hooks`, timeout: 3 }] }];
  for (const event of otherHooks ? OTHER_HOOK_EVENTS : []) {
    const file = `"$HOME/next-${event}"`;
    hooks[event] ??= [];
    hooks[event].push({ hooks: [{ type: 'command', command: `[ ! -e ${file} ] || { cat ${file}; rm ${file}; }` }] });
  }
  if (agentHook) hooks.Stop.push({ hooks: [{ type: 'agent', prompt: 'CANARY-HOOK' }] });
  return {
    hooks,
    permissions: {
      defaultMode: 'default',
      allow: ['Bash', 'Agent', 'SendMessage', 'CronCreate', 'Workflow'],
      ask: ['Bash(sh ask*)'],
    },
    ...(sandbox && { sandbox: { enabled: true, enableWeakerNestedSandbox: true } }),
  };
}

export async function openStage(options) {
  const recorder = await startRecorder();
  const { url, lines } = recorder;
  const cleanUps = [recorder.close];

  const claude = await prepareClaude(
    { after: (cleanUp) => cleanUps.push(cleanUp) },
    {
      settings: settingsFor(url, options),
      env: {
        ...telemetryEnv({ url, cumulative: options.cumulative }),
        OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
        OTEL_LOGS_EXPORT_INTERVAL: String(LOG_INTERVAL_MS),
        CLAUDE_CODE_MAX_RETRIES: options.retries ? '1' : '0',
        ...(options.plugin && {
          CLAUDE_CODE_PLUGIN_DIRS: PLUGIN_DIR,
          VITALS_PLUGIN: JSON.stringify({ url, socket: '', spool: recorder.spool }),
        }),
        ...(options.teams && { CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS: '1' }),
      },
    },
  );
  // The notice that a terminal is idle would take a minute.
  const config = join(claude.home, '.claude.json');
  writeFileSync(config, JSON.stringify({ ...JSON.parse(readFileSync(config)), messageIdleNotifThresholdMs: 2500 }));
  const hangs = 'touch "$1.began"; until [ -e "$1.ends" ] || [ ! -e "$1.began" ]; do : >"$1.runs"; sleep 0.1; done';
  for (const name of ['hang.sh', 'ask.sh']) writeFileSync(join(claude.cwd, name), hangs);
  const skill = join(claude.home, '.claude', 'skills', 'audit');
  mkdirSync(skill, { recursive: true });
  writeFileSync(
    join(skill, 'SKILL.md'),
    '---\nname: audit\ndescription: CANARY\ncontext: fork\n---\nCANARY-AGENT fork\n',
  );
  const inProject = (name) => join(claude.cwd, name);
  const answerFile = (event) => join(claude.home, `next-${event}`);

  return {
    claude,
    recorder,
    onClose: (cleanUp) => cleanUps.push(cleanUp),
    /** A command that runs until it is released. One that `asks` needs permission. */
    gate({ asks } = {}) {
      const name = `CANARY-${randomUUID().slice(0, 8)}`;
      return {
        command: `sh ${asks ? 'ask' : 'hang'}.sh ${name}`,
        hasBegun: () => existsSync(inProject(`${name}.began`)),
        async isRunning() {
          rmSync(inProject(`${name}.runs`), { force: true });
          return within(1000, () => existsSync(inProject(`${name}.runs`)));
        },
        release: () => writeFileSync(inProject(`${name}.ends`), ''),
      };
    },
    /** What somebody else's hook answers the next time that it runs. Returns whether it has. */
    otherHookAnswers(event, answer) {
      writeFileSync(answerFile(event), JSON.stringify(answer));
      return () => !existsSync(answerFile(event));
    },
    forgetOtherAnswers() {
      for (const event of OTHER_HOOK_EVENTS) rmSync(answerFile(event), { force: true });
    },
    async quiet() {
      // The plugin lets the end of a turn settle before it reports.
      const quietMs = options.plugin ? QUIET_MS + 300 : QUIET_MS;
      let heard;
      do heard = lines.length;
      while (await within(quietMs, () => lines.length > heard));
      await recorder.readSpool();
    },
    async close() {
      // A command that outlived its killed Claude Code may still write to the home that is being removed.
      for (const cleanUp of cleanUps.reverse()) await eventually(cleanUp);
    },
  };
}
