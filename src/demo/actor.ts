// Plays one synthetic session as Claude Code would. Hooks are sent at once, and log events before the next hook.

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from '../client/api.js';
import type { RunRequest } from '../model/api.js';
import { type DemoLog, logsRequest, type ModelRequest, modelRequest } from './telemetry.js';

/** How long the imaginary person takes to answer. The time really passes, because the sidecar measures it. */
const ANSWER_MS = 1200;
const QUICK_TOOL_MS = 20;

interface ToolUse {
  ms?: number;
  /** Calls with the same input count towards the `looping` signal. */
  input?: string;
  fails?: boolean;
  /** A person is asked for permission first, and gives it. */
  asks?: boolean;
  agent?: string;
}

export type Actor = ReturnType<typeof createActor>;

export function createActor(api: Api, rawId: string, attended: boolean) {
  const session = { session_id: rawId };
  const mainThread = attended ? 'repl_main_thread' : 'sdk';
  const unsent: DemoLog[] = [];
  let sequence = 0;
  let calls = 0;
  let promptId: string | undefined;

  function log(name: string, attributes: DemoLog['attributes']): void {
    const common = { 'session.id': rawId, 'event.sequence': sequence++, 'prompt.id': promptId };
    unsent.push({ name, at: Date.now(), attributes: { ...common, ...attributes } });
  }

  async function flush(): Promise<void> {
    if (unsent.length > 0) await api.otlp('logs', logsRequest(unsent.splice(0)));
  }

  async function hook(name: string, fields: object = {}): Promise<void> {
    await flush();
    await api.hook({ ...session, prompt_id: promptId, hook_event_name: name, ...fields });
  }

  function logPrompt(): void {
    promptId = randomUUID();
    log('user_prompt', {});
  }

  async function think(request: Partial<ModelRequest> = {}): Promise<void> {
    const attributes = modelRequest({ source: mainThread, contextTokens: 24_000 + calls * 5200, ...request });
    await sleep(attributes.duration_ms);
    log('api_request', attributes);
  }

  async function startTool(name: string, { input, agent, asks }: ToolUse = {}) {
    calls += 1;
    await think(agent ? { source: 'agent:builtin:Explore', small: true } : {});
    const request = { tool_name: name, tool_input: { demo: input ?? calls }, agent_id: agent };
    const call = { ...request, tool_use_id: `toolu_demo_${calls}` };
    await hook('PreToolUse', call);
    if (asks) {
      await hook('PermissionRequest', request);
      await sleep(ANSWER_MS);
    }
    return call;
  }

  async function tool(name: string, use: ToolUse = {}): Promise<void> {
    const call = await startTool(name, use);
    const logged = { tool_name: name, tool_use_id: call.tool_use_id };
    const duration = { duration_ms: use.ms ?? QUICK_TOOL_MS };
    log('tool_decision', { ...logged, decision: 'accept', source: use.asks ? 'user_temporary' : 'config' });
    await flush();
    await sleep(duration.duration_ms);
    await hook(use.fails ? 'PostToolUseFailure' : 'PostToolUse', { ...call, ...duration });
    log('tool_result', { ...logged, ...duration, success: String(!use.fails) });
  }

  return {
    rawId,
    logPrompt,
    flush,
    hook,
    think,
    startTool,
    tool,
    register: (run: Omit<RunRequest, 'session_id'>) => api.registerRun({ ...session, attended, ...run }),
    exit: (code: number) => api.reportExit({ ...session, exit_code: code }),
    check: (check: string, code: number) => api.reportOutcome({ ...session, check, exit_code: code }),
    async prompt(): Promise<void> {
      if (!promptId) await hook('SessionStart', { source: 'startup' });
      await flush();
      promptId = randomUUID();
      await hook('UserPromptSubmit');
      log('user_prompt', {});
    },
    async stop(backgroundTasks: object[] = []): Promise<void> {
      await think();
      await hook('Stop', { background_tasks: backgroundTasks, session_crons: [] });
    },
  };
}
