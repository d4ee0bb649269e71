// Judges a recording under each condition, and grades every verdict against the truth.
import { step } from '#dist/correlate/step.js';
import { DEFAULT_POLICY } from '#dist/model/policy.js';
import { createHasher } from '#dist/normalize/hasher.js';
import { createNormalizer } from '#dist/normalize/normalizer.js';
import { BLIND_SPOTS } from './blind-spots.js';
import { CONDITIONS } from './conditions.js';
import { statesOfSession } from './oracle.js';
import { seeded } from './random.js';

/** Past every short timer, past a stall, and past a stall of background work. */
const SILENCES_MS = [150_000, 1_200_000, 10_800_000];
const GREEN = ['outcome_unknown', 'complete'];
const PAGES = ['failed', 'stalled'];
/** A signal, or an error that is retried with no record. */
const UNLOGGED_STEP =
  /^(SIG|the other process|close the terminal|one api error: (?!refusal|max_tokens|broken_reply|too_long))/;
const PASS = { source: 'run', kind: 'outcome', check: 'tests', exitCode: 0, durationMs: 0 };

const normalizer = createNormalizer({
  hasher: createHasher(Buffer.from('key')),
  record() {},
  labelNames: [],
  forward: { signals: [], identity: 'drop', attributes: [] },
});
const READERS = { '/v1/hooks': normalizer.hook, '/v1/runs': normalizer.run, '/v1/runs/exit': normalizer.runExit };

async function decode(lines) {
  const requests = [];
  const marks = [];
  for (const { path, json, ...line } of lines) {
    const at = Date.parse(line.at);
    if (!path) marks.push({ ...line, at });
    else {
      const batch =
        READERS[path]?.(json) ?? (await normalizer.otlp(path.slice(4), 'json', Buffer.from(JSON.stringify(json))));
      requests.push({ sentAt: at, at, path, events: [...batch.events] });
    }
  }
  return { requests, marks };
}

/** The session's state after each silence, and its transitions on the way. */
function replay(id, requests, times) {
  let session;
  const transitions = [];
  function take(events, now) {
    const change = step(id, session, events, { now, policy: DEFAULT_POLICY, gaps: [] });
    session = change.session;
    transitions.push(...change.evidence.filter(({ kind }) => kind === 'transition'));
    return session?.status;
  }
  for (const { at, events } of requests.toSorted((a, b) => a.at - b.at)) take(new Map(events).get(id), at);
  return { statuses: times.map((now) => take([], now)), transitions };
}

function gradeOf(state, right, excused) {
  if (right.includes(state)) return 'exact';
  if (state === 'uncertain') return 'uncertain';
  if (excused.includes(state)) return 'blind spot';
  if (GREEN.includes(state) && !right.some((each) => GREEN.includes(each))) return 'false green';
  if (state === 'complete') return 'false green';
  return PAGES.includes(state) && !right.some((each) => PAGES.includes(each)) ? 'false page' : 'wrong';
}

/** One session's processes at each mark, in the order in which they last acted. */
function historyOf(marks, number) {
  const actedAt = [];
  return marks.map(({ truth, actor, left = [], step: name, at }, index) => {
    if (name !== 'the other process') actedAt[actor] = index;
    const processes = truth
      .map((p, i) => ({ ...p, index: i }))
      .filter(({ session }) => session === number && !left.includes(number));
    return { at, name, actor, processes: processes.sort((a, b) => actedAt[a.index] - actedAt[b.index]) };
  });
}

function* gradesOfSession(id, number, { marks, requests: all, lost, from, lateMs = 0, checks }, options) {
  const requests = all.filter(({ events }) => events.some(([named]) => named === id));
  const history = historyOf(marks, number);
  const isFinished = ({ processes }) =>
    processes.length > 0 && statesOfSession(processes, 0).join() === 'outcome_unknown';
  const checked = checks ? history.findIndex(isFinished) : -1;
  if (checked >= 0) requests.push({ sentAt: history[checked].at, at: history[checked].at, events: [[id, [PASS]]] });

  function rightStates(index, silenceMs, processes = history[index].processes) {
    const states = statesOfSession(processes, silenceMs);
    if (checked < 0 || index < checked) return states;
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
  const hasOneSource = ({ at, processes }) =>
    from <= at || processes.some((p) => hasNoHooks(p) && !isOver(p, processes));
  let sameTraffic = [];
  for (const [index, { at, name, processes }] of history.entries()) {
    const sent = requests.filter(({ sentAt }) => sentAt <= at);
    const hasNoSource = lost === 'telemetry' && from <= at && processes.some(hasNoHooks);
    if (processes.length === 0 || sent.length === 0 || hasNoSource) continue;
    // Nothing has arrived since an earlier moment, so what was right then cannot be told from what is right now.
    sameTraffic = [...sameTraffic.filter(({ count }) => count === sent.length), { count: sent.length, index }];
    const since = sameTraffic[0].index;
    const lookAlikes = sameTraffic.flatMap(({ index: i }) => blindSpotsAt(i));
    const { statuses } = replay(
      id,
      sent,
      SILENCES_MS.map((ms) => at + lateMs + ms),
    );
    for (const [i, { state, reason }] of statuses.entries()) {
      const right = rightStates(index, SILENCES_MS[i]);
      const excused = lookAlikes.flatMap((alike) => rightStates(since, SILENCES_MS[i], alike));
      yield {
        grade: gradeOf(state, right, excused),
        oneSource: hasOneSource(history[index]),
        mark: index,
        step: name,
        afterSeconds: SILENCES_MS[i] / 1000,
        got: `${state}/${reason}`,
        right,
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
      const truths = [p];
      for (const spot of Object.values(BLIND_SPOTS)) {
        truths.push(
          ...truths.flatMap(
            (truth) => spot(truth, { lacks, never, step: name, before, lastLogged, lastHookRecord, options }) || [],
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
  for (const { name: state, result, at } of replay(id, requests, []).transitions) {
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
    const right = near.flatMap((i) => rightStates(i, 0));
    // A queued prompt starts the next turn before the script can mark the failure of this one.
    const isOvertaken = (i) =>
      /^(api error|compaction fails)/.test(history[i].name) && history[i].processes.some((p) => p.main === 'busy');
    if (near.some(isOvertaken)) right.push('failed');
    const excused = near.flatMap((i) => blindSpotsAt(i, lateMs > 0).flatMap((alike) => rightStates(i, 0, alike)));
    const grade = gradeOf(state, right, excused);
    if (grade !== 'exact')
      yield {
        grade,
        oneSource: hasOneSource(history.at(last)),
        mark: last,
        step: history.at(last).name,
        afterSeconds: 0,
        got: `${state}/${result}`,
        right,
      };
  }
}

/** Every verdict, as `{ condition, lost, grade, mark, step, afterSeconds, got, right }`. */
export async function score({ script, lines }, seed) {
  const recording = await decode(lines);
  const ids = [...new Set(recording.requests.flatMap(({ events }) => events.map(([id]) => id)))];
  return Object.entries(CONDITIONS).flatMap(([condition, disturb]) => {
    const disturbed = disturb(recording, seeded(`${condition} ${seed}`));
    const grades = ids.flatMap((id, number) => [...gradesOfSession(id, number, disturbed, script.options)]);
    return grades.map((grade) => ({ condition, lost: disturbed.lost, from: disturbed.from, ...grade }));
  });
}

/** No verdict may be a false green or a false page, and with a source cut off none may be wrong. */
export const isFault = ({ grade, oneSource }) => grade.startsWith('false') || (grade === 'wrong' && oneSource);
