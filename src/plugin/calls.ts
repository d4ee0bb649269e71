// Tool calls, and the waits for a person that come before them.

import type { ActivityOf } from '../model/plugin.js';
import { declaredTimeout } from '../normalize/allowlist.js';
import { inputText } from '../normalize/input-text.js';
import { digestLater } from './digests.js';
import { begin, end, journal, mark, nameOfTool, open, ownerOf, progress } from './journal.js';

/** A call that the model has asked for. It has not run yet: it may be queued, or wait for permission. */
export interface Request {
  id: string;
  agent?: string;
  tool: string;
  input: unknown;
}

type ReportedCall = ActivityOf<'call'>;

/** Far more calls than all the agents' replies hold at one time. */
const MAX_REQUESTS = 256;
/** Claude Code wraps the error of a call that it could not try, such as one with bad input. */
const NOT_TRIED = '<tool_use_error>';

const requests = new Map<string, Request>();
let dialog: string | undefined;

export function request(call: Request): void {
  if (requests.size < MAX_REQUESTS) requests.set(call.id, call);
  else journal.dropped++;
}

export function startCall(given: Request): ReportedCall {
  const { id, agent, tool, input } = requests.get(given.id) ?? given;
  requests.delete(id);
  syncWait();
  const timeoutMs = declaredTimeout(tool, Object(input).timeout);
  const call = begin<ReportedCall>({
    kind: 'call',
    id,
    agent: ownerOf(agent),
    began: mark(),
    tool: nameOfTool(tool),
    timeoutMs,
  });
  const text = inputText([tool, input], () => {});
  journal.spokeOfWorktree ||= /worktree/i.test(text);
  digestLater(text, (digest) => {
    call.input = digest;
  });
  progress(call.agent);
  return call;
}

export function endCall(call: ReportedCall, result: ReportedCall['result'], output?: string): void {
  if (call.ended) return;
  call.result = result;
  end(call);
  if (result !== 'ok' || output === undefined) return;
  digestLater(output, (digest) => {
    call.output = digest;
  });
}

/** Ends a call that was refused, and one whose run the plugin does not wrap. */
export function takeResult(id: string, isError: boolean, content: unknown): void {
  const unrun = requests.get(id);
  const call = unrun ? startCall(unrun) : open('call').find((each) => each.id === id);
  if (!call) return;
  const text = JSON.stringify(content) ?? '';
  const error = unrun && !text.includes(NOT_TRIED) ? 'denied' : 'failed';
  endCall(call, isError ? error : 'ok', text);
}

export function dropCallsOf(agent: string | undefined): void {
  for (const [id, each] of requests) if (each.agent === agent) requests.delete(id);
  for (const call of open('call')) if (call.agent === agent) endCall(call, 'cancelled');
  syncWait();
}

/** `waitingFor` is Claude Code's word for the open dialog. A menu that the person opened is no wait. */
export function noteDialog(waitingFor: string | undefined): void {
  dialog = waitingFor === 'dialog open' ? undefined : waitingFor;
  syncWait();
}

/** A permission hook that takes long is asking somebody, as by chat. The returned function says that it has ended. */
export function noteSlowHook(tool: string): () => void {
  if (dialog) return () => {};
  const own = tool === 'AskUserQuestion' ? 'input needed' : 'permission hook';
  noteDialog(own);
  return () => dialog === own && noteDialog(undefined);
}

/** Claude Code does not say which call a dialog is for. Calls are asked about in order. */
function currentWait(): Pick<ActivityOf<'wait'>, 'id' | 'agent' | 'reason' | 'tool'> {
  const needsInput = dialog === 'input needed';
  const asking = [...requests.values()].find(({ tool }) => (tool === 'AskUserQuestion') === needsInput);
  const running = open('call').findLast(({ tool }) => !needsInput || tool.startsWith('mcp_'));
  const { id = 'dialog', agent, tool } = asking ?? running ?? {};
  const forInput = asking ? 'question' : 'elicitation';
  const forPermission = tool === 'ExitPlanMode' ? 'plan_approval' : 'permission';
  return { id, agent: ownerOf(agent), tool: tool && nameOfTool(tool), reason: needsInput ? forInput : forPermission };
}

/** One dialog can follow another with no change of Claude Code's state. */
function syncWait(): void {
  const [wait] = open('wait');
  const wanted = dialog ? currentWait() : undefined;
  if (wait && wait.id === wanted?.id && wait.reason === wanted.reason) return;
  if (wait) end(wait);
  // An answer shows in the call a moment before it shows in the state.
  const isAnswered = wait && wanted && !requests.has(wanted.id);
  if (isAnswered) dialog = undefined;
  else if (wanted) begin({ kind: 'wait', began: mark(), ...wanted });
}
