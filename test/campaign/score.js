// Judges a recording under each condition, and grades every verdict against the truth.

import { BLIND_SPOTS } from './blind-spots.js';
import { CONDITIONS, WITHOUT_PLUGIN } from './conditions.js';
import { statesOfSession } from './oracle.js';
import { seeded } from './random.js';
import { decode, replay } from './replay.js';

/** Past every short timer, past a stall, and past a stall of background work. */
const SILENCES_MS = [150_000, 1_200_000, 10_800_000];
const GREEN = ['outcome_unknown', 'complete'];
const PAGES = ['failed', 'stalled'];
/** A signal, or an error that is retried with no record. */
const UNLOGGED_STEP =
  /^(SIG|the other process|close the terminal|one api error: (?!refusal|max_tokens|broken_reply|too_long))/;
const PASS = { source: 'run', kind: 'outcome', check: 'tests', exitCode: 0, durationMs: 0 };

function gradeOf(state, right) {
  if (right.includes(state)) return 'exact';
  if (state === 'uncertain') return 'uncertain';

  if (GREEN.includes(state) && !right.some((each) => GREEN.includes(each))) return 'false green';
  if (state === 'complete') return 'false green';
  return PAGES.includes(state) && !right.some((each) => PAGES.includes(each)) ? 'false page' : 'wrong';
}

/** One session's processes at each mark, in the order in which they last acted. */
function historyOf(marks, number, pluginGoesAt) {
  const actedAt = [];
  return marks.map(({ truth, actor, left = [], step: name, at, isDown }, index) => {
    if (name !== 'the other process') actedAt[actor] = index;
    const processes = truth
      .map((p, i) => ({ ...p, index: i, plugin: p.plugin && at < pluginGoesAt }))
      .filter(({ session }) => session === number && !left.includes(number));
    return { at, name, actor, isDown, processes: processes.sort((a, b) => actedAt[a.index] - actedAt[b.index]) };
  });
}

