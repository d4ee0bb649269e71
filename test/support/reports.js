// A plugin on a timeline: it writes the reports that the real one would, without a process.
import { noUsage } from '#dist/model/plugin.js';

export function pluginOn(session, { stay = 'stay', clockMs = 0, ...given } = {}) {
  const startedAt = session.now;
  let [serial, number, activities] = [0, 0, []];
  const mark = () => ({ serial: ++serial, at: session.now + clockMs });
  const state = { attended: false, isOneShot: false, seesHooks: true, background: { tasks: [] }, usage: [], ...given };

  const self = {
    set(more) {
      Object.assign(state, more);
      return self;
    },
    busy: (isBusy = true) => self.set({ busy: isBusy ? mark() : undefined }),
    begin(kind, id, more) {
      activities.push({ kind, id, began: mark(), ...more });
      return self;
    },
    end(id, more) {
      const activity = activities.find((each) => each.id === id && !each.ended);
      Object.assign(activity, { ended: mark(), ...more });
      const turn = activities.find((each) => each.kind === 'turn' && each.agent === activity.agent && !each.ended);
      if (turn) turn.progressed = mark();
      return self;
    },
    turn: (id = 't1', prompt = 'p1') => self.busy().begin('turn', id, { prompt }),
    finish: (result = 'finished', id = 't1', more = {}) => self.end(id, { result, ...more }).busy(false),
    spend: (costUsd, model = 'opus') => self.set({ usage: [{ model, ...noUsage(), costUsd }] }),
    /** A report that nobody has received yet. */
    write(more) {
      const sentAt = session.now + clockMs;
      const times = { startedAt: startedAt + clockMs, sentAt, madeAt: sentAt, nextInMs: 5000 };
      const rest = { acknowledgedUsage: noUsage(), contextTokens: 0, dropped: 0, ...state, ...more };
      return structuredClone({
        source: 'plugin',
        kind: 'report',
        stay,
        number: ++number,
        ...times,
        activities,
        ...rest,
      });
    },
    report(more) {
      session.deliver([self.write(more)]);
      activities = activities.filter(({ ended }) => !ended);
      return session;
    },
    /** Lets the time pass, with a heartbeat every five seconds. */
    beats(seconds) {
      for (let passed = 0; passed < seconds; passed += 5) self.report().wait('5s');
      return self.report();
    },
  };
  return self;
}
