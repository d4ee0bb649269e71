// One session on an injected clock: send events, let time pass, and look at the verdict.
import assert from 'node:assert/strict';
import { step } from '#dist/correlate/step.js';
import { detailOf } from '#dist/health/view.js';
import { MANIFEST_EVENTS } from '#dist/model/manifest.js';
import { DEFAULT_POLICY } from '#dist/model/policy.js';
import { parseDurationMs } from '#dist/model/time.js';

export const SESSION_ID = 'a'.repeat(32);
export const START = Date.parse('2026-01-01T00:00:00Z');

export const hook = (kind, more) => ({ source: 'hook', kind, prompt: 'p1', ...more });
export const toolStart = (call, more) => hook('tool_start', { tool: 'Bash', call, input: `input of ${call}`, ...more });
export const toolEnd = (call, more) => hook('tool_end', { tool: 'Bash', call, result: 'ok', ...more });
export const asks = (call, more) => hook('permission_request', { tool: 'Bash', input: `input of ${call}`, ...more });
/** A task may be given by its id alone: `shell` and `teammate` are of that type, and any other is a subagent. */
export function stop(more) {
  const { tasks, ...rest } = { tasks: [], ...more };
  const typeOf = (id) => (['shell', 'teammate'].includes(id) ? id : 'subagent');
  return hook('stop', { tasks: tasks?.map((id) => ({ id, type: typeOf(id) })), ...rest });
}
export const interrupt = (by = 'person') => hook('interrupt', { by });
export const sessionEnd = (more) => hook('session_end', { left: false, ...more });
export const sessionStart = (cause = 'startup') => hook('session_start', { cause, prompt: undefined });

/** The timeline numbers and stamps it as it is sent. `ageMs` is how long it waited for its batch. */
export const log = (kind, more) => ({ source: 'log', kind, prompt: 'p1', ...more });
export const userPrompt = (more) => log('user_prompt', { command: false, ...more });
export const request = (more) =>
  log('api_request', {
    thread: 'main',
    attended: false,
    model: 'opus',
    durationMs: 0,
    costUsd: 0.25,
    tokens: { input: 1000, output: 200, cacheRead: 3000, cacheCreation: 500 },
    ...more,
  });
export const apiError = (more) =>
  log('api_error', { thread: 'main', attended: false, model: 'opus', durationMs: 0, error: 'overloaded', ...more });
export const reply = (more) => log('assistant_response', { thread: 'main', ...more });
export const decision = (call, more) =>
  log('tool_decision', { tool: 'Bash', call, accepted: true, byPerson: true, ...more });
export const toolResult = (call, more) => log('tool_result', { tool: 'Bash', call, failed: false, ...more });
export const registered = (events = MANIFEST_EVENTS) => events.map((event) => log('hook_registered', { event }));
export const hookRan = (event, more) => log('hook_ran', { event, ...more });

export const register = ({ checks = [], newAttempt = false, ...run } = {}) => ({
  source: 'run',
  kind: 'run_registered',
  run,
  checks,
  newAttempt,
});
export const exit = (exitCode) => ({ source: 'run', kind: 'run_exit', exitCode });
export const outcome = (check, exitCode, more) => ({ source: 'run', kind: 'outcome', check, exitCode, ...more });
export const note = (kind, more) => ({ source: 'note', kind, ...more });

export function timeline({ senderClockMs = 0, ...given } = {}) {
  const policy = { ...DEFAULT_POLICY, exportSpans: true, ...given };
  let sequence = 0;
  let dueAt = Infinity;
  const rows = new Map();
  const stamp = ({ ageMs = 0, ...event }) =>
    event.source === 'log' ? { sequence: sequence++, sentAt: self.now + senderClockMs - ageMs, ...event } : event;

  const self = {
    now: START,
    session: undefined,
    gaps: [],
    spans: [],
    evidence: [],
    measurements: [],
    finished: [],
    /** The history's rows. */
    runs: () => [...rows.values()],
    /** One request, exactly as given. */
    deliver(events) {
      const context = { now: self.now, policy, gaps: self.gaps };
      self.change = step(SESSION_ID, self.session, events, context);
      self.session = self.change.session && JSON.parse(JSON.stringify(self.change.session));
      dueAt = self.session ? self.change.dueAt : Infinity;
      self.spans.push(...self.change.outbox.map(({ span }) => span));
      self.evidence.push(...self.change.evidence);
      self.measurements.push(...self.change.measurements);
      self.finished.push(...self.change.finishedRuns);
      for (const news of self.change.runs) {
        rows.set(news.run.attempt, news.run);
        self.onRun?.(news, self.now);
      }
      return self;
    },
    /** Each argument is a request: an event, or a batch of them. */
    send(...requests) {
      for (const events of requests) {
        self.lastRequest = [events].flat().map(stamp);
        self.deliver(self.lastRequest);
      }
      return self;
    },
    /** Steps only when the session asked for it, so a deadline that was never announced fails the test. */
    wait(duration) {
      const until = self.now + parseDurationMs(duration);
      while (dueAt <= until) {
        assert.ok(dueAt > self.now, 'a deadline must lie ahead');
        self.now = dueAt;
        self.deliver([]);
      }
      self.now = until;
      return self;
    },
    get view() {
      return detailOf(self.session, self.evidence, policy);
    },
    is(state, reason) {
      assert.deepEqual([self.view.state, self.view.reason], [state, reason]);
      return self;
    },
    signals(...signals) {
      assert.deepEqual(self.view.signals, signals);
      return self;
    },
    delivery(verdict) {
      assert.equal(self.view.delivery, verdict);
      return self;
    },
    total(metric, attributes = {}) {
      const matches = (m) => Object.entries(attributes).every(([name, value]) => m.attributes?.[name] === value);
      return self.measurements.filter((m) => m.metric === metric && matches(m)).reduce((sum, m) => sum + m.value, 0);
    },
    /** The attributes of each span event of that kind. */
    announced(kind) {
      return self.spans
        .filter(({ event }) => event?.name === `claude_code.health.${kind}`)
        .map(({ event }) => event.attributes);
    },
  };
  return self;
}

/** A session whose hooks have opened a turn. */
export const inTurn = (policy) => timeline(policy).send(hook('prompt'));

/** Each obligation as its kind and, if it is a subagent's, that agent. */
export const owed = ({ view }) => view.obligations.map(({ kind, agent }) => [kind, agent].filter(Boolean).join(' '));
