import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import {
  apiError,
  asks,
  decision,
  exit,
  hook,
  hookRan,
  inTurn,
  outcome,
  register,
  reply,
  request,
  SESSION_ID,
  START,
  stop,
  timeline,
  toolEnd,
  toolResult,
  toolStart,
  userPrompt,
} from '../support/timeline.js';

const SEEDED = { seed: 20_261_225, numRuns: 400 };
const oneOf = fc.constantFrom;

/** Any event, in any order: far wilder than what Claude Code sends. */
const event = fc
  .record({
    call: oneOf('a', 'b', 'c'),
    agent: oneOf(undefined, undefined, 'x', 'y'),
    prompt: oneOf('p1', 'p2', 'p3', undefined),
    flag: fc.boolean(),
  })
  .chain(({ call, agent, prompt, flag }) =>
    oneOf(
      hook('session_start', { cause: flag ? 'resume' : 'startup' }),
      hook('session_end', { left: flag }),
      hook('prompt', { prompt }),
      toolStart(call, { agent, prompt, tool: flag ? 'Bash' : 'Agent' }),
      toolEnd(call, { agent, prompt }),
      asks(call, { agent, prompt }),
      hook('person_needed', { reason: 'permission' }),
      hook('elicitation', { agent, request: call }),
      hook('batch_end', { agent }),
      stop({ prompt, tasks: flag ? ['x'] : [] }),
      hook('stop_failure', { agent, prompt, error: 'overloaded' }),
      hook('interrupt', { prompt, by: flag ? 'person' : 'system' }),
      hook('idle_notice', { prompt }),
      hookRan(flag ? 'Stop' : 'PreToolUse', { prompt, vetoed: call === 'a' }),
      apiError({ prompt, agent }),
      hook('subagent_start', { agent, agentType: 'Explore' }),
      hook('subagent_stop', { agent }),
      hook(flag ? 'compaction_start' : 'compaction_end'),
      userPrompt({ prompt }),
      request({ prompt, thread: flag ? 'main' : 'subagent' }),
      reply({ prompt }),
      decision(`logged ${call}`, { prompt, accepted: flag }),
      decision(call, { prompt, accepted: flag }),
      toolResult(call, { prompt }),
      register({ checks: [call], newAttempt: flag }),
      outcome(call, Number(flag)),
      exit(Number(flag)),
    ),
  );
const history = fc.array(fc.tuple(event, oneOf('0s', '1s', '1s', '30s', '20m')), {
  minLength: 1,
  maxLength: 40,
  size: 'max',
});

function play(steps, afterEach = () => {}) {
  const session = timeline();
  for (const [sent, pause] of steps) {
    afterEach(session.send(sent));
    session.wait(pause);
  }
  return session;
}

test('a repeated request changes no verdict, usage or export', () => {
  const effects = ({ view, spans, measurements }) => ({
    view,
    measurements,
    spans: spans.map(({ spanId, traceId, ...span }) => span),
  });
  fc.assert(
    fc.property(history, (steps) => {
      assert.deepEqual(effects(play(steps, (session) => session.deliver(session.lastRequest))), effects(play(steps)));
    }),
    SEEDED,
  );
});

test('by expiry, every span has gone out once and has its parent', () => {
  fc.assert(
    fc.property(history, (steps) => {
      const { spans, session } = play(steps).wait('8d');
      const ids = new Set(spans.map(({ traceId, spanId }) => traceId + spanId));
      assert.deepEqual([session, ids.size], [undefined, spans.length]);
      for (const { name, traceId, parentSpanId, startedAt, endedAt, attributes } of spans) {
        assert.ok(!parentSpanId || ids.has(traceId + parentSpanId), `${name} has no parent`);
        assert.ok(startedAt <= endedAt && attributes['session.id'] === SESSION_ID);
      }
    }),
    SEEDED,
  );
});

test('a timer that runs late, or for no reason, finds what a punctual one did', () => {
  fc.assert(
    fc.property(history, fc.integer({ min: 0, max: 10_000 }), (steps, seconds) => {
      const [punctual, late] = [play(steps).wait(seconds), play(steps)];
      late.now += seconds * 1000;
      assert.deepEqual(late.deliver([]).view, punctual.view);
    }),
    SEEDED,
  );
});

test('a step leaves the session that it is given alone', () => {
  fc.assert(
    fc.property(history, event, (steps, next) => {
      const session = play(steps);
      const [given, before] = [session.session, structuredClone(session.session)];
      session.send(next);
      assert.deepEqual(given, before);
    }),
    SEEDED,
  );
});

test("each log record counts once, however a process's batches are reordered and retried", () => {
  const batch = (process, first) =>
    [0, 1, 2].map((i) =>
      request({ sequence: first + i, sentAt: START + process * 1000 + Math.floor((first + i) / 2) }),
    );
  const [first, resumed] = [0, 1].map((process) => [0, 3, 6].map((number) => batch(process, number)));
  const shuffled = (batches) => fc.shuffledSubarray(batches, { minLength: batches.length });
  const all = fc
    .tuple(shuffled([...first, ...first]), shuffled([...resumed, ...resumed, ...first]))
    .map((parts) => parts.flat());
  fc.assert(
    fc.property(all, (order) => {
      assert.equal(
        inTurn()
          .wait('1m')
          .send(...order)
          .delivery('delivered').view.usage.cost_usd,
        18 * 0.25,
      );
    }),
    SEEDED,
  );
});
