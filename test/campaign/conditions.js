// The ways in which a recording is judged. Each gives the requests `{ sentAt, at, path, events }` as they would arrive,
// and the marks. `sentAt` is when a request would have arrived undisturbed.
const isTelemetry = ({ path }) => path === '/v1/logs' || path === '/v1/metrics';
const isHook = ({ path }) => path === '/v1/hooks';

/** Moves every time that the sender wrote. */
function restamp(request, move) {
  const moved = (event) => ({
    ...event,
    ...(event.sentAt && { sentAt: move(event.sentAt) }),
    ...(event.startedAt && { startedAt: move(event.startedAt) }),
    ...(event.wakeUp?.at && { wakeUp: { at: move(event.wakeUp.at) } }),
  });
  return { ...request, events: request.events.map(([id, events]) => [id, events.map(moved)]) };
}

/** `pauses` is a list of `[at, ms]`. */
function paused({ requests, marks }, pauses) {
  const move = (time) => pauses.reduce((moved, [at, ms]) => (time > at ? moved + ms : moved), time);
  return {
    requests: requests.map((request) => ({
      ...restamp(request, move),
      sentAt: move(request.at),
      at: move(request.at),
    })),
    marks: marks.map((mark) => ({ ...mark, at: move(mark.at) })),
  };
}

/** A script hurries from step to step. Here each takes as long as a real one might. */
function unhurried(recording, random) {
  const pauses = recording.marks.map(({ at }) => [at, 1000 * (1 + random.below(40))]);
  return paused(recording, pauses);
}

/** An exporter retries seconds later. The copy of a hook that is installed twice can be slow, and the agent waits. */
function repeated(recording, random) {
  const lags = recording.requests.map((request) => {
    if (random.chance(0.5)) return undefined;
    if (isTelemetry(request)) return random.below(10_000);
    return isHook(request) && random.chance(0.3) ? random.below(2000) : 0;
  });
  const waits = recording.requests.flatMap((request, i) => (isHook(request) && lags[i] ? [[request.at, lags[i]]] : []));
  const { requests, marks } = paused(recording, waits);
  const withCopy = (request, i) =>
    lags[i] === undefined ? request : [request, { ...request, at: request.at + lags[i] }];
  return { requests: requests.flatMap(withCopy), marks };
}

const atEitherPace = (condition) => (recording, random) =>
  condition(random.chance(0.5) ? unhurried(recording, random) : recording, random);

const cutOff = (lost, isOfSource) =>
  atEitherPace(({ requests, marks }, random) => {
    const from = random.pick(requests.filter(isOfSource))?.at ?? Infinity;
    return { requests: requests.filter((request) => !isOfSource(request) || request.at < from), marks, lost, from };
  });

export const CONDITIONS = {
  'as recorded': (recording) => recording,
  'with pauses': unhurried,
  'with a check passed on the way': atEitherPace((recording) => ({ ...recording, checks: true })),
  'with telemetry late': atEitherPace(({ requests, marks }, random) => {
    const lateMs = 1000 * (1 + random.below(60));
    // Under `run`, Claude Code sends straight to the sidecar, and flushes before it exits.
    const exitAfter = ({ at }) =>
      requests.find((other) => other.path === '/v1/runs/exit' && other.at >= at)?.at ?? Infinity;
    const delay = (request) => ({ ...request, at: Math.min(request.at + lateMs, exitAfter(request)) });
    return { requests: requests.map((request) => (isTelemetry(request) ? delay(request) : request)), marks, lateMs };
  }),
  'with requests repeated': atEitherPace(repeated),
  "with the sender's clock stepped": atEitherPace(({ requests, marks }, random) => {
    const { at } = random.pick(requests);
    const [before, after] = random.pick([
      [0, 1],
      [0, -1],
      [1, 0],
      [-1, 0],
    ]);
    const stepMs = random.pick([20_000, 600_000, 86_400_000]);
    const move = (time) => time + stepMs * (time < at ? before : after);
    return { requests: requests.map((request) => restamp(request, move)), marks };
  }),
  'with hooks cut off': cutOff('hooks', isHook),
  'with telemetry cut off': cutOff('telemetry', isTelemetry),
};
