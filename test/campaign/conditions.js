// The ways in which a recording is judged. Each gives the requests `{ sentAt, at, path, events }` as they would arrive,
// and the marks. `sentAt` is when a request would have arrived undisturbed.
const isTelemetry = ({ path }) => path === '/v1/logs' || path === '/v1/metrics';
const isPlugin = ({ path }) => path.startsWith('/v1/plugin');
const isHook = ({ path }) => path === '/v1/hooks';

function restampReport(report, move) {
  const isTime = (key) => ['at', 'madeAt'].includes(key);
  return JSON.parse(JSON.stringify(report), (key, value) => (isTime(key) ? move(value) : value));
}

/** Moves every time that the sender wrote. */
function restamp(request, move) {
  const moved = (event) => ({
    ...(event.kind === 'report' ? restampReport(event, move) : event),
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
    if (isTelemetry(request) || request.path === '/v1/plugin') return random.below(10_000);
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

/** Where the sidecar can see the process, it learns that the plugin has gone. A gateway hears only silence. */
const pluginGoesPartway = atEitherPace(({ requests, marks }, random) => {
  const reports = requests.filter(({ path }) => path === '/v1/plugin');
  const from = random.pick(reports)?.at ?? Infinity;
  const kept = requests.filter((request) => !isPlugin(request) || request.at < from);
  const notes = reports
    .filter(({ at }) => at < from)
    .flatMap(({ events }) => events)
    .map(([id, events]) => [id, [{ source: 'note', kind: 'watch_closed', stay: events.at(-1).stay, isAlive: true }]]);
  const closed = random.chance(0.5) ? notes : [];
  const watches = closed.map((note) => ({ sentAt: from, at: from, path: '/v1/plugin/watch', events: [note] }));
  return { requests: [...kept, ...watches], marks, lost: 'plugin', from };
});

/** For a script that was played with the plugin, and so with no tool hooks. */
export const WITHOUT_PLUGIN = {
  'with the plugin gone from the start': atEitherPace(({ requests, marks }) => ({
    requests: requests.filter((request) => !isPlugin(request)),
    marks,
    lost: 'plugin',
    from: 0,
  })),
  'with the plugin gone partway': pluginGoesPartway,
};