function* gradesOfSession(id, number, { marks, requests: all, lost, from, lateMs = 0, checks }, options) {
  const requests = all.filter(({ events }) => events.some(([named]) => named === id));
  const history = historyOf(marks, number, lost === 'plugin' ? from : Infinity);
  const gaps = marks.flatMap(({ step: name }, i) => {
    const began = marks.slice(0, i).findLast((mark) => mark.step === 'the sidecar goes away');
    return name === 'the sidecar is back' ? { from: began.at, to: marks[i - 1].at + 1 } : [];
  });
  const firstOutageAt = marks.find(({ isDown }) => isDown)?.at ?? Infinity;
  /** Nobody can ask a sidecar that is down. After an outage, only the plugin knows what happened. */
  const isUnjudged = ({ at, isDown, processes }) => isDown || (at >= firstOutageAt && !hasPlugin(processes));
  const isFinished = ({ processes, isDown }) =>
    !isDown && processes.length > 0 && statesOfSession(processes, 0).join() === 'outcome_unknown';
  const checked = checks ? history.findIndex(isFinished) : -1;
  if (checked >= 0) requests.push({ sentAt: history[checked].at, at: history[checked].at, events: [[id, [PASS]]] });

  function rightStates(index, silenceMs, processes = history[index].processes) {
    if (checked < 0 || index < checked) return statesOfSession(processes, silenceMs);
    // A check decides where a hook has objected.
    const states = statesOfSession(
      processes.map((p) => ({ ...p, objected: false })),
      silenceMs,
    );
    const wasHalted = ({ index }) => history[checked].processes.some((p) => p.index === index && p.main === 'halted');
    const worked = ({ processes }) =>
      processes.some(
        (p) => !p.exit && ((p.main === 'halted' && !wasHalted(p)) || (p.main === 'busy' && p.after !== 'finished')),
      );
    const outcome = history.slice(checked, index + 1).some(worked) ? 'outcome_missing' : 'complete';
    return states.map((state) => (state === 'outcome_unknown' ? outcome : state));
  }

  const hasNoHooks = (p) => p.bare || options.sandbox === 'http';
  const isOver = (p, processes) => p.exit && p !== processes.findLast(({ main }) => main !== 'new');
  const hasPlugin = (processes) =>
    processes.every((p) => p.plugin || (options.plugin && p.bare && isOver(p, processes) && p.signal !== 'SIGKILL'));
  function sourcesAt({ at, processes }) {
    if (hasPlugin(processes)) return 'the plugin';
    if (processes.some((p) => hasNoHooks(p) && !isOver(p, processes))) return 'one source';
    if (lost === 'plugin' && from <= at) return 'the plugin gone';
    return lost !== 'plugin' && from <= at ? 'one source' : options.plugin ? 'the plugin gone' : 'both sources';
  }
  /** With the plugin, nothing is excused. */
  function graded(state, right, excused, mark) {
    const sources = sourcesAt(mark);
    const grade = gradeOf(state, right);
    const isExcused = sources !== 'the plugin' && !['exact', 'uncertain'].includes(grade) && excused.includes(state);
    return { grade, isExcused, sources, right };
  }
  let sameTraffic = [];
  for (const [index, { at, name, processes }] of history.entries()) {
    const sent = requests.filter(({ sentAt }) => sentAt <= at);
    const hasNoSource = lost === 'telemetry' && from <= at && processes.some(hasNoHooks);
    if (processes.length === 0 || sent.length === 0 || hasNoSource || isUnjudged(history[index])) continue;
    // Nothing has arrived since an earlier moment, so what was right then cannot be told from what is right now.
    sameTraffic = [...sameTraffic.filter(({ count }) => count === sent.length), { count: sent.length, index }];
    const since = sameTraffic[0].index;
    const lookAlikes = sameTraffic.flatMap(({ index: i }) => blindSpotsAt(i));
    const isSuspended = processes.some((p) => p.suspended);
    // A kill around an outage closes no watch, so only the end of its heartbeats shows it.
    const killedAt =
      history.slice(0, index + 1).findLast((mark) => mark.name === 'SIGKILL' && mark.at >= firstOutageAt)?.at ?? 0;
    const beats = ({ attended }, lastAt) =>
      !(lost === 'plugin' && from <= at) && !(attended && isSuspended) && lastAt > killedAt;
    const times = SILENCES_MS.map((ms) => at + lateMs + ms);
    const { statuses } = replay(id, sent, { times, gaps: gaps.filter(({ to }) => to <= at), beats });
    for (const [i, { state, reason }] of statuses.entries()) {
      const right = rightStates(index, SILENCES_MS[i]);
      const excused = lookAlikes.flatMap((alike) => rightStates(since, SILENCES_MS[i], alike));
      yield {
        ...graded(state, right, excused, history[index]),
        mark: index,
        step: name,
        afterSeconds: SILENCES_MS[i] / 1000,
        got: `${state}/${reason}`,
      };
    }
  }

  function blindSpotsAt(index, isEarly) {
    const { at, name, processes } = history[index];
    const before = history[index - 1]?.name;
    const lastHookRecord = requests
      .filter(({ path, sentAt }) => path === '/v1/logs' && sentAt <= at)
      .flatMap(({ events }) => new Map(events).get(id))
      .findLast(({ kind }) => kind === 'prompt_hooks_started' || kind === 'hook_ran')?.kind;
    const alikes = processes.flatMap((p) => {
      const lacks = (source) =>
        (source === 'hooks' && hasNoHooks(p)) || (source === lost && from <= at) || (source === 'telemetry' && isEarly);
      const began = history.findLast((mark) => !mark.processes.some(({ index: i }) => i === p.index))?.at ?? 0;
      const told = ({ path, sentAt, events }) =>
        sentAt > began &&
        path === (lost === 'hooks' ? '/v1/hooks' : '/v1/logs') &&
        events.some(([, all]) =>
          all.some(({ kind }) => (lost === 'hooks' ? kind === 'prompt' : kind === 'hook_registered')),
        );
      const never = (source) => (source === 'hooks' && hasNoHooks(p)) || (source === lost && !requests.some(told));
      const isItsStep = ({ name, actor }, i) => i <= index && actor === p.index && !UNLOGGED_STEP.test(name);
      const lastLogged = history.findLast(isItsStep)?.name;
      const hasTyped =
        p.shellCommand ||
        history
          .slice(0, index + 1)
          .findLast(({ name }) => !/^(SIG|escape|tool returns|Ctrl-Z|fg|close|prompt during)/.test(name))?.name ===
          '! command';
      const truths = [p];
      for (const spot of Object.values(BLIND_SPOTS)) {
        truths.push(
          ...truths.flatMap(
            (truth) =>
              spot(truth, { lacks, never, step: name, before, lastLogged, lastHookRecord, hasTyped, options }) || [],
          ),
        );
      }
      // A resume takes up the same schedule, so one that is unseen is unseen in every process.
      const beside = (truth, other) => (p.scheduled && !truth.scheduled ? { ...other, scheduled: false } : other);
      return truths.map((truth) => processes.map((other) => (other === p ? truth : beside(truth, other))));
    });
    // A process that has been silent since another started may have been killed, and one that was killed may be silent.
    const unkilled = processes.map((p) => (p.signal === 'SIGKILL' && !p.run ? { ...p, exit: undefined } : p));
    const byStart = (all) => all.toSorted((a, b) => a.index - b.index);
    const mayBeDead = (all) => byStart(all).map((first) => all.filter((p) => p.index >= first.index));
    return [processes, unkilled, ...alikes].flatMap(mayBeDead);
  }

  // A page or a green light that lasts a moment still does its harm.
  for (const { name: state, result, at } of replay(id, requests, { gaps }).transitions) {
    if (state !== 'complete' && !PAGES.includes(state)) continue;
    const first = Math.max(
      0,
      history.findLastIndex((mark) => mark.at < at - lateMs),
    );
    const last = history.findIndex((mark) => mark.at >= at);
    const near = [...history.keys()]
      .slice(first, last < 0 ? undefined : last + 1)
      .filter((i) => history[i].processes.length > 0);
    if (near.length === 0 || (lost === 'telemetry' && near.some((i) => history[i].processes.some(hasNoHooks))))
      continue;
    if (near.some((i) => isUnjudged(history[i]) && !hasPlugin(history[i].processes))) continue;
    const right = near.flatMap((i) => rightStates(i, 0));
    // A queued prompt starts the next turn before the script can mark the failure of this one.
    const isOvertaken = (i) =>
      /^(api error|compaction fails)/.test(history[i].name) && history[i].processes.some((p) => p.main === 'busy');
    if (near.some(isOvertaken)) right.push('failed');
    const excused = near.flatMap((i) => blindSpotsAt(i, lateMs > 0).flatMap((alike) => rightStates(i, 0, alike)));
    const verdict = graded(
      state,
      right,
      excused,
      history[near.findLast((i) => !hasPlugin(history[i].processes)) ?? near.at(-1)],
    );
    if (verdict.grade !== 'exact')
      yield {
        ...verdict,
        mark: last,
        step: history.at(last).name,
        afterSeconds: 0,
        got: `${state}/${result}`,
      };
  }
}

/** Every verdict, as `{ condition, lost, grade, isExcused, sources, mark, step, afterSeconds, got, right }`. */
export async function score({ script, lines }, seed) {
  const recording = await decode(lines);
  const ids = [...new Set(recording.requests.flatMap(({ events }) => events.map(([id]) => id)))];
  return Object.entries({ ...CONDITIONS, ...(script.options.plugin && WITHOUT_PLUGIN) }).flatMap(
    ([condition, disturb]) => {
      const disturbed = disturb(recording, seeded(`${condition} ${seed}`));
      const grades = ids.flatMap((id, number) => [...gradesOfSession(id, number, disturbed, script.options)]);
      return grades.map((grade) => ({ condition, lost: disturbed.lost, from: disturbed.from, ...grade }));
    },
  );
}

/** Outside the blind spots, no verdict may be a false green or a false page. With the plugin or one source, none may be wrong. */
export const isFault = ({ grade, isExcused, sources }) =>
  !isExcused && (grade.startsWith('false') || (grade === 'wrong' && ['the plugin', 'one source'].includes(sources)));
