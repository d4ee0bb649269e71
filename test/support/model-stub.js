// A scripted stand-in for the Messages API, so that the real Claude Code runs with no account and no network.
//
// `plans` maps a name to steps. A prompt that contains "RUN <name>" gets those steps, one for each model request,
// and then a closing reply. A step is `{ say }`, `{ tools: [[name, input], …] }`, both, or an API error,
// `{ status, error, message?, times? }`. Any step may add `delayMs` and `usage`, and a reply `stopReason`, `endDelayMs` or `breaksOff`.
// In place of plans, a function may resolve to the step for each request. Its second argument is the response.
// All free text contains CANARY, so that a test can look for leaks.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

export const REPLY = 'CANARY-REPLY done';
export const USAGE_PER_REQUEST = {
  input_tokens: 1000,
  output_tokens: 200,
  cache_read_input_tokens: 3000,
  cache_creation_input_tokens: 500,
};

/** Shared by all stubs, since the processes of one session must not repeat a call's id. */
let serial = 0;
const nextId = (prefix) => `${prefix}_${++serial}`;

export const prompt = (plan) => `CANARY-PROMPT RUN ${plan}`;

/** A step that runs one shell command. */
export const bash = (command, more) => ({
  tools: [['Bash', { command: `${command} # CANARY-COMMAND`, description: 'CANARY-DESCRIPTION', ...more }]],
});

export async function startModelStub(plans) {
  const errorsServed = new Map();

  function failsNow(step) {
    if (!step.status) return false;
    errorsServed.set(step, (errorsServed.get(step) ?? 0) + 1);
    return errorsServed.get(step) <= (step.times ?? Number.POSITIVE_INFINITY);
  }

  const requests = [];
  const server = createServer(async (req, res) => {
    const body = await text(req).catch(() => undefined);
    if (body === undefined) return; // Claude Code was killed mid-request.
    if (req.url.includes('count_tokens')) return sendJson(res, 200, { input_tokens: 100 });
    if (!req.url.startsWith('/v1/messages')) return sendJson(res, 404, {});

    const request = JSON.parse(body);
    requests.push(request);
    const step = typeof plans === 'function' ? await plans(request, res) : nextStep(plans, request);
    if (step.delayMs) await sleep(step.delayMs, undefined, { ref: false });
    if (failsNow(step)) {
      const error = { type: step.error, message: `${step.message ?? ''} CANARY-APIERROR`.trim() };
      return sendJson(res, step.status, { type: 'error', error });
    }
    const message = messageFor(step, request.model);
    if (request.stream) return sendStream(res, message, nextId('req'), step);
    return step.breaksOff ? res.destroy() : sendJson(res, 200, message);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    /** The body of every model request so far. */
    requests,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

function nextStep(plans, { tools, messages }) {
  if (!tools?.length) return { say: 'side request' }; // A title or a summary.
  const start = messages.findLastIndex((message) => plans[planNamedIn(message)]);
  if (start < 0) return {};
  const taken = messages.slice(start).filter(({ role }) => role === 'assistant').length;
  return plans[planNamedIn(messages[start])][taken] ?? {};
}

function planNamedIn({ role, content }) {
  if (role !== 'user') return undefined;
  const words = typeof content === 'string' ? content : content.map((block) => block.text ?? '').join('\n');
  return [...words.matchAll(/RUN ([\w-]+)/g)].at(-1)?.[1];
}

function messageFor(step, model) {
  const calls = step.tools?.map(([name, input]) => ({ type: 'tool_use', id: nextId('toolu'), name, input }));
  const words = step.say ?? (calls ? undefined : REPLY);
  return {
    id: nextId('msg'),
    type: 'message',
    role: 'assistant',
    model,
    usage: { ...USAGE_PER_REQUEST, ...step.usage },
    content: [...(words ? [{ type: 'text', text: words }] : []), ...(calls ?? [])],
    stop_reason: step.stopReason ?? (calls ? 'tool_use' : 'end_turn'),
  };
}

function sendJson(res, status, value) {
  res.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
}

async function sendStream(res, message, requestId, { breaksOff, endDelayMs }) {
  const send = (type, data) => res.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  res.writeHead(200, { 'content-type': 'text/event-stream', 'request-id': requestId });
  send('message_start', { message: { ...message, content: [], stop_reason: null } });
  for (const [index, block] of message.content.entries()) {
    const [empty, delta] =
      block.type === 'text'
        ? [{ text: '' }, { type: 'text_delta', text: block.text }]
        : [{ input: {} }, { type: 'input_json_delta', partial_json: JSON.stringify(block.input) }];
    send('content_block_start', { index, content_block: { ...block, ...empty } });
    send('content_block_delta', { index, delta });
    send('content_block_stop', { index });
  }
  if (breaksOff) return res.write('\n', () => res.destroy());
  if (endDelayMs) await sleep(endDelayMs, undefined, { ref: false });
  send('message_delta', { delta: { stop_reason: message.stop_reason }, usage: message.usage });
  send('message_stop', {});
  res.end();
}
